//! Seeded random programs must agree with the reference however they are run: batched or not, with
//! cells compiled or expanded, with memory kept or released, and at each SIMD level. The reference is eager, and the
//! programs change and freeze their weights between recording and reading. A third of them take gradients of gradients.

mod coverage;
mod generator;
mod menu;
mod run;

use std::ops::Range;

use dyngrad::host::testing::Tuning;
use generator::Program;

fn training_seeds() -> Range<u64> {
    0..crate::trials(200, 10)
}

fn check_seeds(seeds: Range<u64>, training: bool) {
    let usual = Tuning::default();
    let mut tunings = crate::kernel_variants();
    tunings.extend([
        Tuning { batching: false, ..usual },
        Tuning { compile_cells: false, ..usual },
        Tuning { fuse_from: 0, ..usual },
        Tuning { fuse_from: 0, compile_cells: false, release_above: 0, ..usual },
        Tuning { fuse_from: 8, compile_cells: false, batching: false, ..usual },
        Tuning { release_above: 300, ..usual },
        Tuning { release_above: 0, deferred_gradients: 0, ..usual },
        Tuning { release_above: 0, batching: false, compile_cells: false, ..usual },
    ]);
    // Devices outlive their graphs, so each program finds the last one's numbers in its memory.
    let devices: Vec<_> = tunings.iter().map(|&tuning| crate::device_with(tuning, 1)).collect();
    for seed in seeds {
        let program = Program::generate(seed, training);
        let second = (training && seed % 3 == 0).then(|| Program::second_derivatives(seed));
        for (tuning, device) in tunings.iter().zip(&devices) {
            run::check(&program, second.as_deref(), device, &format!("seed {seed}, {tuning:?}"));
        }
    }
}

#[test]
fn training_graphs_agree_with_the_reference() {
    check_seeds(training_seeds(), true);
}

#[test]
fn inference_graphs_agree_with_the_reference() {
    check_seeds(1000..1000 + crate::trials(60, 4), false);
}

#[test]
fn the_programs_reach_every_primitive() {
    let (device, seeds) = (crate::device(), training_seeds().take(40));
    let check = |seed| run::check(&Program::generate(seed, true), None, &device, &format!("seed {seed}"));
    let reached: Vec<_> = seeds.map(|seed| coverage::reached(&check(seed))).collect();
    for primitive in coverage::PRIMITIVES {
        let programs = reached.iter().filter(|reached| reached.contains(&primitive)).count();
        assert!(programs > reached.len() / 10, "{programs} of {} programs reach {primitive}", reached.len());
    }
}

#[test]
fn zero_does_not_pass_for_a_small_gradient() {
    let gradients = (0..20).flat_map(|seed| Program::generate(seed, true).gradients).flatten();
    // Anything less is likely to be a zero that even f64 has rounded.
    let small: Vec<_> = gradients.filter(|slope| (1e-13..1e-6).contains(&slope.value.abs())).collect();
    let unnoticed = small.iter().filter(|slope| slope.admits(0.0)).count();
    assert!(small.len() > 1000 && unnoticed < small.len() / 200, "{unnoticed} of {}", small.len());
}

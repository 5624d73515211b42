//! The library through its public interface. `DYNGRAD_DEVICE=gpu` runs the same tests on a GPU.

mod arrays;
mod attention;
mod batch_norm;
mod batching;
mod cases;
mod cells;
mod cross_entropy;
mod definitions;
mod derivatives;
mod devices;
mod eagerness;
mod einsum;
mod errors;
mod failures;
mod files;
mod folds;
mod functions;
mod fusion;
#[cfg(feature = "gpu")]
mod gpu;
mod graph_layers;
mod graphs;
mod integers;
mod large;
mod layers;
mod map;
mod messages;
mod metrics;
mod models;
mod outputs;
mod per_relation;
mod profiles;
mod quantization;
mod random_graphs;
mod ranks;
mod reference;
mod scans;
mod segments;
mod threads;
mod training;

use dyngrad::host;
use dyngrad::host::testing::{SimdLevel, Tuning};
use dyngrad::{Device, Expr, Parameters, Topology};
use rand::rngs::Xoshiro256PlusPlus as Rng;
use rand::{RngExt, SeedableRng};

fn device() -> Device {
    host::devices::chosen_device(None, Some(1)).unwrap()
}

fn gpu_number() -> Option<usize> {
    host::devices::gpu_number(&host::devices::default_device_name().unwrap()).unwrap()
}

fn device_with(tuning: Tuning, threads: usize) -> Device {
    gpu_number().map_or_else(|| tuning.device(threads), |number| tuning.gpu(number)).unwrap()
}

/// How many cases to try. A GPU gets fewer, since it compiles kernels for each, and may be emulated,
/// unless `DYNGRAD_ALL_TRIALS` is set.
fn trials(on_cpu: u64, on_gpu: u64) -> u64 {
    if gpu_number().is_none() || std::env::var_os("DYNGRAD_ALL_TRIALS").is_some() { on_cpu } else { on_gpu }
}

/// A tuning for each form of the device's kernels.
fn kernel_variants() -> Vec<Tuning> {
    let levels = SimdLevel::available().take(gpu_number().map_or(usize::MAX, |_| 1));
    levels.map(|level| Tuning { simd: Some(level), ..Tuning::default() }).collect()
}

fn tuned(change: impl FnOnce(&mut Tuning)) -> Device {
    let mut tuning = Tuning::default();
    change(&mut tuning);
    device_with(tuning, 1)
}

fn parameters() -> Parameters {
    Parameters::new(&device(), 1)
}

fn rng(seed: u64) -> Rng {
    Rng::seed_from_u64(seed)
}

/// A multigraph with self-loops, in which low ids are hubs and high ones may have no edges.
fn multigraph(rng: &mut Rng, [sources, targets, edges]: [usize; 3]) -> Topology {
    let edges = if sources.min(targets) == 0 { 0 } else { edges };
    let mut ends = |count: usize| -> Vec<usize> {
        (0..edges).map(|_| (count as f64 * rng.random::<f64>().powi(3)) as usize).collect()
    };
    let (from, to) = (ends(sources), ends(targets));
    let apart = Topology::bipartite(sources, targets, &from, &to).unwrap();
    if sources == targets {
        Topology::new(sources, &from, &to).unwrap()
    } else {
        apart.as_block().unwrap_or(apart)
    }
}

/// Numbers of either sign, of about 1 in size.
fn numbers(rng: &mut Rng, len: usize) -> Vec<f32> {
    (0..len).map(|_| rng.random_range(0.7..1.3) * if rng.random() { 1.0 } else { -1.0 }).collect()
}

#[track_caller]
fn failure(expr: Expr<'_>) -> String {
    expr.to_vec().unwrap_err().message().into()
}

fn widened(values: &[f32]) -> Vec<f64> {
    values.iter().copied().map(f64::from).collect()
}

/// Whether `actual` is within `tolerance` of `expected`, relative to the largest element.
fn is_close(actual: &[f32], expected: &[f64], tolerance: f64) -> bool {
    let scale = expected.iter().fold(1.0, |scale: f64, value| scale.max(value.abs()));
    actual.len() == expected.len()
        && actual.iter().zip(expected).all(|(&a, e)| (f64::from(a) - e).abs() <= tolerance * scale)
}

#[track_caller]
fn assert_close(actual: &[f32], expected: &[f64]) {
    assert!(is_close(actual, expected, 1e-5), "got {actual:?}, expected {expected:?}");
}

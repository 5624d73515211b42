use std::hint::black_box;

use dyngrad_kernels::{Binary, Cpu, Instruction, Program, Rows, RowsMut, Softmax, Unary, Write};

use crate::cpus;

const NAN: f32 = f32::NAN;
const INFINITY: f32 = f32::INFINITY;

fn run(cpu: &Cpu, instruction: Instruction, a: &[f32], b: &[f32]) -> Vec<f32> {
    let loads = [0, 1].map(|input| Instruction::Load { to: input, input });
    let program =
        Program::new([&loads[..], &[instruction, Instruction::Store { output: 0, from: 0 }]].concat());
    let mut result = vec![0.0; a.len()];
    let inputs = [a, b].map(|input| Some(Rows::new(input, 1, a.len())));
    cpu.map(&program, a.len(), &inputs, &mut [Some((RowsMut::new(&mut result, 1, a.len()), Write::Set))]);
    result
}

fn is_close(actual: f32, expected: f64) -> bool {
    let rounded = expected as f32;
    match rounded.is_finite() {
        true => (f64::from(actual) - expected).abs() <= 5e-7 * expected.abs() + 2e-38,
        false => actual == rounded || (actual.is_nan() && rounded.is_nan()),
    }
}

#[test]
fn unary_functions_are_accurate_over_the_whole_range() {
    let normal = (0..=u32::MAX).step_by(100_003).map(f32::from_bits).filter(|x| x.is_normal());
    let dense = (-12_000..12_000).map(|step| step as f32 / 100.0);
    let inputs: Vec<f32> =
        normal.chain(dense).chain([-0.0, 500.0, -500.0, INFINITY, -INFINITY, NAN]).collect();
    let exact = |function, x: f64| match function {
        Unary::Neg => -x,
        Unary::Abs => x.abs(),
        Unary::Sqrt => x.sqrt(),
        Unary::Exp => x.exp(),
        Unary::Ln => x.ln(),
        Unary::Tanh => x.tanh(),
        Unary::Sigmoid => 1.0 / (1.0 + (-x).exp()),
        Unary::Relu if x < 0.0 => 0.0,
        Unary::Relu => x,
        Unary::Softplus => x.max(0.0) + (-x.abs()).exp().ln_1p(),
        Unary::Ln1p => x.ln_1p(),
        Unary::Round => x.round_ties_even(),
        Unary::Floor => x.floor(),
        _ => x.ceil(),
    };
    use Unary::*;
    for [cpu, _] in cpus() {
        for function in [Neg, Abs, Sqrt, Exp, Ln, Tanh, Sigmoid, Relu, Softplus, Ln1p, Round, Floor, Ceil] {
            let results = run(&cpu, Instruction::Unary { to: 0, function, a: 0 }, &inputs, &inputs);
            for (&x, actual) in inputs.iter().zip(results) {
                assert!(
                    is_close(actual, exact(function, x.into())),
                    "{:?} {function:?}({x}) = {actual}",
                    cpu.level()
                );
            }
        }
    }
}

#[test]
fn bounded_functions_have_a_small_absolute_error_everywhere() {
    let normal = (0..=u32::MAX).step_by(100_003).map(f32::from_bits).filter(|x| x.is_normal());
    let inputs: Vec<f32> =
        normal.chain((-9000..9000).map(|step| step as f32 / 100.0)).chain([INFINITY, NAN]).collect();
    for [cpu, _] in cpus() {
        for (function, exact) in
            [(Unary::Sin, f64::sin as fn(_) -> _), (Unary::Cos, f64::cos), (Unary::Erf, libm::erf)]
        {
            let results = run(&cpu, Instruction::Unary { to: 0, function, a: 0 }, &inputs, &inputs);
            for (&x, actual) in inputs.iter().zip(results) {
                let agree = (f64::from(actual) - exact(x.into())).abs() < 1e-6
                    || (actual.is_nan() && exact(x.into()).is_nan());
                assert!(agree, "{:?} {function:?}({x}) = {actual}", cpu.level());
            }
        }
    }
}

#[test]
fn max_and_min_pass_nan_on_from_either_side() {
    for [cpu, _] in cpus() {
        for function in [Binary::Max, Binary::Min] {
            let results =
                run(&cpu, Instruction::Binary { to: 0, function, a: 0, b: 1 }, &[NAN, 1.0], &[1.0, NAN]);
            assert!(results.iter().all(|result| result.is_nan()), "{function:?} gave {results:?}");
        }
    }
}

#[test]
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
fn subnormals_are_flushed_in_kernels_only() {
    for [cpu, _] in cpus() {
        let product = Instruction::Binary { to: 0, function: Binary::Mul, a: 0, b: 1 };
        assert_eq!(run(&cpu, product, &[1e-20], &[1e-20]), [0.0]);
        assert!((black_box(1e-20f32) * black_box(1e-20)).is_subnormal());
    }
}

#[test]
fn softmax_survives_extreme_scores() {
    let cases: [(Softmax, &[f32], &[f64]); 8] = [
        (Softmax::Probabilities, &[1000.0, 999.0], &[0.731_058_578_6, 0.268_941_421_4]),
        (Softmax::Probabilities, &[0.0, -INFINITY], &[1.0, 0.0]),
        (Softmax::Probabilities, &[0.0, NAN], &[f64::NAN, f64::NAN]),
        (Softmax::LogProbabilities, &[-1000.0, -1001.0], &[-0.313_261_687_5, -1.313_261_687_5]),
        (Softmax::CrossEntropy, &[1000.0, -1000.0], &[2000.0]),
        (Softmax::LogSumExp, &[-INFINITY, -INFINITY], &[f64::NEG_INFINITY]),
        (Softmax::LogSumExp, &[INFINITY, 0.0], &[f64::INFINITY]),
        (Softmax::LogSumExp, &[], &[f64::NEG_INFINITY]),
    ];
    for [cpu, _] in cpus() {
        for (kind, scores, expected) in cases {
            let mut result = vec![0.0; expected.len()];
            cpu.softmax(
                kind,
                Rows::new(scores, 1, scores.len()),
                &[1],
                RowsMut::new(&mut result, 1, expected.len()),
            );
            let agree = result.iter().zip(expected).all(|(&actual, &expected)| is_close(actual, expected));
            assert!(agree, "{:?} {kind:?}({scores:?}) = {result:?}", cpu.level());
        }
    }
}

use std::f32::consts::FRAC_PI_2;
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

fn digamma(x: f64) -> f64 {
    use std::f64::consts::PI;
    match x {
        ..=0.0 if x == x.floor() => f64::NAN,
        ..=0.0 => digamma(1.0 - x) - PI / (PI * (x - x.round())).tan(),
        ..100.0 => digamma(x + 1.0) - x.recip(),
        _ => x.ln() - 0.5 / x - x.powi(-2) / 12.0 + x.powi(-4) / 120.0 - x.powi(-6) / 252.0,
    }
}

#[test]
fn odd_functions_keep_the_sign_of_zero() {
    use Unary::*;
    for [cpu, _] in cpus() {
        for function in [ExpM1, Tan, Asin, Atan, Sinh, Asinh, Atanh] {
            let zeros = [0.0, -0.0];
            let results = run(&cpu, Instruction::Unary { to: 0, function, a: 0 }, &zeros, &zeros);
            assert!(results.iter().zip(zeros).all(|(y, x)| y.to_bits() == x.to_bits()), "{function:?}");
        }
    }
}

#[test]
fn angles_are_accurate_in_every_quadrant() {
    let sizes = (-40..40).map(|power| 1.3f32.powi(power)).chain([0.0, 1e-30, 1e30, f32::MAX, INFINITY, NAN]);
    let numbers = Vec::from_iter(sizes.flat_map(|size| [size, -size]));
    let (ys, xs): (Vec<_>, Vec<_>) =
        numbers.iter().flat_map(|&y| numbers.iter().map(move |&x| (y, x))).unzip();
    for [cpu, _] in cpus() {
        let angles = run(&cpu, Instruction::Binary { to: 0, function: Binary::Atan2, a: 0, b: 1 }, &ys, &xs);
        for ((&y, &x), actual) in ys.iter().zip(&xs).zip(angles) {
            assert!(is_close(actual, f64::from(y).atan2(x.into())), "atan2({y}, {x}) = {actual}");
        }
    }
}

#[test]
fn unary_functions_are_accurate_over_the_whole_range() {
    let normal = (0..=u32::MAX).step_by(100_003).map(f32::from_bits).filter(|x| x.is_normal());
    let dense = (-12_000..12_000).map(|step| step as f32 / 100.0);
    // Zeros, poles, and the ends of ranges.
    let beside =
        [1.0, -1.0, 2.0, -3.0, 0.5, 1.461_632_1, FRAC_PI_2, 9001.0 * FRAC_PI_2, 88.722_84, 89.415_98]
            .into_iter()
            .flat_map(|x: f32| {
                (-50..50).map(move |places| f32::from_bits(x.to_bits().wrapping_add_signed(places)))
            });
    let inputs: Vec<f32> =
        normal.chain(dense).chain(beside).chain([-0.0, 500.0, -500.0, INFINITY, -INFINITY, NAN]).collect();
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
        Unary::Ceil => x.ceil(),
        Unary::Sign if x == 0.0 => 0.0,
        Unary::Sign => x.signum(),
        Unary::ExpM1 => x.exp_m1(),
        Unary::Tan => x.tan(),
        Unary::Asin => x.asin(),
        Unary::Acos => x.acos(),
        Unary::Atan => x.atan(),
        Unary::Sinh => x.sinh(),
        Unary::Cosh => x.cosh(),
        Unary::Asinh => libm::asinh(x),
        Unary::Acosh if x < 1.0 => f64::NAN,
        Unary::Acosh => libm::acosh(x),
        Unary::Atanh => libm::atanh(x),
        Unary::LnGamma => libm::lgamma(x),
        _ => digamma(x),
    };
    use Unary::*;
    for [cpu, _] in cpus() {
        let common = [Neg, Abs, Sqrt, Exp, Ln, Tanh, Sigmoid, Relu, Softplus, Ln1p, Round, Floor, Ceil, Sign];
        let rare = [ExpM1, Tan, Asin, Acos, Atan, Sinh, Cosh, Asinh, Acosh, Atanh, LnGamma, Digamma];
        for function in common.into_iter().chain(rare) {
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
#[expect(unsafe_code, reason = "an operand that is also an output has no safe constructor")]
fn a_long_program_may_store_over_an_input_that_it_still_needs() {
    let program = Program::new(vec![
        Instruction::Load { to: 0, input: 0 },
        Instruction::Unary { to: 1, function: Unary::Neg, a: 0 },
        Instruction::Store { output: 0, from: 1 },
        Instruction::Unary { to: 1, function: Unary::Square, a: 0 },
        Instruction::Binary { to: 1, function: Binary::Add, a: 0, b: 1 },
        Instruction::Store { output: 1, from: 1 },
    ]);
    for cpu in cpus().flatten() {
        let (old, mut sums) = (crate::random_floats(1, 5000 * 7), vec![0.0; 5000 * 7]);
        let mut values = old.clone();
        // SAFETY: the rows tile `values`, and a program may store over what it has loaded.
        let (rows, negated) = unsafe {
            let rows = Rows::strided(values.as_mut_ptr(), 7, 5000, 7);
            (rows, RowsMut::from_raw(rows, true))
        };
        let mut outputs = [negated, RowsMut::new(&mut sums, 5000, 7)].map(|to| Some((to, Write::Set)));
        cpu.map(&program, 7, &[Some(rows)], &mut outputs);
        assert!((0..old.len()).all(|at| values[at] == -old[at] && sums[at] == old[at] + old[at] * old[at]));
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

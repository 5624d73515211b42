use dyngrad_kernels::{AxisFunction, Cpu, Rows, RowsMut, Write};

use crate::{cpus, random_floats};

fn apply(cpu: &Cpu, function: AxisFunction, [a, b]: [&[f32]; 2], len: usize) -> Vec<f32> {
    let mut result = vec![f32::NAN; len];
    let inputs = [a, b].map(|line| Rows::new(line, 1, line.len()));
    cpu.along_axis(function, inputs, None, RowsMut::new(&mut result, 1, len), Write::Set);
    result
}

#[test]
fn circular_products_match_their_sums_at_any_length_and_scale() {
    for [cpu, _] in cpus() {
        for len in [5, 63, 64, 100, 512] {
            let [a, b] = [1e-12, 1e12].map(|scale| {
                Vec::from_iter(random_floats(len + scale as usize, len).iter().map(|x| x * scale))
            });
            for (function, step) in [(AxisFunction::Convolve, len - 1), (AxisFunction::Correlate, 1)] {
                for (i, actual) in apply(&cpu, function, [&a, &b], len).into_iter().enumerate() {
                    let expected: f64 =
                        (0..len).map(|j| f64::from(a[j]) * f64::from(b[(i + j * step) % len])).sum();
                    assert!(
                        (f64::from(actual) - expected).abs() <= 1e-7 * expected.abs() + 1e-12,
                        "{function:?} of {len}"
                    );
                }
            }
            let (zeros, mut infinite) = (vec![0.0; len], vec![1.0; len]);
            infinite[3] = f32::INFINITY;
            assert_eq!(apply(&cpu, AxisFunction::Convolve, [&zeros, &b], len), zeros);
            assert_eq!(apply(&cpu, AxisFunction::Convolve, [&infinite; 2], len), vec![f32::INFINITY; len]);
        }
    }
}

#[test]
fn matrices_of_several_blocks_have_their_inverse_and_determinant() {
    for [cpu, _] in cpus() {
        for side in [1, 7, 8, 9, 16, 43] {
            // A lower triangle times an upper one, with its rows reversed, has a known determinant and needs pivoting.
            let (noise, len) = (random_floats(side, side * side), side * side);
            let factor = |row: usize, column: usize| {
                f64::from(noise[row * side + column]) / 4.0 + f64::from(row == column)
            };
            let element = |row: usize, column: usize| {
                (0..=row.min(column)).map(|at| factor(row, at) * factor(at, column)).sum::<f64>()
            };
            let matrix = Vec::from_iter((0..len).map(|at| element(side - 1 - at / side, at % side) as f32));
            let log_size: f64 = (0..side).map(|at| 2.0 * factor(at, at).ln()).sum();
            assert!(
                (f64::from(apply(&cpu, AxisFunction::LogDeterminant, [&matrix; 2], 1)[0]) - log_size).abs()
                    < 1e-4
            );
            assert_eq!(
                apply(&cpu, AxisFunction::DeterminantSign, [&matrix; 2], 1),
                [[1.0, -1.0][side / 2 % 2]]
            );
            let inverse = apply(&cpu, AxisFunction::Inverse, [&matrix; 2], len);
            for at in 0..len {
                let terms = (0..side)
                    .map(|inner| matrix[at / side * side + inner] * inverse[inner * side + at % side]);
                assert!((terms.sum::<f32>() - f32::from(at / side == at % side)).abs() < 1e-4, "{side}");
            }
        }
    }
}

use dyngrad_kernels::{Cpu, Packed, Rows, RowsMut, Start, SumOfProducts, Term, Write};

use crate::{cpus, random_floats};

/// Rows, depth and width: every tile height, every ragged edge, several passes and cache blocks.
fn sizes() -> impl Iterator<Item = (usize, usize, usize)> {
    let edges = (1..=13)
        .flat_map(|rows| [1, 5, 8, 9, 16, 23, 33, 50, 64, 77, 129, 150].map(|width| (rows, 7, width)));
    edges.chain([
        (0, 4, 4),
        (3, 0, 20),
        (3, 4, 0),
        (2, 1700, 70),
        (1, 200, 810),
        (200, 301, 450),
        (9, 800, 300),
        (400, 800, 3),
    ])
}

fn assert_product(
    actual: &[f32],
    (rows, depth, width): (usize, usize, usize),
    term: impl Fn(usize, usize, usize) -> f32,
) {
    for (row, column) in (0..rows).flat_map(|row| (0..width).map(move |column| (row, column))) {
        let expected: f64 = 0.5 + (0..depth).map(|inner| f64::from(term(row, inner, column))).sum::<f64>();
        let error = (f64::from(actual[row * width + column]) - expected).abs();
        assert!(error < 2e-4, "{rows}x{depth}x{width} is off by {error} at ({row}, {column})");
    }
}

fn multiply(cpu: &Cpu, input: Rows<'_>, weights: Rows<'_>, transposed: bool) -> Vec<f32> {
    let mut packed = Packed::default();
    cpu.pack(weights, transposed, &mut packed).unwrap();
    let width = if transposed { weights.count() } else { weights.width() };
    let [forwards, backwards] = [(); 2].map(|()| {
        let mut result = vec![0.5; input.count() * width];
        let output = RowsMut::new(&mut result, input.count(), width);
        cpu.products(&mut [SumOfProducts {
            terms: &[Term { input, weights: &packed }],
            start: Start::Output,
            output,
        }]);
        result
    });
    assert_eq!(forwards, backwards, "successive products sweep the weights in opposite directions");
    forwards
}

#[test]
fn products_match_a_plain_loop_and_ignore_the_thread_count() {
    for cpus in cpus() {
        for size @ (rows, depth, width) in sizes() {
            let (x, w) = (random_floats(1, rows * depth), random_floats(2, depth * width));
            let input = Rows::new(&x, rows, depth);
            let [one, three] =
                cpus.each_ref().map(|cpu| multiply(cpu, input, Rows::new(&w, depth, width), false));
            assert_product(&one, size, |row, inner, column| {
                x[row * depth + inner] * w[inner * width + column]
            });
            assert_eq!(one, three);

            let transposed = multiply(&cpus[1], input, Rows::new(&w, width, depth), true);
            assert_product(&transposed, size, |row, inner, column| {
                x[row * depth + inner] * w[column * depth + inner]
            });
        }
    }
}

#[test]
fn a_row_gets_the_same_bits_alone_and_in_a_batch() {
    let (rows, depth, width) = (20, 900, 150);
    let (x, w) = (random_floats(3, rows * depth), random_floats(4, depth * width));
    for [cpu, _] in cpus() {
        let weights = Rows::new(&w, depth, width);
        let alone = x.chunks(depth).flat_map(|row| multiply(&cpu, Rows::new(row, 1, depth), weights, false));
        assert_eq!(alone.collect::<Vec<_>>(), multiply(&cpu, Rows::new(&x, rows, depth), weights, false));
    }
}

#[test]
fn outer_products_match_a_plain_loop_and_ignore_the_thread_count() {
    for cpus in cpus() {
        for size @ (rows, depth, width) in sizes().chain([(800, 3, 20), (7, 17_001, 3), (9, 16_400, 20)]) {
            let (left, right) = (random_floats(5, depth * rows), random_floats(6, depth * width));
            let [one, three] = cpus.each_ref().map(|cpu| {
                let mut result = vec![0.5; rows * width];
                let output = RowsMut::new(&mut result, rows, width);
                cpu.add_outer_products(
                    Rows::new(&left, depth, rows),
                    Rows::new(&right, depth, width),
                    output,
                );
                result
            });
            assert_product(&one, size, |row, inner, column| {
                left[inner * rows + row] * right[inner * width + column]
            });
            assert_eq!(one, three);
        }
    }
}

#[test]
fn stacks_of_any_size_transpose() {
    for cpu in cpus().flatten() {
        for (stack, height, width) in
            [(1, 1, 1), (3, 16, 16), (2, 35, 19), (1, 150, 200), (0, 3, 3), (2, 0, 3), (2, 3, 0)]
        {
            let from = random_floats(1, stack * height * width);
            let mut to = vec![1.0; from.len()];
            cpu.transpose(
                Rows::new(&from, stack * height, width),
                RowsMut::new(&mut to, stack * width, height),
                Write::Add,
            );
            for (at, value) in from.iter().enumerate() {
                let (matrix, row, column) = (at / (height * width), at / width % height, at % width);
                assert_eq!(to[(matrix * width + column) * height + row], value + 1.0);
            }
        }
    }
}

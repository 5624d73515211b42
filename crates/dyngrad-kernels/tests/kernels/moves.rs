use dyngrad_kernels::{Axis, Cpu, Pattern, Rows, RowsMut, SimdLevel, Write};

use crate::{cpus, random_floats};

#[test]
#[expect(unsafe_code, reason = "rows that overlap have no safe constructor")]
fn many_rows_add_to_one_in_order_on_any_number_of_threads() {
    for cpu in cpus().flatten() {
        for width in [5, 128, 129, 750] {
            let (count, rows, mut totals) = (700, random_floats(width, 700 * width), vec![1.0f32; width]);
            // SAFETY: every row is `totals`, and they are not said to be distinct.
            let to = unsafe { RowsMut::from_raw(Rows::strided(totals.as_mut_ptr(), 0, count, width), false) };
            cpu.copy(Rows::new(&rows, count, width), to, Write::Add);
            let column = |at: usize| rows[at..].iter().step_by(width).fold(1.0, |total, term| total + term);
            assert_eq!(totals, (0..width).map(column).collect::<Vec<f32>>());
        }
    }
}

#[test]
#[expect(unsafe_code, reason = "rows that overlap have no safe constructor")]
fn long_sums_and_rows_that_overlap_in_part_ignore_the_thread_count() {
    for (level, stride) in SimdLevel::available().flat_map(|level| [0, 7, 90].map(|stride| (level, stride))) {
        let (count, width) = (5000, 100);
        let (rows, mut expected) = (random_floats(1, count * width), vec![1.0f64; count * stride + width]);
        for (at, &value) in rows.iter().enumerate() {
            expected[at / width * stride + at % width] += f64::from(value);
        }
        let [one, several] = [1, 5].map(|threads| {
            let (cpu, mut totals) = (Cpu::new(level, threads).unwrap(), vec![1.0f32; expected.len()]);
            // SAFETY: the rows lie in `totals`, and they are not said to be distinct.
            let to =
                unsafe { RowsMut::from_raw(Rows::strided(totals.as_mut_ptr(), stride, count, width), false) };
            cpu.copy(Rows::new(&rows, count, width), to, Write::Add);
            totals
        });
        assert!(
            one == several
                && one.iter().zip(&expected).all(|(&own, expected)| (f64::from(own) - expected).abs() < 1e-2)
        );
    }
}

#[test]
#[expect(unsafe_code, reason = "rows with gaps have no safe constructor")]
fn rows_of_any_width_are_copied_repeated_and_summed() {
    let count = 70;
    for cpu in cpus().flatten() {
        let widths = (0..20).flat_map(|width| [[width, width], [1, width], [width, 1]]);
        for ([from_width, to_width], gap) in widths.flat_map(|widths| [(widths, 0), (widths, 2)]) {
            let (from_stride, to_stride) = (from_width + gap, to_width + gap);
            let (source, old) = (random_floats(1, count * from_stride), random_floats(2, count * to_stride));
            // SAFETY: the rows lie within `source`.
            let from = unsafe { Rows::strided(source.as_ptr().cast_mut(), from_stride, count, from_width) };
            for write in [Write::Set, Write::Add] {
                let mut result = old.clone();
                cpu.copy(from, RowsMut::strided(&mut result, to_stride, count, to_width), write);
                for (at, (actual, old)) in result.iter().zip(&old).enumerate() {
                    let (row, column) = (from.row(at / to_stride), at % to_stride);
                    let expected = match (from_width, to_width) {
                        _ if column >= to_width => *old,
                        (_, 1) => row.iter().sum(),
                        _ => row[column % from_width],
                    } + if column < to_width && write == Write::Add { *old } else { 0.0 };
                    assert!((actual - expected).abs() < 1e-5, "{from_width} to {to_width} by {gap}");
                }
            }
        }
    }
}

#[test]
fn segments_of_any_width_and_length_are_summed() {
    let ends = [0, 1, 9, 80, 1000];
    for [one, three] in cpus() {
        for width in [1, 3, 4, 7, 16, 300] {
            let rows = random_floats(width, 1000 * width);
            let [alone, shared] = [&one, &three].map(|cpu| {
                let mut sums = vec![f32::NAN; ends.len() * width];
                cpu.sum_segments(
                    Rows::new(&rows, 1000, width),
                    &ends,
                    RowsMut::new(&mut sums, ends.len(), width),
                );
                sums
            });
            assert_eq!(alone, shared);
            for (at, actual) in alone.into_iter().enumerate() {
                let own = (at / width).checked_sub(1).map_or(0, |before| ends[before])..ends[at / width];
                let expected: f64 = own.map(|row| f64::from(rows[row as usize * width + at % width])).sum();
                assert!((f64::from(actual) - expected).abs() < 1e-5, "{width}");
            }
        }
    }
}

#[test]
fn matrices_of_any_shape_are_transposed() {
    for cpu in cpus().flatten() {
        for [matrices, height, width] in
            [[1, 1, 1], [2, 5, 3], [300, 2, 3], [1, 700, 3], [1, 4, 900], [3, 70, 33], [1, 200, 130]]
        {
            let source = random_floats(height, matrices * height * width);
            let mut result = vec![f32::NAN; source.len()];
            for write in [Write::Set, Write::Add] {
                let to = RowsMut::new(&mut result, matrices * width, height);
                cpu.transpose(Rows::new(&source, matrices * height, width), to, write);
            }
            for (at, &actual) in result.iter().enumerate() {
                let (line, row) = (at / height, at % height);
                assert_eq!(actual, 2.0 * source[(line / width * height + row) * width + line % width]);
            }
        }
    }
}

#[test]
fn a_pattern_pairs_the_rows_that_it_lists() {
    let backwards = Axis { steps: [-1, 1], ..Axis::strided(3000, [0, 0]) };
    let listed = Axis { listed: [Some(vec![4, 0, 4, 2]), None], ..Axis::strided(4, [2, 2]) };
    let patterns = [
        ([2999, 0], vec![backwards]),
        ([1, 0], vec![Axis::strided(1400, [2, 3]), Axis::strided(3, [1, 1])]),
        ([0, 0], vec![Axis::strided(300, [10, 8]), listed, Axis::strided(2, [1, 1])]),
        ([0, 5], vec![Axis::strided(3, [1, 1200]), Axis::strided(40, [0, 30]), Axis::strided(30, [100, 1])]),
    ];
    for cpu in cpus().flatten() {
        for (pattern, width) in
            patterns.iter().flat_map(|pattern| [1, 3, 6, 40].map(|width| (pattern, width)))
        {
            let forwards = Pattern { first: pattern.0, axes: pattern.1.clone() };
            assert!(forwards.has_distinct_targets());
            for (pattern, write) in [(forwards.clone(), Write::Set), (forwards.reversed(), Write::Add)] {
                let (source, mut result) = (random_floats(1, 4200 * width), random_floats(2, 4200 * width));
                let mut expected = result.clone();
                for ([from, to], column) in
                    pattern.pairs().flat_map(|pair| (0..width).map(move |at| (pair, at)))
                {
                    let old = if write == Write::Add { expected[to * width + column] } else { 0.0 };
                    expected[to * width + column] = old + source[from * width + column];
                }
                cpu.rearrange(
                    &pattern,
                    Rows::new(&source, 4200, width),
                    RowsMut::new(&mut result, 4200, width),
                    write,
                );
                assert!(result == expected, "{pattern:?} of {width}");
            }
        }
    }
}

#[test]
fn a_sum_of_squares_has_the_same_bits_on_any_number_of_threads() {
    for [one, three] in cpus() {
        for values in [0, 17, 300_001].map(|len| random_floats(len, len)) {
            let expected: f64 = values.iter().map(|&value| f64::from(value).powi(2)).sum();
            assert!((one.sum_of_squares(&values) - expected).abs() <= 1e-10 * expected);
            assert_eq!(one.sum_of_squares(&values), three.sum_of_squares(&values));
        }
    }
}

use dyngrad_kernels::{Rows, RowsMut, Write};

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
fn a_sum_of_squares_has_the_same_bits_on_any_number_of_threads() {
    for [one, three] in cpus() {
        for values in [0, 17, 300_001].map(|len| random_floats(len, len)) {
            let expected: f64 = values.iter().map(|&value| f64::from(value).powi(2)).sum();
            assert!((one.sum_of_squares(&values) - expected).abs() <= 1e-10 * expected);
            assert_eq!(one.sum_of_squares(&values), three.sum_of_squares(&values));
        }
    }
}

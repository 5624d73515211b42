//! Square matrices in `f64`, for the inverse and the determinant.

pub(crate) struct Matrix {
    side: usize,
    elements: Vec<f64>,
}

pub(crate) struct Determinant {
    /// `ln |det|`
    pub log_size: f64,
    pub is_negative: bool,
}

impl Matrix {
    pub(crate) fn new(elements: &[f32]) -> Self {
        Self { side: elements.len().isqrt(), elements: elements.iter().copied().map(f64::from).collect() }
    }

    pub(crate) fn store(&self, scale: f64, to: &mut [f32]) {
        to.iter_mut().zip(&self.elements).for_each(|(to, element)| *to = (scale * element) as f32);
    }

    pub(crate) fn transposed(&self) -> Self {
        let side = self.side;
        Self {
            side,
            elements: (0..side * side).map(|at| self.elements[at % side * side + at / side]).collect(),
        }
    }

    pub(crate) fn times(&self, other: &Self) -> Self {
        let (side, mut elements) = (self.side, vec![0.0; self.elements.len()]);
        for (at, &factor) in self.elements.iter().enumerate() {
            add_multiple(
                &mut elements[at / side * side..][..side],
                factor,
                &other.elements[at % side * side..],
            );
        }
        Self { side, elements }
    }

    /// The inverse and the determinant, by Gauss-Jordan elimination in place with partial pivoting.
    pub(crate) fn invert(mut self) -> (Self, Determinant) {
        let (side, mut determinant) = (self.side, Determinant { log_size: 0.0, is_negative: false });
        let mut swaps = Vec::with_capacity(side);
        for column in 0..side {
            let size = |row: usize| self.elements[row * side + column].abs();
            let best = (column..side).max_by(|&a, &b| size(a).total_cmp(&size(b))).unwrap_or(column);
            (0..side).for_each(|at| self.elements.swap(column * side + at, best * side + at));
            swaps.push(best);
            let pivot = std::mem::replace(&mut self.elements[column * side + column], 1.0);
            determinant.log_size += pivot.abs().ln();
            determinant.is_negative ^= (pivot < 0.0) != (best != column);
            if pivot == 0.0 {
                self.elements.fill(f64::NAN);
                return (self, Determinant { is_negative: false, ..determinant });
            }
            let lead: Vec<f64> =
                self.elements[column * side..][..side].iter().map(|value| value / pivot).collect();
            for (index, row) in self.elements.chunks_exact_mut(side).enumerate() {
                if index == column {
                    row.copy_from_slice(&lead);
                } else {
                    let factor = std::mem::take(&mut row[column]);
                    add_multiple(row, -factor, &lead);
                }
            }
        }
        // Swapping the matrix's rows swapped the inverse's columns.
        for (column, &other) in swaps.iter().enumerate().rev() {
            self.elements.chunks_exact_mut(side).for_each(|row| row.swap(column, other));
        }
        (self, determinant)
    }
}

fn add_multiple(to: &mut [f64], factor: f64, from: &[f64]) {
    to.iter_mut().zip(from).for_each(|(to, from)| *to += factor * from);
}

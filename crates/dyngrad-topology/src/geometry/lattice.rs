//! The translations of a periodic cell, in a basis that is nearly orthogonal.

use super::{Shift, Vector, dot, plus};

/// A vector that stands out of the others' span by less than this share of its length lies in it, up to the
/// rounding of an `f32`.
const FLATTEST: f64 = 1e-6;

/// A skewed cell is thin, so a search would need many images of it. Other vectors give the same lattice with few.
pub(super) struct Lattice {
    /// As it was given.
    cell: [Vector; 3],
    /// The number of periodic axes. Only so many rows of the rest are in use.
    pub(super) rank: usize,
    basis: [Vector; 3],
    /// Each vector of the basis, as whole multiples of the cell's.
    multiples: [Vector; 3],
    /// A point's products with these are its coordinates in the basis.
    pub(super) duals: [Vector; 3],
}

impl Lattice {
    /// Fails with a periodic axis whose vector depends on those before it.
    pub(super) fn new(cell: [Vector; 3], periodic: &[bool]) -> Result<Self, usize> {
        let zeros = [[0.0; 3]; 3];
        let mut lattice = Self { cell, rank: 0, basis: zeros, multiples: zeros, duals: zeros };
        for axis in (0..periodic.len()).filter(|&axis| periodic[axis]) {
            let row = lattice.rank;
            (lattice.basis[row], lattice.multiples[row][axis]) = (cell[axis], 1.0);
            lattice.rank += 1;
            let height = orthogonalized(lattice.basis)[row];
            let (height, length) = (dot(height, height), dot(cell[axis], cell[axis]));
            if !height.is_normal() || height < FLATTEST * FLATTEST * length {
                return Err(axis);
            }
        }
        lattice.reduce();
        for row in 0..lattice.rank {
            let mut last = lattice.basis;
            last.swap(row, lattice.rank - 1);
            let height = orthogonalized(last)[lattice.rank - 1];
            lattice.duals[row] = height.map(|value| value / dot(height, height));
        }
        Ok(lattice)
    }

    /// The reduction of Lenstra, Lenstra and Lovász (1982).
    fn reduce(&mut self) {
        let mut row = 1;
        while row < self.rank {
            let heights = orthogonalized(self.basis);
            let squared = |row: usize| dot(heights[row], heights[row]);
            for other in (0..row).rev() {
                let times = -(dot(self.basis[row], heights[other]) / squared(other)).round();
                self.basis[row] = plus(self.basis[row], times, self.basis[other]);
                self.multiples[row] = plus(self.multiples[row], times, self.multiples[other]);
            }
            if squared(row) < 0.5 * squared(row - 1) {
                self.basis.swap(row, row - 1);
                self.multiples.swap(row, row - 1);
                row = (row - 1).max(1);
            } else {
                row += 1;
            }
        }
    }

    /// The cell's length, area or volume, along the periodic axes.
    pub(super) fn volume(&self) -> f64 {
        orthogonalized(self.basis)[..self.rank].iter().map(|&height| dot(height, height).sqrt()).product()
    }

    /// Whole `steps` along the basis, as multiples of the cell's vectors.
    pub(super) fn in_cell(&self, steps: Vector) -> Vector {
        combination(steps, &self.multiples)
    }

    pub(super) fn translation(&self, shift: Shift) -> Vector {
        combination(shift.map(f64::from), &self.cell)
    }
}

fn combination(factors: Vector, rows: &[Vector; 3]) -> Vector {
    (0..3).fold([0.0; 3], |sum, row| plus(sum, factors[row], rows[row]))
}

/// Each row without its parts along those before it (Gram and Schmidt). Rows after one that becomes zero mean nothing.
fn orthogonalized(mut rows: [Vector; 3]) -> [Vector; 3] {
    for (row, other) in [(1, 0), (2, 0), (2, 1)] {
        rows[row] =
            plus(rows[row], -dot(rows[row], rows[other]) / dot(rows[other], rows[other]), rows[other]);
    }
    rows
}

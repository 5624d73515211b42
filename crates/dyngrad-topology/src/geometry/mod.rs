//! Graphs that join points to their neighbours in space.

mod cell_list;
mod images;
mod kd_tree;
mod lattice;
mod nearest;
pub(crate) mod neighbors;
mod points;
mod radius;

pub use neighbors::Neighbors;
pub use points::Points;

/// A place in space. Points of fewer dimensions are padded with zeros.
type Vector = [f64; 3];
/// How many of each of the cell's vectors make a translation.
type Shift = [i32; 3];

fn padded(coordinates: &[f64]) -> Vector {
    std::array::from_fn(|axis| coordinates.get(axis).copied().unwrap_or(0.0))
}

fn dot(a: Vector, b: Vector) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

/// `a + times · b`
fn plus(a: Vector, times: f64, b: Vector) -> Vector {
    [a[0] + times * b[0], a[1] + times * b[1], a[2] + times * b[2]]
}

fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum()
}

//! Graphs of the k nearest neighbours.

use std::collections::BinaryHeap;

use super::Shift;
use super::images::{Image, Images};
use super::kd_tree::KdTree;
use super::neighbors::{Neighbors, Rows, reserve};
use super::points::{Cloud, Points};
use crate::Topology;
use crate::error::Result;

const OPERATION: &str = "knn_graph";

impl Topology {
    /// Gives each point an edge from each of the `k` others that are nearest to it, or from all if there are fewer.
    /// In a periodic cell every image counts as another point, even a point's own.
    ///
    /// Edges are in order of target, and then nearest first. Of equal distances the lower id wins. In few dimensions,
    /// `n` points take time in proportion to `n log n`. The limits are those of [`radius_graph`](Self::radius_graph).
    pub fn knn_graph(points: &Points<'_>, k: usize) -> Result<Neighbors> {
        Neighbors::collect(OPERATION, points, |cloud, rows| search(cloud, k, rows))
    }
}

fn search(cloud: &Cloud<'_>, k: usize, rows: &mut Rows) -> Result<()> {
    let k = if cloud.lattice.is_some() { k } else { k.min(cloud.len() - 1) };
    let (mut found, edge_count) = (Vec::new(), k.saturating_mul(cloud.len()));
    rows.allot(std::iter::repeat_n(k, cloud.len()))?;
    reserve(OPERATION, &mut found, edge_count)?;
    found.resize(edge_count, (0, [0; 3]));

    if let Some(lattice) = &cloud.lattice {
        // About right for evenly spread points. It grows until no neighbour can have been missed.
        let share = lattice.volume() * k as f64 / cloud.len() as f64;
        let mut reach = (0.75 * share.powf(1.0 / lattice.rank as f64)).max(f64::MIN_POSITIVE);
        loop {
            let images = Images::new(OPERATION, cloud, reach)?.all;
            let positions: Vec<f64> = images.iter().flat_map(|image| image.position).collect();
            let farthest = fill(&mut found, k, &KdTree::new(&positions, 3), &images);
            if farthest <= reach {
                break;
            }
            reach = farthest.min(1.5 * reach);
        }
    } else {
        let images = Images::new(OPERATION, cloud, 0.0)?.all;
        fill(&mut found, k, &KdTree::new(cloud.positions, cloud.dimensions), &images);
    }
    (0..cloud.len()).for_each(|node| rows.fill(node as u32, found[node * k..][..k].iter().copied()));
    Ok(())
}

/// Writes a row of `k` for each node. Returns the length of the longest edge, or infinity if a row is not full.
fn fill(found: &mut [(u32, Shift)], k: usize, tree: &KdTree, images: &[Image]) -> f64 {
    let (mut best, mut longest) = (BinaryHeap::new(), 0.0f64);
    for (id, point) in tree.points().filter(|&(id, _)| images[id as usize].is_central) {
        tree.nearest((id, point), k, &mut best);
        if best.len() < k {
            return f64::INFINITY;
        }
        let target = &images[id as usize];
        let row = found[target.node as usize * k..][..k].iter_mut().rev();
        for (edge, (squared, source)) in row.zip(std::iter::from_fn(|| best.pop())) {
            let source = &images[source as usize];
            *edge = (source.node, source.shift_from(target));
            longest = longest.max(f64::from_bits(squared));
        }
    }
    longest.sqrt()
}

//! Radius graphs.

use super::cell_list::{CellList, Entry};
use super::images::{Image, Images};
use super::neighbors::{Neighbors, Rows, reserve};
use super::points::{Cloud, Points};
use super::{dot, padded, plus, squared_distance};
use crate::Topology;
use crate::error::{Result, fail};

const OPERATION: &str = "radius_graph";

impl Topology {
    /// Joins, both ways, all points that are less than `cutoff` apart. In a periodic cell there is an edge for each
    /// such image of a point, and its own images count too.
    ///
    /// Edges are in order of target, then source, then shift. Time and memory follow the numbers of points and edges.
    /// Beyond three dimensions, time follows the pairs that are close in the first three.
    ///
    /// It refuses more than 2²⁸ edges, and more periodic images than 2²² plus 27 for each point.
    pub fn radius_graph(points: &Points<'_>, cutoff: f64) -> Result<Neighbors> {
        if !(cutoff > 0.0 && cutoff.is_finite()) {
            fail!(Usage, "{OPERATION}: the cutoff is {cutoff}; expected a finite number above 0");
        }
        if !(cutoff * cutoff).is_normal() {
            fail!(Usage, "{OPERATION}: the cutoff is {cutoff:e}, whose square is out of a float's range");
        }
        Neighbors::collect(OPERATION, points, |cloud, rows| search(cloud, cutoff, rows))
    }
}

fn search(cloud: &Cloud<'_>, cutoff: f64, rows: &mut Rows) -> Result<()> {
    let Images { all, error } = Images::new(OPERATION, cloud, cutoff)?;
    let bins = CellList::new(&all, cutoff + error);
    let (outer, inner) = ((cutoff + error).powi(2), (cutoff - error).max(0.0).powi(2));
    let sure = if cloud.dimensions <= 3 { inner } else { 0.0 };
    let is_edge = |source: &Entry, target: &Entry| {
        let between = plus(source.position, -1.0, target.position);
        let squared = dot(between, between);
        // Without short cuts, the only branch is one that is seldom taken.
        let is_close = (squared < outer) & (source.image != target.image);
        if is_close & (squared >= sure) {
            let [source, target] = [source, target].map(|entry| &all[entry.image as usize]);
            return exact_squared_distance(cloud, source, target) < cutoff * cutoff;
        }
        is_close
    };

    // Counting stores nothing, so a cutoff that is far too long is refused before it fills the memory.
    if !rows.has_room(bins.most_pairs() as usize) {
        let mut count = 0;
        bins.for_each(|target, around| {
            let edges = |bin: &&[Entry]| bin.iter().filter(|source| is_edge(source, target)).count();
            count += around.iter().map(edges).sum::<usize>();
            rows.check_room(count)
        })?;
    }

    let (mut found, mut row, mut targets, mut degrees) =
        (Vec::new(), Vec::new(), Vec::new(), vec![0; cloud.len()]);
    bins.for_each(|target, around| {
        row.resize(row.len().max(around.iter().map(|bin| bin.len()).sum()), 0);
        let mut len = 0;
        for bin in around {
            for source in *bin {
                row[len] = source.image;
                len += usize::from(is_edge(source, target));
            }
        }
        row[..len].sort_unstable();
        reserve(OPERATION, &mut found, len)?;
        targets.push(&all[target.image as usize]);
        degrees[all[target.image as usize].node as usize] = len;
        found.extend_from_slice(&row[..len]);
        Ok(())
    })?;
    rows.allot(degrees.iter().copied())?;
    // Still in order of place, so that most of a node's sources are in the cache from the node before.
    let mut sources = found.into_iter().map(|source| &all[source as usize]);
    for target in targets {
        let own = sources.by_ref().take(degrees[target.node as usize]);
        rows.fill(target.node, own.map(|source| (source.node, source.shift_from(target))));
    }
    Ok(())
}

/// From the points as they were given. It rounds alike both ways, so an edge at the very cutoff has its reverse.
fn exact_squared_distance(cloud: &Cloud<'_>, source: &Image, target: &Image) -> f64 {
    let (from, to) = (cloud.point(source.node), cloud.point(target.node));
    let Some(lattice) = &cloud.lattice else { return squared_distance(from, to) };
    let between =
        plus(plus(padded(from), -1.0, padded(to)), 1.0, lattice.translation(source.shift_from(target)));
    dot(between, between)
}

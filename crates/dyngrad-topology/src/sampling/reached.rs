//! The nodes of one type that a sample has reached.

use rustc_hash::FxHashMap;

use crate::numbering::Numbering;

/// Numbers them in the order they are met.
pub(super) enum Reached {
    Timeless(Numbering),
    /// A node that is reached from seeds of different times has a copy for each, as they see different edges.
    Timed {
        nodes: Vec<u32>,
        times: Vec<i64>,
        numbers: FxHashMap<(u32, i64), u32>,
    },
}

impl Reached {
    /// Numbers `nodes` by their positions. One that is repeated is found at its first.
    pub(super) fn starting_with(node_count: usize, nodes: Vec<u32>, times: Option<Vec<i64>>) -> Self {
        let Some(times) = times else { return Self::Timeless(Numbering::starting_with(node_count, nodes)) };
        let numbers = (0..nodes.len()).rev().map(|at| ((nodes[at], times[at]), at as u32)).collect();
        Self::Timed { nodes, times, numbers }
    }

    pub(super) fn nodes(&self) -> &[u32] {
        match self {
            Self::Timeless(numbering) => numbering.nodes(),
            Self::Timed { nodes, .. } => nodes,
        }
    }

    /// That of each node's seed, or none at all.
    pub(super) fn times(&self) -> &[i64] {
        match self {
            Self::Timeless(_) => &[],
            Self::Timed { times, .. } => times,
        }
    }

    /// Replaces each node by its number, giving the next ones to those that have none. They come with `seed_times` if
    /// the first did.
    pub(super) fn renumber(&mut self, met: &mut [u32], seed_times: &[i64]) {
        match self {
            Self::Timeless(numbering) => numbering.renumber(met),
            Self::Timed { nodes, times, numbers } => {
                numbers.reserve(met.len());
                for (node, &time) in met.iter_mut().zip(seed_times) {
                    *node = *numbers.entry((*node, time)).or_insert_with(|| {
                        nodes.push(*node);
                        times.push(time);
                        nodes.len() as u32 - 1
                    });
                }
            }
        }
    }

    pub(super) fn into_parts(self) -> (Vec<u32>, Vec<i64>) {
        match self {
            Self::Timeless(numbering) => (numbering.into_nodes(), Vec::new()),
            Self::Timed { nodes, times, .. } => (nodes, times),
        }
    }
}

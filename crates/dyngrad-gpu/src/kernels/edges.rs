//! The edges of one or more graphs, on the device.

use std::sync::Arc;

use dyngrad_kernels::{self as kernels, Domain, Order};

use super::sums::{cut, longest};
use crate::gpu::{Gpu, Result};
use crate::memory::Array;
use crate::rows::GpuRows;

/// The most edges that one thread reduces. A hub is shared among several.
pub(super) const PIECE: u32 = 128;

/// Graphs laid side by side, with their edges in one order. Clones share them.
#[derive(Clone)]
pub struct Edges {
    /// The edges' sources, their targets and their ids, and then the offsets of the groups and of their pieces.
    words: Array,
    /// Of sources, targets and edges.
    pub(super) counts: [u32; 3],
    /// What the edges are grouped by.
    pub(super) by: Domain,
    /// The edges in the largest group.
    pub(super) longest: u32,
    /// If any group has more than one piece: the pieces, as edges in the same groups. They have only ids.
    pub(super) pieces: Option<Arc<Edges>>,
}

impl Edges {
    /// Where they are.
    pub fn gpu(&self) -> &Gpu {
        self.words.gpu()
    }

    /// All its lists, as the operand that a kernel finds them in.
    pub(super) fn lists(&self) -> GpuRows<'static> {
        self.words.whole()
    }

    /// Where the list of each edge's row in an operand of `domain` starts.
    pub(super) fn rows(&self, domain: Domain) -> u32 {
        domain as u32 * self.counts[2]
    }

    pub(super) fn group_offsets(&self) -> u32 {
        3 * self.counts[2]
    }

    pub(super) fn piece_offsets(&self) -> u32 {
        self.group_offsets() + self.counts[self.by as usize] + 1
    }
}

impl Gpu {
    /// Uploads `graphs`, whose edges are all grouped `by` one end, or all listed.
    pub fn edges<'a>(&self, graphs: impl Iterator<Item = kernels::Edges<'a>>, by: Domain) -> Result<Edges> {
        let (mut lists, mut ends, mut counts) = ([const { Vec::new() }; 3], Vec::new(), [0u32; 3]);
        for graph in graphs {
            let (own_counts, order) = graph.parts();
            let mut add = |domain: Domain, rows: &mut dyn Iterator<Item = u32>| {
                lists[domain as usize].extend(rows.map(|row| counts[domain as usize] + row));
            };
            match order {
                Order::Listed { sources, targets } => {
                    add(Domain::Source, &mut sources.iter().copied());
                    add(Domain::Target, &mut targets.iter().copied());
                    add(Domain::Edge, &mut (0..sources.len() as u32));
                }
                Order::Grouped { by, offsets, neighbors, edges } => {
                    let sizes = offsets.windows(2).map(|pair| (pair[1] - pair[0]) as usize);
                    add(by, &mut (0..).zip(sizes).flat_map(|(node, size)| std::iter::repeat_n(node, size)));
                    add(
                        if by == Domain::Source { Domain::Target } else { Domain::Source },
                        &mut neighbors.iter().copied(),
                    );
                    add(Domain::Edge, &mut edges.iter().copied());
                    ends.extend(offsets[1..].iter().map(|end| counts[2] + end));
                }
            }
            let joined = [0, 1, 2].map(|at| counts[at] as usize + own_counts[at]);
            if joined.iter().any(|&count| count > i32::MAX as usize) {
                return Err(self.beyond_limit(format!("graphs with {joined:?} sources, targets and edges")));
            }
            counts = joined.map(|count| count as u32);
        }
        self.grouped(lists.each_ref().map(Vec::as_slice), &ends, counts, by)
    }

    fn grouped(&self, lists: [&[u32]; 3], ends: &[u32], counts: [u32; 3], by: Domain) -> Result<Edges> {
        let longest = longest(ends);
        let (piece_ends, wholes) = if longest > PIECE { cut(ends, PIECE) } else { Default::default() };
        let ids = Vec::from_iter(0..piece_ends.len() as u32);
        let pieces = (longest > PIECE)
            .then(|| self.grouped([&ids; 3], &wholes, [counts[0], counts[1], ids.len() as u32], by));
        let words = self.upload(&[lists[0], lists[1], lists[2], &[0], ends, &[0], &piece_ends].concat())?;
        Ok(Edges { words, counts, by, longest, pieces: pieces.transpose()?.map(Arc::new) })
    }
}

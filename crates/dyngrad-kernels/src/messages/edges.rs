//! A graph's edges as the kernels walk them, and how threads share them out.

use std::ops::Range;

use crate::cpu::Part;
use crate::rows::Rows;

/// What an operand has a row for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// Each node that an edge may start at.
    Source,
    /// Each node that an edge may end at.
    Target,
    /// Each edge.
    Edge,
}

/// A source, a target and an edge, or a count of each: indexed by [`Place`].
pub(super) type Ids = [usize; 3];

/// One graph. The rows of several lie one after another in each operand.
#[derive(Clone, Copy)]
pub struct Edges<'a> {
    /// The numbers of sources, targets and edges.
    pub counts: [usize; 3],
    /// The edges themselves.
    pub order: Order<'a>,
}

/// The order in which a kernel meets the edges.
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Order<'a> {
    /// By id.
    Listed { sources: &'a [u32], targets: &'a [u32] },
    /// In compressed rows, one for each source or each target, that hold every edge once.
    Grouped { by: Place, offsets: &'a [u32], neighbors: &'a [u32], edges: &'a [u32] },
}

/// The groups of one graph that one thread takes. A group is a node's edges, or one listed edge.
pub(super) struct Share<'a> {
    graph: &'a Edges<'a>,
    /// The rows of the graphs before.
    before: Ids,
    pub groups: Range<usize>,
}

impl Edges<'_> {
    /// What each group belongs to.
    #[inline(always)]
    pub(super) fn group(&self) -> Place {
        if let Order::Grouped { by, .. } = self.order { by } else { Place::Edge }
    }

    fn group_count(&self) -> usize {
        self.counts[self.group() as usize]
    }

    /// Each group counts as one, and so does each edge in it.
    fn work_before(&self, group: usize) -> usize {
        match self.order {
            Order::Listed { .. } => 2 * group,
            Order::Grouped { offsets, .. } => group + offsets[group] as usize,
        }
    }

    fn work(&self) -> usize {
        self.work_before(self.group_count())
    }

    /// The first group that starts at `work` or later.
    fn group_from(&self, work: usize) -> usize {
        let (mut low, mut high) = (0, self.group_count());
        while low < high {
            let middle = low.midpoint(high);
            if self.work_before(middle) < work { low = middle + 1 } else { high = middle }
        }
        low
    }
}

pub(super) fn total_work(graphs: &[Edges<'_>]) -> usize {
    graphs.iter().map(Edges::work).sum()
}

/// Checks that `rows` has a row for each `place` in the graphs.
pub(super) fn check_rows(graphs: &[Edges<'_>], place: Place, rows: &Rows<'_>) {
    assert_eq!(rows.count(), graphs.iter().map(|graph| graph.counts[place as usize]).sum::<usize>());
}

/// One thread's groups. Threads get about as many edges each.
pub(super) fn shares<'a>(graphs: &'a [Edges<'a>], part: Part) -> impl Iterator<Item = Share<'a>> {
    let (mine, mut done, mut rows) = (part.of(total_work(graphs)), 0, [0; 3]);
    graphs.iter().map(move |graph| {
        let [start, end] = [mine.start, mine.end].map(|work| graph.group_from(work.saturating_sub(done)));
        let before = rows;
        done += graph.work();
        rows = std::array::from_fn(|place| before[place] + graph.counts[place]);
        Share { graph, before, groups: start..end }
    })
}

impl Share<'_> {
    /// The row of a group's own node or edge.
    #[inline(always)]
    pub(super) fn row_of(&self, group: usize) -> usize {
        self.before[self.graph.group() as usize] + group
    }

    /// Where a group's edges are in the order.
    #[inline(always)]
    pub(super) fn positions(&self, group: usize) -> Range<usize> {
        match self.graph.order {
            Order::Listed { .. } => group..group + 1,
            Order::Grouped { offsets, .. } => offsets[group] as usize..offsets[group + 1] as usize,
        }
    }

    /// The rows of the edge at one of a group's positions.
    #[inline(always)]
    pub(super) fn ids(&self, group: usize, position: usize) -> Ids {
        let [source, target, edge] = match self.graph.order {
            Order::Listed { sources, targets } => [sources[position], targets[position], position as u32],
            Order::Grouped { by: Place::Source, neighbors, edges, .. } => {
                [group as u32, neighbors[position], edges[position]]
            }
            Order::Grouped { neighbors, edges, .. } => [neighbors[position], group as u32, edges[position]],
        };
        [self.before[0] + source as usize, self.before[1] + target as usize, self.before[2] + edge as usize]
    }

    /// The row of the edge at any position, if there is one.
    #[inline(always)]
    pub(super) fn edge_at(&self, position: usize) -> Option<usize> {
        let edge = match self.graph.order {
            Order::Listed { sources, .. } => sources.get(position).map(|_| position),
            Order::Grouped { edges, .. } => edges.get(position).map(|&edge| edge as usize),
        };
        edge.map(|edge| self.before[Place::Edge as usize] + edge)
    }
}

//! A graph's edges as the kernels walk them, and how threads share them out.

use std::ops::Range;

use crate::cpu::Part;
use crate::rows::Rows;

/// The edges whose rows are listed at a time.
pub(super) const WINDOW: usize = 256;
/// Rows lie anywhere, so they are asked for this many edges ahead.
pub(super) const AHEAD: usize = 32;

/// What an operand has a row for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Domain {
    /// Each node that an edge may start at.
    Source,
    /// Each node that an edge may end at.
    Target,
    /// Each edge.
    Edge,
}

/// Rows for each source, target or edge.
#[derive(Clone, Copy)]
pub(super) struct Operand<'a> {
    pub rows: Rows<'a>,
    pub domain: Domain,
}

impl<'a> Operand<'a> {
    pub(super) fn checked(graphs: &[Edges<'_>], rows: Rows<'a>, domain: Domain, width: usize) -> Self {
        check_rows(graphs, domain, &rows);
        assert_eq!(rows.width(), width);
        Self { rows, domain }
    }
}

/// One graph. The rows of several lie one after another in each operand.
#[derive(Clone, Copy)]
pub struct Edges<'a> {
    pub(super) counts: [usize; 3],
    order: Order<'a>,
}

/// The order in which a kernel meets the edges.
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Order<'a> {
    /// By id.
    Listed { sources: &'a [u32], targets: &'a [u32] },
    /// In compressed rows, one for each source or each target, that hold every edge once.
    Grouped { by: Domain, offsets: &'a [u32], neighbors: &'a [u32], edges: &'a [u32] },
}

/// The groups of one graph that one thread takes. A group is a node's edges, or one listed edge.
pub(super) struct Share<'a> {
    graph: &'a Edges<'a>,
    /// The rows of the graphs before.
    before: [usize; 3],
    groups: Range<usize>,
}

/// Whole groups, or a piece of one that is too large.
pub(super) struct Window {
    pub groups: Range<usize>,
    /// Where its edges are in the order.
    pub positions: Range<usize>,
    /// Whether it goes on with the group of the window before.
    pub continues: bool,
}

impl<'a> Edges<'a> {
    /// A graph with these `counts` of sources, targets and edges.
    ///
    /// # Safety
    /// The order must hold every edge exactly once, and offsets must rise from 0 to the number of edges.
    pub unsafe fn new(counts: [usize; 3], order: Order<'a>) -> Self {
        Self { counts, order }
    }

    /// The numbers of sources, targets and edges, and their order.
    pub fn parts(&self) -> ([usize; 3], Order<'a>) {
        (self.counts, self.order)
    }

    /// What each group belongs to.
    #[inline(always)]
    pub(super) fn group(&self) -> Domain {
        if let Order::Grouped { by, .. } = self.order { by } else { Domain::Edge }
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

/// Checks that `rows` has a row for each `domain` in the graphs.
pub(super) fn check_rows(graphs: &[Edges<'_>], domain: Domain, rows: &Rows<'_>) {
    assert_eq!(rows.count(), graphs.iter().map(|graph| graph.counts[domain as usize]).sum::<usize>());
}

/// One thread's groups. Threads get about as many edges each.
pub(super) fn shares<'a>(graphs: &'a [Edges<'a>], part: Part) -> impl Iterator<Item = Share<'a>> {
    let (mine, mut done, mut rows) = (part.of(total_work(graphs)), 0, [0; 3]);
    graphs.iter().map(move |graph| {
        let [start, end] = [mine.start, mine.end].map(|work| graph.group_from(work.saturating_sub(done)));
        let before = rows;
        done += graph.work();
        rows = std::array::from_fn(|domain| before[domain] + graph.counts[domain]);
        Share { graph, before, groups: start..end }
    })
}

impl Share<'_> {
    /// Cuts the share into windows of at most `capacity` edges and groups. A larger group is cut into pieces of
    /// at most `piece`, from its own start, so no thread count changes how its sum is split.
    #[inline(always)]
    pub(super) fn windows(&self, capacity: usize, piece: usize) -> impl Iterator<Item = Window> {
        let (mut group, mut position) = (self.groups.start, self.start_of(self.groups.start));
        std::iter::from_fn(move || {
            let (first, start) = (group, position);
            if first == self.groups.end {
                return None;
            }
            let continues = start > self.start_of(first);
            if continues || self.start_of(first + 1) - start > capacity {
                position = self.start_of(first + 1).min(start.saturating_add(piece));
                group += usize::from(position == self.start_of(first + 1));
                return Some(Window { groups: first..first + 1, positions: start..position, continues });
            }
            let last = self.groups.end.min(first + capacity);
            group = match self.graph.order {
                Order::Listed { .. } => last,
                Order::Grouped { offsets, .. } => {
                    first
                        + offsets[first + 1..=last]
                            .iter()
                            .take_while(|&&end| end as usize - start <= capacity)
                            .count()
                }
            };
            position = self.start_of(group);
            Some(Window { groups: first..group, positions: start..position, continues })
        })
    }

    #[inline(always)]
    fn start_of(&self, group: usize) -> usize {
        if let Order::Grouped { offsets, .. } = self.graph.order { offsets[group] as usize } else { group }
    }

    /// For each of a window's groups: the row of its own node or edge, and its edges within the window.
    #[inline(always)]
    pub(super) fn groups(&self, window: &Window) -> impl Iterator<Item = (usize, Range<usize>)> {
        let Range { start, end } = window.positions;
        let (before, within) = (self.before[self.graph.group() as usize], move |group| {
            self.start_of(group).clamp(start, end) - start
        });
        window.groups.clone().map(move |group| (before + group, within(group)..within(group + 1)))
    }

    /// Sets `starts` to the row of `operand` for each edge of a window. It goes on for [`AHEAD`] more edges,
    /// whose rows are only to be prefetched.
    #[inline(always)]
    pub(super) fn list(&self, window: &Window, operand: &Operand<'_>, starts: &mut Vec<*mut f32>) {
        let (domain, Range { start, end }) = (operand.domain as usize, window.positions.clone());
        if starts.len() < end - start + AHEAD {
            starts.resize(end - start + AHEAD, std::ptr::null_mut());
        }
        let ids = match (self.graph.order, operand.domain) {
            (Order::Listed { sources, .. }, Domain::Source) => sources,
            (Order::Listed { targets, .. }, Domain::Target) => targets,
            (Order::Listed { .. }, Domain::Edge) => {
                let rows = self.before[domain] + start..self.before[domain] + end;
                return starts.iter_mut().zip(rows).for_each(|(start, row)| *start = operand.rows.start(row));
            }
            (Order::Grouped { edges, .. }, Domain::Edge) => edges,
            (Order::Grouped { by, neighbors, .. }, domain) if domain != by => neighbors,
            _ => {
                return self
                    .groups(window)
                    .for_each(|(row, edges)| starts[edges].fill(operand.rows.start(row)));
            }
        };
        let rows = operand.rows.slice(self.before[domain]..self.before[domain] + self.graph.counts[domain]);
        rows.list_starts(&ids[start..ids.len().min(end + AHEAD)], starts);
    }

    /// The id of a window's edge, within its graph.
    #[inline(always)]
    pub(super) fn edge(&self, window: &Window, index: usize) -> u32 {
        let position = window.positions.start + index;
        if let Order::Grouped { edges, .. } = self.graph.order { edges[position] } else { position as u32 }
    }
}

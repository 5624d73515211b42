//! How plans and primitives name the rows that a step reads or writes.

use super::{Cursor, LoweredTape, RowTable, Run};
use crate::base::memory::List;
use crate::base::shape::{broadcast_index, rows_around, split_rows};
use crate::tape::operations::Columns;
use crate::tape::{NodeId, View};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Buffer {
    /// The data of the graph's input nodes.
    Inputs,
    /// A chunk of the graph's working memory.
    Arena(u32),
    /// A version of a parameter that the graph has bound.
    Weights(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Address {
    pub buffer: Buffer,
    /// In floats.
    pub offset: u32,
}

impl Address {
    /// For what has no elements, or no place yet.
    pub(crate) const NOWHERE: Self = Self { buffer: Buffer::Inputs, offset: 0 };

    #[inline]
    pub(crate) fn plus(self, floats: u32) -> Self {
        Self { offset: self.offset + floats, ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Layout {
    /// A stride of zero repeats one row.
    Strided { first: Address, stride: u32 },
    /// Rows start `column` floats after the addresses listed in the plan from `first` on.
    Indexed { first: Cursor, column: u32 },
}

/// An operand of a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct RowSet {
    pub layout: Layout,
    pub count: u32,
    pub width: u32,
}

impl RowSet {
    pub(crate) fn strided(first: Address, stride: u32, count: u32, width: u32) -> Self {
        Self { layout: Layout::Strided { first, stride }, count, width }
    }

    pub(crate) fn contiguous(first: Address, count: u32, width: u32) -> Self {
        Self::strided(first, width, count, width)
    }

    /// The same rows, narrowed to `width` columns from `start`.
    pub(crate) fn columns(self, start: u32, width: u32) -> Self {
        let layout = match self.layout {
            Layout::Strided { first, stride } => Layout::Strided { first: first.plus(start), stride },
            Layout::Indexed { first, column } => Layout::Indexed { first, column: column + start },
        };
        Self { layout, width, ..self }
    }

    /// `count` of the rows, from `start`.
    pub(crate) fn slice(self, start: u32, count: u32) -> Self {
        let layout = match self.layout {
            _ if count == 0 => self.layout,
            Layout::Strided { first, stride } => {
                Layout::Strided { first: first.plus(start * stride), stride }
            }
            Layout::Indexed { first, column } => Layout::Indexed { first: first.plus(start), column },
        };
        Self { layout, count, ..self }
    }
}

/// Joins runs of rows into one operand, which stays strided for as long as the runs line up.
pub(super) struct RowSetBuilder<'a> {
    table: &'a mut RowTable,
    rows: RowSet,
}

impl<'a> RowSetBuilder<'a> {
    pub(super) fn new(table: &'a mut RowTable, width: u32) -> Self {
        Self { table, rows: RowSet::contiguous(Address::NOWHERE, 0, width) }
    }

    #[inline(always)]
    pub(super) fn push(&mut self, start: Address, stride: u32, count: u32) {
        // Nearly every run joins a table, or is one row that continues a stride.
        let RowSet { layout, count: so_far, .. } = self.rows;
        match layout {
            Layout::Indexed { .. } if count > 0 => self.table.push(Run { start, stride, count }),
            Layout::Strided { first, stride }
                if count == 1
                    && so_far > 1
                    && first.buffer == start.buffer
                    && u64::from(first.offset) + u64::from(stride) * u64::from(so_far)
                        == u64::from(start.offset) => {}
            _ => return self.push_run(start, stride, count),
        }
        self.rows.count += count;
    }

    fn push_run(&mut self, start: Address, stride: u32, count: u32) {
        let so_far = self.rows.count;
        self.rows.count += count;
        if count == 0 || self.rows.width == 0 {
            return;
        }
        if let Layout::Strided { first, stride: old_stride } = self.rows.layout {
            let gap = start.offset.checked_sub(first.offset).filter(|_| start.buffer == first.buffer);
            let joint = match (so_far, gap) {
                (0, _) => return self.rows.layout = Layout::Strided { first: start, stride },
                (1, gap) => gap,
                (_, gap) => {
                    Some(old_stride).filter(|_| gap.is_some() && gap == old_stride.checked_mul(so_far))
                }
            };
            if let Some(joint) = joint.filter(|&joint| count == 1 || joint == stride) {
                return self.rows.layout = Layout::Strided { first, stride: joint };
            }
            self.rows.layout = Layout::Indexed { first: self.table.end(), column: 0 };
            self.table.push(Run { start: first, stride: old_stride, count: so_far });
        }
        self.table.push(Run { start, stride, count });
    }

    pub(super) fn append(&mut self, rows: RowSet) {
        match rows.layout {
            Layout::Strided { first, stride } => self.push(first, stride, rows.count),
            Layout::Indexed { first, column } => {
                let mut cursor = self.table.settled(first);
                while let Some(run) = self.table.next_run(&mut cursor, first.row + rows.count) {
                    self.push(run.start.plus(column), run.stride, run.count);
                }
            }
        }
    }

    pub(super) fn finish(self) -> RowSet {
        self.rows
    }
}

/// Evenly spaced rows of a node, from some column on. One list of regions names both the values
/// that an operation reads and the place where their gradients go.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Region {
    pub node: NodeId,
    pub first: u32,
    pub count: u32,
    /// In rows. Zero repeats the first row.
    pub step: u32,
    pub column: u32,
}

pub(crate) type Regions = List<Region>;

impl Region {
    pub(crate) fn rows(node: NodeId, first: u32, count: u32) -> Self {
        Self { node, first, count, step: 1, column: 0 }
    }

    pub(crate) fn whole(tape: &LoweredTape, node: NodeId) -> Self {
        Self::rows(node, 0, tape[node].rows)
    }

    /// Argument number `arg` of every node in `batch`.
    pub(crate) fn arguments(tape: &LoweredTape, batch: &[NodeId], arg: usize) -> Regions {
        batch.iter().map(|&node| Self::whole(tape, tape.args(node)[arg])).collect()
    }

    /// Some columns of an argument of every node in `batch`, with a row for each row of the node.
    pub(crate) fn broadcast(
        tape: &LoweredTape,
        batch: &[NodeId],
        Columns { arg, first: column }: Columns,
    ) -> Regions {
        let mut regions = Regions::with_capacity(batch.len());
        for &node in batch {
            let (source, count) = (tape.args(node)[arg], tape[node].rows);
            // A whole batch is likely to have one bias.
            if let Some(last) =
                regions.last_mut().filter(|last| last.node == source && tape[source].rows == 1)
            {
                (last.count, last.step) = (last.count + count, 0);
                continue;
            }
            match tape[source].rows {
                rows if rows == count => regions.push(Self { column, ..Self::rows(source, 0, count) }),
                1 => regions.push(Self { node: source, first: 0, count, step: 0, column }),
                _ => regions.extend(broadcast_runs(tape, source, node).map(|run| Self { column, ..run })),
            }
        }
        regions
    }

    /// The rows of its argument that a slice or reshape shows, and their width.
    pub(super) fn behind(tape: &LoweredTape, view: NodeId) -> (Self, u32) {
        let source = tape.args(view)[0];
        let &[axis, start] = tape.attributes(view) else {
            return (Self::whole(tape, source), tape[source].width);
        };
        let shape = tape.shape(view);
        let region = match axis as usize + 1 == shape.len() {
            true => Self { column: start, ..Self::whole(tape, source) },
            false => Self::rows(source, start * rows_around(shape, axis as usize).1, tape[view].rows),
        };
        (region, tape[view].width)
    }

    /// Where the region starts, and how far apart its rows are, if its node lives at `view`.
    #[inline]
    pub(super) fn within(&self, view: View) -> View {
        let offset = view.offset + self.first * view.stride + self.column;
        View { base: view.base, offset, stride: self.step * view.stride }
    }
}

/// The rows of `source` that NumPy pairs with those of `node`: a run for each line of its last leading axis.
fn broadcast_runs(tape: &LoweredTape, source: NodeId, node: NodeId) -> impl Iterator<Item = Region> {
    let (outer, count) = split_rows(split_rows(tape.shape(node)).0);
    let (source_outer, source_count) = split_rows(split_rows(tape.shape(source)).0);
    (0..outer.iter().product()).map(move |line| {
        let first = broadcast_index(line, outer, source_outer) * source_count;
        Region { step: u32::from(source_count > 1), ..Region::rows(source, first as u32, count as u32) }
    })
}

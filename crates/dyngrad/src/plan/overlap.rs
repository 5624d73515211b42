//! Checks the promise that back ends rely on: what a step writes overlaps nothing else that it reads or writes.

use std::ops::Range;

use super::{Address, Buffer, Fork, Layout, Plan, RowSet, Run, Step};
use crate::base::memory::extend;

struct Touched {
    buffer: Buffer,
    floats: Range<u32>,
    is_written: bool,
}

impl Plan {
    /// The first step that breaks the promise. Only within [`fallibly`](crate::base::memory::fallibly).
    pub(crate) fn first_overlap(&self) -> Option<&Step> {
        let mut ranges = Vec::new();
        self.steps.iter().find(|step| {
            let operands = self.operands(step);
            // A formula reads each element before it writes it.
            let is_in_place =
                |rows| matches!(step, Step::Map { .. }) && operands.writes.iter().any(|to| to.rows == rows);
            ranges.clear();
            operands
                .reads
                .iter()
                .filter(|&&rows| !is_in_place(rows))
                .for_each(|&rows| self.list(rows, false, &mut ranges));
            operands.writes.iter().for_each(|to| self.list(to.rows, true, &mut ranges));
            overlap(
                &mut ranges,
                matches!(step, Step::Copy { overlapping: true, .. } | Step::OuterProducts { .. }),
            )
        })
    }

    /// The first fork with a branch that touches what another writes. Only within `fallibly`.
    pub(crate) fn first_conflict(&self) -> Option<&Fork> {
        self.forks.iter().find(|fork| {
            let mut all = Vec::new();
            for (branch, steps) in fork.branches.iter().enumerate() {
                let mut ranges = Vec::new();
                for operands in self.steps[steps.clone()].iter().map(|step| self.operands(step)) {
                    operands.reads.iter().for_each(|&rows| self.list(rows, false, &mut ranges));
                    operands.writes.iter().for_each(|to| self.list(to.rows, true, &mut ranges));
                }
                extend(&mut all, ranges.into_iter().map(|range| (range, branch)));
            }
            all.sort_unstable_by_key(|(range, _)| (range.buffer, range.floats.start));
            all.chunk_by(|a, b| a.0.buffer == b.0.buffer).any(|ranges| {
                // By branch: how far it has read, and written.
                let mut ends = vec![[0; 2]; fork.branches.len()];
                ranges.iter().any(|&(Touched { ref floats, is_written, .. }, branch)| {
                    let end = &mut ends[branch][usize::from(is_written)];
                    *end = floats.end.max(*end);
                    let mut others = ends.iter().enumerate().filter(|&(other, _)| other != branch);
                    others.any(|(_, &[read, written])| {
                        floats.start < written || (is_written && floats.start < read)
                    })
                })
            })
        })
    }

    fn list(&self, RowSet { layout, count, width }: RowSet, is_written: bool, ranges: &mut Vec<Touched>) {
        let touched = |start: Address, len| Touched {
            buffer: start.buffer,
            floats: start.offset..start.offset + len,
            is_written,
        };
        match layout {
            _ if count == 0 || width == 0 => {}
            // Nothing else is ever written.
            Layout::Strided { first, .. } if !is_written && !matches!(first.buffer, Buffer::Arena(_)) => {}
            Layout::Strided { first, stride } if stride == width => {
                extend(ranges, [touched(first, count * width)])
            }
            Layout::Strided { first, stride: 0 } => {
                extend(ranges, (0..count.min(2)).map(|_| touched(first, width)))
            }
            Layout::Strided { first, stride } => {
                extend(ranges, (0..count).map(|row| touched(first.plus(row * stride), width)))
            }
            Layout::Indexed { first, column } => {
                let starts = self.addresses.runs(first, count).flat_map(Run::starts);
                extend(ranges, starts.map(|start| touched(start.plus(column), width)));
            }
        }
    }
}

fn overlap(ranges: &mut [Touched], writes_may_meet: bool) -> bool {
    ranges.sort_unstable_by_key(|range| (range.buffer, range.floats.start));
    ranges.chunk_by(|a, b| a.buffer == b.buffer).any(|ranges| {
        let (mut read_to, mut written_to) = (0, 0);
        ranges.iter().any(|Touched { floats, is_written, .. }| {
            let (is_read, was_written) = (floats.start < read_to, floats.start < written_to);
            let end = if *is_written { &mut written_to } else { &mut read_to };
            *end = floats.end.max(*end);
            if *is_written { is_read || (was_written && !writes_may_meet) } else { was_written }
        })
    })
}

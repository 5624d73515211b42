//! Zeroes the parts of gradients that no step sets, in as few steps as it can.
//!
//! Nothing touches such a gap between its allocation and its first use, so any fill in that time can take it.

use rustc_hash::FxHashMap;

use super::rows::RowSetBuilder;
use super::{Plan, RowSet, Step};
use crate::base::memory::extend;

#[derive(Default)]
pub(super) struct Fills {
    /// The fills so far.
    count: u32,
    /// The rows to zero before the next step, each with the fills that came before its allocation.
    gaps: Vec<(RowSet, u32)>,
    /// By width: the last fill.
    open: FxHashMap<u32, OpenFill>,
}

struct OpenFill {
    number: u32,
    step: usize,
    rows: Vec<RowSet>,
}

impl Fills {
    /// To note with an allocation, for [`add`](Self::add).
    #[inline]
    pub(super) fn count(&self) -> u32 {
        self.count
    }

    #[inline]
    pub(super) fn add(&mut self, gap: RowSet, allocated_after: u32) {
        self.gaps.push((gap, allocated_after));
    }

    /// Gives the new gaps to an earlier fill, or else to a new one at the end of the plan.
    #[inline]
    pub(super) fn place(&mut self, plan: &mut Plan) {
        if !self.gaps.is_empty() {
            self.place_gaps(plan);
        }
    }

    fn place_gaps(&mut self, plan: &mut Plan) {
        self.gaps.sort_by_key(|(gap, _)| gap.width);
        for gaps in self.gaps.chunk_by(|a, b| a.0.width == b.0.width) {
            let (first, rows) = (gaps[0].0, gaps.iter().map(|&(gap, _)| gap));
            match self.open.get_mut(&first.width) {
                Some(fill) if gaps.iter().all(|&(_, after)| after <= fill.number) => {
                    extend(&mut fill.rows, rows)
                }
                _ => {
                    let fill = OpenFill { number: self.count, step: plan.steps.len(), rows: rows.collect() };
                    extend(&mut plan.steps, [Step::Fill { to: first, value: 0.0 }]);
                    self.count += 1;
                    self.open.insert(first.width, fill).into_iter().for_each(|last| last.close(plan));
                }
            }
        }
        self.gaps.clear();
    }

    /// Only now are the plan's fills whole.
    pub(super) fn finish(&mut self, plan: &mut Plan) {
        self.place(plan);
        self.open.drain().for_each(|(_, fill)| fill.close(plan));
    }

    pub(super) fn clear(&mut self) {
        self.count = 0;
        self.gaps.clear();
        self.open.clear();
    }
}

impl OpenFill {
    fn close(self, plan: &mut Plan) {
        let mut rows = RowSetBuilder::new(&mut plan.addresses, self.rows[0].width);
        self.rows.iter().for_each(|&gap| rows.append(gap));
        plan.steps[self.step] = Step::Fill { to: rows.finish(), value: 0.0 };
    }
}

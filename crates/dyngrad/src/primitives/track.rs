//! Running averages, which a graph keeps up as it computes.

use dyngrad_kernels::Write;

use crate::base::error::Result;
use crate::base::memory::extend;
use crate::plan::{Backward, Needs, ParameterRows, Planner, Primitive, Span, Step};
use crate::store::Parameter;
use crate::tape::operations::Track;
use crate::tape::{Group, Kind, NodeId, Tape};

impl Primitive for Track {
    fn name(&self, _: &Tape, _: NodeId) -> &'static str {
        "track"
    }

    fn forward(&self, planner: &mut Planner<'_>, batch: &[NodeId]) {
        let tape = planner.tape;
        let (from, to) = (planner.read_arguments(batch, 0, self.width), planner.results(batch, self.width));
        planner.push(Step::Copy { from, to, write: Write::Set, overlapping: false });
        let list = &mut planner.plan.parameter_rows;
        let start = list.len();
        for (row, &node) in (0..).zip(batch) {
            let Kind::Table(parameter) = tape[tape.args(node)[1]].kind else {
                unreachable!("the average is a table")
            };
            match list[start..].last_mut() {
                Some(last) if last.parameter == parameter => last.from.count += 1,
                _ => extend(list, [ParameterRows { from: to.slice(row, 1), parameter }]),
            }
        }
        let (parameter_rows, share) = (Span::since(start, list), f32::from_bits(self.share_bits));
        planner.plan.effects.push(Step::Track { parameter_rows, share });
    }

    fn backward(&self, _: &mut Backward<'_>, _: &[NodeId]) {}

    fn needs(&self) -> Needs {
        Needs { repeatable: false, ..Needs::NOTHING }
    }
}

pub(crate) fn track(tape: &mut Tape, vector: NodeId, average: &Parameter, share: f32) -> Result<NodeId> {
    tape.has_effects = true;
    let (table, key) =
        (tape.parameter(average, true)?, Track { width: tape[vector].width, share_bits: share.to_bits() });
    let group = if tape.side_by_side > 0 { Group::Any } else { tape.group_of(table) };
    // The node's own number keeps it from being another's duplicate, so that each call counts.
    tape.record(key, group, tape.size_of(vector), &[vector, table], &[tape.len()])
}

//! Operations that users define.

use std::sync::Arc;

use crate::base::error::Result;
use crate::base::shape::split_rows;
use crate::plan::{Backward, CustomCalls, Needs, Planner, Primitive, Region, Span, Step};
use crate::tape::operations::Custom;
use crate::tape::{Callbacks, Group, NodeId, Tape};

impl Custom {
    fn calls(&self, planner: &mut Planner<'_>, batch: &[NodeId]) -> Box<CustomCalls> {
        let tape = planner.tape;
        let read = |(arg, &width): (usize, _)| planner.read_arguments(batch, arg, width);
        let shapes = |node: &NodeId| {
            tape.args(*node).iter().chain([node]).map(|&at| tape.shape(at).to_vec()).collect()
        };
        Box::new(CustomCalls {
            operation: Arc::clone(tape.signatures.custom(self.number)),
            args: self.arg_widths.iter().enumerate().map(read).collect(),
            shapes: batch.iter().map(shapes).collect(),
        })
    }
}

impl Primitive for Custom {
    fn name(&self, tape: &Tape, _: NodeId) -> &'static str {
        tape.signatures.custom(self.number).name()
    }

    fn forward(&self, planner: &mut Planner<'_>, batch: &[NodeId]) {
        let (calls, to) = (self.calls(planner, batch), planner.results(batch, self.width));
        planner.push(Step::Custom { calls, to });
    }

    fn backward(&self, backward: &mut Backward<'_>, batch: &[NodeId]) {
        let (result, gradient) =
            (backward.planner.results(batch, self.width), backward.incoming(batch, self.width));
        let target = |(arg, &width): (usize, _)| {
            backward.detour(&Region::arguments(backward.tape, batch, arg), width, width)
        };
        let outputs: Vec<_> = self.arg_widths.iter().enumerate().map(target).collect();
        let outputs = Span::of(&mut backward.planner.plan.outputs, outputs);
        let calls = self.calls(&mut backward.planner, batch);
        backward.push(Step::CustomGradient { calls, result, gradient, outputs });
    }

    fn needs(&self) -> Needs {
        Needs { result: true, ..Needs::ARGS }
    }
}

pub(crate) fn custom(
    tape: &mut Tape,
    operation: &Arc<dyn Callbacks>,
    args: &[NodeId],
    shape: &[usize],
) -> Result<NodeId> {
    let size = tape.size(shape)?;
    let key = Custom {
        number: tape.signatures.custom_number(operation),
        arg_widths: args.iter().map(|&arg| tape[arg].width).collect(),
        width: split_rows(shape).1 as u32,
    };
    tape.record(key, Group::Any, size, args, &[])
}

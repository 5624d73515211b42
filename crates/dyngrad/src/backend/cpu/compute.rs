//! Calls the kernel for a step that only reads and writes a graph's rows.

use dyngrad_kernels::{self as kernels, AxisFunction, Cpu, Domain, Edges, RowsMut, Write};
use smallvec::SmallVec;

use super::{blocking, custom};
use crate::backend::edges::{check_room, edges};
use crate::base::error::{Error, Result};
use crate::base::memory::check_fits;
use crate::plan::{AttentionInputs, Plan, RowSet, Span, Step};

/// The most that a kernel takes for each element along the axis that it works on.
const AXIS_BYTES: usize = 40;
/// The same for a circular convolution, whose transform may be four times as long as the axis.
const TRANSFORM_BYTES: usize = 256;

/// Memory on the host for a step's [operands](Plan::operands).
pub(in crate::backend) trait Operands {
    fn read(&self, rows: RowSet) -> kernels::Rows<'_>;

    /// A step asks once for each target.
    fn write(&self, rows: RowSet) -> RowsMut<'_>;
}

/// A GPU that has no kernel for such a step comes here too, with copies of its operands.
pub(in crate::backend) fn compute(cpu: &Cpu, plan: &Plan, step: &Step, memory: &impl Operands) -> Result<()> {
    let indices = |span: Span| &plan.indices[span.range()];
    let outputs = |span: Span| plan.outputs[span.range()].iter().map(|to| to.map(|to| memory.write(to.rows)));
    match *step {
        Step::Fill { to, value } => cpu.fill(memory.write(to), value),
        Step::Indices { values, to } => set(
            cpu,
            &Vec::from_iter(indices(values).iter().map(|&index| f32::from_bits(index))),
            memory.write(to),
        ),
        Step::Rearrange { ref pattern, from, to } => {
            cpu.rearrange(pattern, memory.read(from), memory.write(to.rows), to.write)
        }
        Step::SumSegments { from, ends, to } => {
            cpu.sum_segments(memory.read(from), indices(ends), memory.write(to))
        }
        Step::Transpose { from, to } => cpu.transpose(memory.read(from), memory.write(to.rows), to.write),
        Step::Softmax { kind, scores, labels, to } => {
            cpu.softmax(kind, memory.read(scores), indices(labels), memory.write(to))
        }
        Step::SoftmaxGradient { kind, scores, labels, gradient, to } => {
            let (scores, gradient) = (memory.read(scores), memory.read(gradient));
            cpu.softmax_gradient(kind, scores, indices(labels), gradient, memory.write(to.rows), to.write);
        }
        Step::AlongAxis { function, first, second, ends, to } => {
            let ends = plan.segments(ends);
            let longest = match ends {
                None => first.width.max(to.rows.width) as usize,
                Some(ends) => ends.into_iter().map(longest_segment).max().unwrap_or(0),
            };
            let is_circular = matches!(function, AxisFunction::Convolve | AxisFunction::Correlate);
            check_fits(longest, if is_circular { TRANSFORM_BYTES } else { AXIS_BYTES })?;
            let inputs = [first, second.unwrap_or(first)].map(|rows| memory.read(rows));
            cpu.along_axis(function, inputs, ends, memory.write(to.rows), to.write);
        }
        Step::Attention { ref inputs, to } => {
            attend(plan, inputs, memory, |attention| cpu.attend(attention, memory.write(to)))?
        }
        Step::AttentionGradient { ref inputs, gradient, outputs: span } => {
            let mut outputs = outputs(span);
            let to = [(); 3].map(|()| outputs.next().flatten());
            let writes = plan.outputs[span.range()][3..].iter().map(|to| to.map(|to| to.write));
            let biases: Vec<_> = outputs.zip(writes).map(|(rows, write)| rows.zip(write)).collect();
            attend(plan, inputs, memory, |it| cpu.attend_gradient(it, memory.read(gradient), to, &biases))?;
        }
        Step::Messages { ref message, pass, topologies, ref inputs, to } => {
            let inputs = inputs.rows().map(|rows| rows.map(|rows| memory.read(rows)));
            blocking::pass_messages(
                cpu,
                (message, pass),
                &plan.topologies[topologies.range()],
                inputs,
                memory.write(to.rows),
                to.write,
            )?;
        }
        Step::MessageGradients { ref message, topologies, ref inputs, to } => {
            let inputs = inputs.rows().map(|rows| rows.map(|rows| memory.read(rows)));
            let to = to.map(|to| (memory.write(to.rows), to.write));
            cpu.pass_gradients(message, &graphs(plan, topologies, Domain::Source)?, inputs, to);
        }
        Step::EdgeSoftmax { topologies, scores, to } => {
            cpu.edge_softmax(
                &graphs(plan, topologies, Domain::Target)?,
                memory.read(scores),
                memory.write(to),
            );
        }
        Step::EdgeSoftmaxGradient { topologies, result, gradient, to } => {
            let (graphs, result) = (graphs(plan, topologies, Domain::Target)?, memory.read(result));
            cpu.edge_softmax_gradient(
                &graphs,
                result,
                memory.read(gradient),
                memory.write(to.rows),
                to.write,
            );
        }
        Step::Custom { ref calls, to } => set(cpu, &custom::forward(calls, memory)?, memory.write(to)),
        Step::CustomGradient { ref calls, result, gradient, outputs: span } => {
            for (values, to) in custom::backward(calls, result, gradient, memory)?.iter().zip(outputs(span)) {
                to.into_iter().for_each(|to| set(cpu, values, to));
            }
        }
        Step::Draw { draws, to } => cpu.draw(&plan.draws[draws.range()], memory.write(to)),
        Step::Products { .. }
        | Step::OuterProducts { .. }
        | Step::Map { .. }
        | Step::Copy { .. }
        | Step::Lookup { .. }
        | Step::AddToEntries { .. }
        | Step::AddToParameters { .. }
        | Step::Track { .. } => unreachable!("each back end runs these itself"),
    }
    Ok(())
}

fn attend(
    plan: &Plan,
    inputs: &AttentionInputs,
    memory: &impl Operands,
    kernel: impl FnOnce(&kernels::Attention<'_>) -> Result<(), kernels::OutOfMemory>,
) -> Result<()> {
    let attention = kernels::Attention {
        heads: inputs.heads as usize,
        key_heads: inputs.key_heads as usize,
        causal: inputs.causal,
        operands: inputs.rows().map(|rows| memory.read(rows)),
        ends: [inputs.query_ends, inputs.key_ends].map(|ends| &plan.indices[ends.range()]),
        adjustments: &inputs.adjustments,
        arrays: &inputs.arrays.iter().map(|&rows| memory.read(rows)).collect::<Vec<_>>(),
        dropout: inputs.dropout,
    };
    kernel(&attention).map_err(Error::out_of_memory)
}

fn set(cpu: &Cpu, values: &[f32], to: RowsMut<'_>) {
    cpu.copy(kernels::Rows::new(values, to.count(), to.width()), to, Write::Set);
}

fn graphs(plan: &Plan, span: Span, by: Domain) -> Result<SmallVec<[Edges<'_>; 1]>> {
    let topologies = plan.topologies[span.range()].iter();
    topologies.map(|topology| check_room(topology, by).map(|()| edges(topology, by))).collect()
}

fn longest_segment(ends: &[u32]) -> usize {
    let mut longest = ends.first().copied().unwrap_or(0);
    for pair in ends.windows(2) {
        longest = longest.max(pair[1] - pair[0]);
    }
    longest as usize
}

//! Runs a plan's steps on the CPU kernels.

use std::sync::Arc;
use std::time::Instant;

use dyngrad_kernels::{self as kernels, Cpu, Edges, OutOfMemory, Packed, Place};
use smallvec::SmallVec;

use super::buffers::Buffers;
use super::edges::{check_room, edges};
use super::interrupt::Watch;
use super::memory::Binding;
use super::packs::Packs;
use super::{Snapshot, Storage, custom};
use crate::base::error::Error;
use crate::base::memory::check_fits;
use crate::params::Parameter;
use crate::plan::{Block, Buffer, Plan, Span, Start, Step, WeightTarget, Weights};

/// The floats of computed weights that stay packed from one step to the next.
const PACKED_COMPUTED_WEIGHTS: usize = 4 << 20;
/// The most that a kernel takes for each element of the lane that it works on.
const LANE_BYTES: usize = 40;
/// The blocks whose weights are packed at one time.
const BLOCKS_AT_ONCE: usize = 256;

pub(super) struct Runner<'a> {
    pub cpu: &'a Cpu,
    pub plan: &'a Plan,
    pub buffers: Buffers<'a>,
    pub bindings: &'a [Binding],
    pub parameters: &'a [Parameter],
    pub snapshots: &'a [Snapshot],
    pub computed_weights: &'a Packs,
}

impl Runner<'_> {
    /// Sets any `times` to when it started, and when each step ended.
    pub(super) fn run(mut self, mut watch: Watch, mut times: Option<&mut Vec<Instant>>) -> crate::Result<()> {
        times.iter_mut().for_each(|times| **times = vec![Instant::now()]);
        for step in &self.plan.steps {
            watch.before(step)?;
            self.step(step)?;
            self.buffers.finish_step();
            times.iter_mut().for_each(|times| times.push(Instant::now()));
        }
        Ok(())
    }

    fn storage(&self, parameter: u32) -> &Storage {
        self.parameters[parameter as usize].storage()
    }

    fn step(&self, step: &Step) -> crate::Result<()> {
        let Self { cpu, plan, buffers, .. } = self;
        let indices = |span: Span| &plan.indices[span.range()];
        match *step {
            Step::Products { blocks } => {
                plan.blocks[blocks.range()]
                    .chunks(BLOCKS_AT_ONCE)
                    .try_for_each(|blocks| self.products(blocks))
                    .map_err(Error::out_of_memory)?;
            }
            Step::OuterProducts { left, right, to } => {
                let (left, right) = (buffers.read(left), buffers.read(right));
                match to {
                    WeightTarget::Rows(to) => cpu.add_outer_products(left, right, buffers.write(to)),
                    WeightTarget::Parameter { parameter, offset, stride } => {
                        let mut gradient = self.storage(parameter).host_gradient()?;
                        let data = &mut gradient.dense_mut()[offset as usize..];
                        let to =
                            kernels::RowsMut::strided(data, stride as usize, left.width(), right.width());
                        cpu.add_outer_products(left, right, to);
                    }
                }
            }
            Step::Map { ref program, width, inputs, outputs } => {
                // Filled in place: moving these lists would take as long as a small step does.
                let (mut from, mut to) = (SmallVec::<[_; 12]>::new(), SmallVec::<[_; 12]>::new());
                for input in &plan.inputs[inputs.range()] {
                    from.push(input.map(|rows| buffers.read(rows)));
                }
                for output in &plan.outputs[outputs.range()] {
                    to.push(output.map(|to| (buffers.write(to.rows), to.write)));
                }
                cpu.map(program, width as usize, &from, &mut to);
            }
            Step::Copy { from, to, write, overlapping } => {
                cpu.copy(buffers.read(from), buffers.write_overlapping(to, overlapping), write);
            }
            Step::Fill { to, value } => cpu.fill(buffers.write(to), value),
            Step::SumSegments { from, ends, to } => {
                cpu.sum_segments(buffers.read(from), indices(ends), buffers.write(to))
            }
            Step::Transpose { from, to } => {
                cpu.transpose(buffers.read(from), buffers.write(to.rows), to.write)
            }
            Step::Softmax { kind, scores, labels, to } => {
                cpu.softmax(kind, buffers.read(scores), indices(labels), buffers.write(to));
            }
            Step::SoftmaxGradient { kind, scores, labels, gradient, to } => {
                let (scores, gradient) = (buffers.read(scores), buffers.read(gradient));
                cpu.softmax_gradient(
                    kind,
                    scores,
                    indices(labels),
                    gradient,
                    buffers.write(to.rows),
                    to.write,
                );
            }
            Step::Lanes { function, inputs, ends, to } => {
                let (inputs, ends) = (self.inputs(inputs), indices(ends));
                let segments = ends.len() / 3;
                let ends = (segments > 0).then(|| [0, 1, 2].map(|at| &ends[at * segments..][..segments]));
                let longest = match ends {
                    None => inputs[0].width().max(to.rows.width as usize),
                    Some(ends) => ends.into_iter().map(longest_segment).max().unwrap_or(0),
                };
                check_fits(longest, LANE_BYTES)?;
                cpu.lanes(function, [inputs[0], inputs[1]], ends, buffers.write(to.rows), to.write);
            }
            Step::Attention { heads, causal, inputs, ends, outputs } => {
                let (inputs, mut outputs) = (self.inputs(inputs), self.outputs(outputs));
                let ends = indices(ends).split_at(ends.range().len() / 2).into();
                let operands = [inputs[0], inputs[1], inputs[2]];
                let attention = kernels::Attention { heads: heads as usize, causal, operands, ends };
                match inputs.get(3) {
                    None => outputs.flatten().try_for_each(|to| cpu.attend(&attention, to)),
                    Some(&gradient) => {
                        cpu.attend_gradient(&attention, gradient, [(); 3].map(|()| outputs.next().flatten()))
                    }
                }
                .map_err(Error::out_of_memory)?;
            }
            Step::Messages { ref message, pass, topologies, inputs, to } => {
                let graphs = self.graphs(topologies, message.order(pass))?;
                let inputs =
                    [0, 1, 2, 3].map(|at| plan.inputs[inputs.range()][at].map(|rows| buffers.read(rows)));
                cpu.pass_messages(message, pass, &graphs, inputs, buffers.write(to.rows), to.write);
            }
            Step::EdgeSoftmax { topologies, inputs, to } => {
                let (graphs, rows) = (self.graphs(topologies, Place::Target)?, buffers.write(to.rows));
                match self.inputs(inputs)[..] {
                    [weights, gradient] => {
                        cpu.edge_softmax_gradient(&graphs, weights, gradient, rows, to.write)
                    }
                    ref scores => cpu.edge_softmax(&graphs, scores[0], rows),
                }
            }
            Step::Track { from, parameter, share } => {
                self.storage(parameter).track(buffers.read(from), share)?;
            }
            Step::Custom { ref calls, inputs, outputs } => {
                custom::run(cpu, calls, &self.inputs(inputs), self.outputs(outputs))?;
            }
            Step::Draw { draws, to } => cpu.draw(&plan.draws[draws.range()], buffers.write(to)),
            Step::Lookup { parameter, snapshot, entries, to } => {
                let snapshot = &self.snapshots[snapshot as usize];
                self.storage(parameter).gather(cpu, snapshot, indices(entries), buffers.write(to))?;
            }
            Step::AddToEntries { from, parameter, entries } => {
                self.storage(parameter).host_gradient()?.add_to_entries(
                    cpu,
                    indices(entries),
                    buffers.read(from),
                );
            }
            Step::AddToParameter { from, parameter } => {
                cpu.scatter_add(
                    buffers.read(from),
                    &[0],
                    self.storage(parameter).host_gradient()?.dense_mut(),
                );
            }
        }
        Ok(())
    }

    fn graphs(&self, span: Span, by: Place) -> crate::Result<SmallVec<[Edges<'_>; 1]>> {
        let topologies = self.plan.topologies[span.range()].iter();
        topologies.map(|topology| check_room(topology, by).map(|()| edges(topology, by))).collect()
    }

    fn inputs(&self, span: Span) -> SmallVec<[kernels::Rows<'_>; 4]> {
        self.plan.inputs[span.range()].iter().flatten().map(|&rows| self.buffers.read(rows)).collect()
    }

    /// Outputs that are all set, not added to.
    fn outputs(&self, span: Span) -> impl Iterator<Item = Option<kernels::RowsMut<'_>>> {
        self.plan.outputs[span.range()].iter().map(|to| to.map(|to| self.buffers.write(to.rows)))
    }

    fn products(&self, blocks: &[Block]) -> Result<(), OutOfMemory> {
        let planned = || blocks.iter().flat_map(|block| &self.plan.terms[block.terms.range()]);
        let mut packed = SmallVec::<[_; 8]>::new();
        for term in planned() {
            packed.push(self.packed(term.weights)?);
        }
        let mut terms = SmallVec::<[_; 8]>::new();
        for (term, weights) in planned().zip(&packed) {
            terms.push(kernels::Term { input: self.buffers.read(term.input), weights });
        }
        let (mut rest, mut resolved) = (&terms[..], SmallVec::<[_; 4]>::new());
        for block in blocks {
            let terms;
            (terms, rest) = rest.split_at(block.terms.range().len());
            let start = match block.start {
                Start::Zero => kernels::Start::Zero,
                Start::Output => kernels::Start::Output,
                Start::Rows(rows) => kernels::Start::Rows(self.buffers.read(rows)),
            };
            resolved.push(kernels::Block { terms, start, output: self.buffers.write(block.output) });
        }
        self.cpu.products(&mut resolved);
        Ok(())
    }

    fn packed(&self, weights: Weights) -> Result<Arc<Packed>, OutOfMemory> {
        let matrix = self.buffers.read(weights.rows());
        match weights.first.buffer {
            Buffer::Weights(binding) => {
                self.bindings[binding as usize].version.packed(self.cpu, weights, matrix)
            }
            _ => self.computed_weights.get(self.cpu, weights, matrix, PACKED_COMPUTED_WEIGHTS),
        }
    }
}

fn longest_segment(ends: &[u32]) -> usize {
    ends.iter().zip([&0].into_iter().chain(ends)).map(|(end, start)| end - start).max().unwrap_or(0) as usize
}

//! Queues a plan's steps on the GPU, and sends them in one transfer.

use std::time::Instant;

use dyngrad_gpu::{self as device, Gpu, GpuRows};
use dyngrad_kernels::{Cpu, Domain, Message, Pass, Write};

use super::edges::edges_on;
use super::{Memory, round_trip};
use crate::backend::interrupt::Watch;
use crate::base::error::{Error, Result};
use crate::plan::{
    self, AttentionInputs, Cursor, MessageInputs, OuterProduct, ParameterRows, Plan, RowSet, Run, Span,
    Start, Step, SumOfProducts, Target, WeightTarget,
};
use crate::store::{Parameter, Snapshot, Storage, offsets};

pub(in crate::backend) struct Runner<'a> {
    pub gpu: &'a Gpu,
    /// For the steps that make a round trip.
    pub cpu: &'a Cpu,
    pub plan: &'a Plan,
    pub memory: &'a Memory,
    pub parameters: &'a [Parameter],
    pub snapshots: &'a [Snapshot],
}

/// A runner, with where each of the plan's addresses is.
pub(super) struct Steps<'a> {
    pub runner: Runner<'a>,
    starts: Vec<u64>,
}

impl Runner<'_> {
    /// Sets any `times` to when it started, and when each step ended. For that it waits for each.
    pub(in crate::backend) fn run(self, watch: &Watch, mut times: Option<&mut Vec<Instant>>) -> Result<()> {
        let Self { gpu, plan, memory, .. } = self;
        times.iter_mut().for_each(|times| **times = vec![Instant::now()]);
        if plan.pending().is_empty() {
            return gpu.flush().map_err(Error::of_gpu);
        }
        gpu.check_lists(plan.addresses.row_count() as usize + plan.indices.len()).map_err(Error::of_gpu)?;
        let runs = plan.addresses.runs(Cursor::default(), plan.addresses.row_count());
        let starts = runs.flat_map(Run::starts).map(|address| memory.start(address, 0)).collect();
        let steps = Steps { runner: self, starts };
        // Done first, so that a lack of room for one gradient leaves the others as they were.
        for parameter in plan.pending().iter().flat_map(|step| plan.differentiated(step)) {
            steps.storage(parameter).gradient().on(gpu)?;
        }
        let check = watch.checks();
        let (mut forks, mut next) = (plan.forks_from(plan.done).iter().peekable(), plan.done);
        while next < plan.steps.len() {
            let first = next;
            next = match forks.next_if(|fork| fork.steps().start == next) {
                Some(fork) if times.is_none() => steps.fork(fork, &check).map(|()| fork.steps().end)?,
                _ => {
                    let end = forks.peek().map_or(plan.steps.len(), |fork| fork.steps().start);
                    check(&plan.steps[next])?;
                    next + steps.launch(&plan.steps[next..end], times.is_none())?
                }
            };
            if let Some(times) = &mut times {
                gpu.finish().map_err(Error::of_gpu)?;
                times.extend(std::iter::repeat_n(Instant::now(), next - first));
            }
        }
        gpu.flush().map_err(Error::of_gpu)
    }
}

impl Steps<'_> {
    pub(super) fn rows(&self, rows: RowSet) -> GpuRows<'_> {
        self.runner.memory.resolve(rows, &self.starts)
    }

    pub(super) fn target(&self, to: Target) -> GpuRows<'_> {
        self.rows(to.rows).writing(to.write)
    }

    fn inputs(&self, span: Span) -> Vec<Option<GpuRows<'_>>> {
        self.runner.plan.inputs[span.range()].iter().map(|rows| rows.map(|rows| self.rows(rows))).collect()
    }

    fn outputs(&self, span: Span) -> Vec<Option<GpuRows<'_>>> {
        self.runner.plan.outputs[span.range()].iter().map(|to| to.map(|to| self.target(to))).collect()
    }

    /// The program of a step that is elementwise, and has any work.
    pub(super) fn map(&self, step: &Step) -> Option<device::Map<'_>> {
        let &Step::Map { ref program, width, inputs, outputs } = step else { return None };
        device::Map::new(program, width, &self.inputs(inputs), &self.outputs(outputs))
    }

    fn storage(&self, parameter: u32) -> &Storage {
        self.runner.parameters[parameter as usize].storage()
    }

    pub(super) fn queue(&self, step: &Step) -> Result<()> {
        let Runner { gpu, cpu, plan, .. } = self.runner;
        let indices = |span: Span| &plan.indices[span.range()];
        let edges = |span: Span, by| edges_on(gpu, &plan.topologies[span.range()], by);
        let pass_messages = |message: &Message, pass, topologies, inputs: &MessageInputs, to| {
            let inputs = inputs.rows().map(|rows| rows.map(|rows| self.rows(rows)));
            edges(topologies, message.order(pass))
                .and_then(|edges| gpu.pass_messages(message, pass, &edges, inputs, self.target(to)))
        };
        let on_host = || round_trip::compute(gpu, cpu, plan, step, |rows| self.rows(rows));
        match *step {
            Step::Products { blocks } => gpu.products(
                &plan.blocks[blocks.range()].iter().map(|block| self.block(block)).collect::<Vec<_>>(),
            ),
            Step::OuterProducts { outer_products } => {
                return plan.outer_products[outer_products.range()]
                    .iter()
                    .try_for_each(|own| self.outer_product(own));
            }
            Step::Map { .. } => {
                self.map(step).inspect(|map| gpu.map(map));
                Ok(())
            }
            Step::Copy { from, to, write, overlapping } => {
                gpu.transfer(self.rows(from), self.rows(to).writing(write), overlapping)
            }
            Step::Rearrange { ref pattern, from, to } => {
                gpu.rearrange(pattern, self.rows(from), self.target(to))
            }
            Step::Fill { to, value } => {
                gpu.fill(self.rows(to), value);
                Ok(())
            }
            Step::SumSegments { from, ends, to } => {
                gpu.sum_segments(self.rows(from), indices(ends), self.rows(to))
            }
            Step::Transpose { from, to } => {
                gpu.transpose(self.rows(from), self.target(to));
                Ok(())
            }
            Step::Softmax { kind, scores, labels, to } => {
                gpu.softmax(kind, self.rows(scores), indices(labels), self.rows(to))
            }
            Step::SoftmaxGradient { kind, scores, labels, gradient, to } => gpu.softmax_gradient(
                kind,
                self.rows(scores),
                indices(labels),
                self.rows(gradient),
                self.target(to),
            ),
            Step::AlongAxis { function, first, second, ends, to } => {
                let inputs = [first, second.unwrap_or(first)].map(|rows| self.rows(rows));
                match gpu.along_axis(function, inputs, plan.segments(ends), self.target(to)) {
                    Ok(false) => return on_host(),
                    outcome => outcome.map(drop),
                }
            }
            Step::Attention { ref inputs, to } => self.attend(inputs, |it| gpu.attend(it, self.rows(to))),
            Step::AttentionGradient { ref inputs, gradient, outputs } => {
                let outputs = self.outputs(outputs);
                let (&to, biases) = outputs.split_first_chunk().expect("attention has three operands");
                self.attend(inputs, |it| gpu.attend_gradient(it, self.rows(gradient), to, biases))
            }
            Step::Messages { ref message, pass, topologies, ref inputs, to } => {
                pass_messages(message, pass, topologies, inputs, to)
            }
            Step::MessageGradients { ref message, topologies, ref inputs, to } => {
                (0..2).try_for_each(|operand| {
                    pass_messages(message, Pass::Gradient(operand), topologies, inputs, to[operand])
                })
            }
            Step::EdgeSoftmax { topologies, scores, to } => edges(topologies, Domain::Target)
                .and_then(|edges| gpu.edge_softmax(&edges, self.rows(scores), self.rows(to))),
            Step::EdgeSoftmaxGradient { topologies, result, gradient, to } => {
                edges(topologies, Domain::Target).and_then(|edges| {
                    gpu.edge_softmax_gradient(&edges, self.rows(result), self.rows(gradient), self.target(to))
                })
            }
            Step::Draw { draws, to } => {
                gpu.draw(&plan.draws[draws.range()], self.rows(to));
                Ok(())
            }
            Step::Lookup { parameter, snapshot, entries, to } => {
                let snapshot = &self.runner.snapshots[snapshot as usize];
                return self.storage(parameter).gather_on(gpu, snapshot, indices(entries), self.rows(to));
            }
            Step::AddToEntries { from, parameter, entries } => {
                let mut gradient = self.storage(parameter).gradient();
                let (table, offsets) = (gradient.on(gpu)?, offsets(indices(entries), gradient.entry_len()));
                gradient.reach(indices(entries));
                gpu.transfer(
                    self.rows(from),
                    GpuRows::listed(table.start(), &offsets, from.width).writing(Write::Add),
                    true,
                )
            }
            Step::AddToParameters { parameter_rows } => {
                for &ParameterRows { from, parameter } in &plan.parameter_rows[parameter_rows.range()] {
                    let mut gradient = self.storage(parameter).gradient();
                    let to = gradient.dense_on(gpu)?.whole().writing(Write::Add);
                    gpu.transfer(self.rows(from), to, false).map_err(Error::of_gpu)?;
                }
                Ok(())
            }
            Step::Track { parameter_rows, share } => {
                for &ParameterRows { from, parameter } in &plan.parameter_rows[parameter_rows.range()] {
                    self.storage(parameter).track_on(gpu, self.rows(from), share)?;
                }
                Ok(())
            }
            _ => return on_host(),
        }
        .map_err(Error::of_gpu)
    }

    fn outer_product(&self, &OuterProduct { left, right, to }: &OuterProduct) -> Result<()> {
        let gpu = self.runner.gpu;
        let add_to =
            |to| gpu.add_outer_products(self.rows(left), self.rows(right), to).map_err(Error::of_gpu);
        match to {
            WeightTarget::Rows(to) => add_to(self.rows(to)),
            WeightTarget::Parameter { parameter, offset, stride } => {
                let mut gradient = self.storage(parameter).gradient();
                add_to(GpuRows::strided(
                    gradient.dense_on(gpu)?.start() + u64::from(offset),
                    stride,
                    left.width,
                    right.width,
                ))
            }
        }
    }

    pub(super) fn block(
        &self,
        &SumOfProducts { terms, start, output }: &SumOfProducts,
    ) -> device::SumOfProducts<'_> {
        let terms = self.runner.plan.terms[terms.range()].iter().map(|&plan::Term { input, weights }| {
            let weights = device::Weights { rows: self.rows(weights.rows()), transposed: weights.transposed };
            device::Term::new(self.rows(input), weights)
        });
        let (start, write) = match start {
            Start::Zero => (None, Write::Set),
            Start::Output => (None, Write::Add),
            Start::Rows(rows) => (Some(self.rows(rows)), Write::Set),
        };
        device::SumOfProducts { terms: terms.collect(), start, output: self.rows(output).writing(write) }
    }

    fn attend<T>(&self, inputs: &AttentionInputs, kernel: impl FnOnce(&device::Attention<'_>) -> T) -> T {
        kernel(&device::Attention {
            heads: inputs.heads,
            key_heads: inputs.key_heads,
            causal: inputs.causal,
            operands: inputs.rows().map(|rows| self.rows(rows)),
            ends: [inputs.query_ends, inputs.key_ends].map(|ends| &self.runner.plan.indices[ends.range()]),
            adjustments: &inputs.adjustments,
            arrays: &inputs.arrays.iter().map(|&rows| self.rows(rows)).collect::<Vec<_>>(),
            dropout: inputs.dropout,
        })
    }
}

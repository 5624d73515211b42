//! Runs a step. Here are those that touch parameters or come in great numbers.

use std::sync::Arc;

use dyngrad_kernels::{
    self as kernels, Cpu, LINE_BYTES, OutOfMemory, Packed, QuantizedFactor, Rows, RowsMut, Write,
};
use smallvec::SmallVec;

use super::{Buffers, Operands, compute};
use crate::backend::bindings::Binding;
use crate::base::error::Error;
use crate::base::memory::host_zeros;
use crate::plan::{
    Buffer, OuterProduct, ParameterRows, Plan, Span, Start, Step, SumOfProducts, WeightTarget, Weights,
};
use crate::store::{Packs, Parameter, Snapshot, Storage, Submatrix};

/// The floats of computed weights that stay packed from one step to the next.
const PACKED_COMPUTED_WEIGHTS: usize = 4 << 20;
/// The blocks whose weights are packed at one time.
const BLOCKS_AT_ONCE: usize = 256;

const PREFETCHED_BYTES: usize = 8 * LINE_BYTES;

#[inline(always)]
fn prefetch_start<T>(list: &[T]) {
    for at in (0..size_of_val(list).min(PREFETCHED_BYTES) + LINE_BYTES).step_by(LINE_BYTES) {
        kernels::prefetch_near(list.as_ptr().wrapping_byte_add(at));
    }
}

/// Runs steps on one thread, whose kernels may call on others.
pub(super) struct Runner<'a> {
    pub cpu: &'a Cpu,
    pub plan: &'a Plan,
    pub buffers: Buffers<'a>,
    pub bindings: &'a [Binding],
    pub parameters: &'a [Parameter],
    pub snapshots: &'a [Snapshot],
    pub computed_weights: &'a Packs<Weights>,
}

impl Runner<'_> {
    /// Runs the step with this number.
    #[inline]
    pub(super) fn run(&mut self, at: usize) -> crate::Result<()> {
        self.prefetch(at + 1);
        self.step(&self.plan.steps[at])?;
        self.buffers.finish_step();
        Ok(())
    }

    /// Kernels push the plan out of the cache, and all threads would wait while a step is read.
    #[inline]
    fn prefetch(&self, at: usize) {
        let Some([step, later @ ..]) = self.plan.steps.get(at..) else { return };
        prefetch_start(&later[..later.len().min(1)]);
        match *step {
            Step::Products { blocks } => prefetch_start(&self.plan.blocks[blocks.range()]),
            Step::Map { inputs, outputs, .. } => {
                prefetch_start(&self.plan.inputs[inputs.range()]);
                prefetch_start(&self.plan.outputs[outputs.range()]);
            }
            _ => {}
        }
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
            Step::OuterProducts { outer_products } => {
                plan.outer_products[outer_products.range()]
                    .iter()
                    .try_for_each(|own| self.outer_product(own))?;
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
            Step::Track { parameter_rows, share } => {
                for &ParameterRows { from, parameter } in &plan.parameter_rows[parameter_rows.range()] {
                    self.storage(parameter).track(buffers.read(from), share)?;
                }
            }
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
            Step::AddToParameters { parameter_rows } => {
                for &ParameterRows { from, parameter } in &plan.parameter_rows[parameter_rows.range()] {
                    let mut gradient = self.storage(parameter).host_gradient()?;
                    cpu.scatter_add(buffers.read(from), &[0], gradient.dense_mut());
                }
            }
            _ => compute(cpu, plan, step, buffers)?,
        }
        Ok(())
    }

    fn outer_product(&self, &OuterProduct { left, right, to }: &OuterProduct) -> crate::Result<()> {
        let Self { cpu, buffers, .. } = self;
        let (left, right) = (buffers.read(left), buffers.read(right));
        match to {
            WeightTarget::Rows(to) => cpu.add_outer_products(left, right, buffers.write(to)),
            WeightTarget::Parameter { parameter, offset, stride } => {
                let (storage, count, width) = (self.storage(parameter), left.width(), right.width());
                let [offset, stride] = [offset, stride].map(|own| own as usize);
                if let Some(mut gradient) = storage.free_gradient() {
                    gradient.bring_home()?;
                    let to = RowsMut::strided(&mut gradient.dense_mut()[offset..], stride, count, width);
                    cpu.add_outer_products(left, right, to);
                } else {
                    // Another thread's graph is at the same weight, so only the addition waits for it.
                    let mut product = host_zeros(count * width)?;
                    cpu.add_outer_products(left, right, RowsMut::strided(&mut product, width, count, width));
                    let mut gradient = storage.host_gradient()?;
                    let to = RowsMut::strided(&mut gradient.dense_mut()[offset..], stride, count, width);
                    cpu.copy(Rows::new(&product, count, width), to, Write::Add);
                }
            }
        }
        Ok(())
    }

    fn products(&self, blocks: &[SumOfProducts]) -> Result<(), OutOfMemory> {
        let planned = || blocks.iter().flat_map(|block| &self.plan.terms[block.terms.range()]);
        if planned().any(|term| self.quantized(term.weights).is_some()) {
            return blocks.iter().try_for_each(|block| self.term_by_term(block));
        }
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
            let start = self.start(block);
            resolved.push(kernels::SumOfProducts { terms, start, output: self.buffers.write(block.output) });
        }
        self.cpu.products(&mut resolved);
        Ok(())
    }

    fn start(&self, block: &SumOfProducts) -> kernels::Start<'_> {
        match block.start {
            Start::Zero => kernels::Start::Zero,
            Start::Output => kernels::Start::Output,
            Start::Rows(rows) => kernels::Start::Rows(self.buffers.read(rows)),
        }
    }

    /// For a sum whose weights may be of several types.
    fn term_by_term(&self, block: &SumOfProducts) -> Result<(), OutOfMemory> {
        let mut start = self.start(block);
        for term in &self.plan.terms[block.terms.range()] {
            let (input, output) = (self.buffers.read(term.input), self.buffers.write(block.output));
            match self.quantized(term.weights) {
                Some(factor) => self.cpu.quantized_product(input, &factor, start, output),
                None => {
                    let terms = &[kernels::Term { input, weights: &*self.packed(term.weights)? }];
                    self.cpu.products(&mut [kernels::SumOfProducts { terms, start, output }]);
                }
            }
            start = kernels::Start::Output;
        }
        Ok(())
    }

    /// The `weights`, if they are quantised and a product can read them so.
    #[inline]
    fn quantized(&self, weights: Weights) -> Option<QuantizedFactor<'_>> {
        let Buffer::Weights(binding) = weights.first.buffer else { return None };
        let matrix = self.bindings[binding as usize].version.values.quantized()?;
        let [offset, stride, count, width] =
            [weights.first.offset, weights.stride, weights.count, weights.width].map(|own| own as usize);
        let columns = Some(matrix.layout().extents[1]).filter(|&columns| columns == stride || count == 1)?;
        let (row, column) = (offset / columns, offset % columns);
        matrix.factor(row..row + count, column..column + width, weights.transposed)
    }

    fn packed(&self, weights: Weights) -> Result<Arc<Packed>, OutOfMemory> {
        let matrix = self.buffers.read(weights.rows());
        match weights.first.buffer {
            Buffer::Weights(binding)
                if self.bindings[binding as usize].version.values.quantized().is_none() =>
            {
                // A version's cache serves all graphs, whatever they call it.
                let Weights { first, stride, count, width, transposed, .. } = weights;
                let place = Submatrix { offset: first.offset, stride, count, width };
                self.bindings[binding as usize].version.packed(self.cpu, place, matrix, transposed)
            }
            _ => self.computed_weights.get(
                self.cpu,
                weights,
                matrix,
                weights.transposed,
                PACKED_COMPUTED_WEIGHTS,
            ),
        }
    }
}

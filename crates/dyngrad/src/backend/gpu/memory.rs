//! The buffers that a graph's plans refer to, on the GPU.

use dyngrad_gpu::{self as device, Array, Gpu};

use crate::backend::bindings::Binding;
use crate::base::error::{Error, Result};
use crate::plan::{Address, Buffer, Layout, RowSet};

#[derive(Default)]
pub(in crate::backend) struct Memory {
    arena: Vec<Option<Array>>,
    /// By binding.
    weights: Vec<Array>,
    inputs: Option<Array>,
    /// The floats of `inputs` that are up to date.
    uploaded: usize,
}

impl Memory {
    /// Has the inputs from `first` on sent again.
    pub(in crate::backend) fn expire_inputs(&mut self, first: usize) {
        self.uploaded = self.uploaded.min(first);
    }

    pub(in crate::backend) fn keep_weights(&mut self, count: usize) {
        self.weights.truncate(count);
    }

    pub(in crate::backend) fn prepare(
        &mut self,
        gpu: &Gpu,
        chunks: &[usize],
        inputs: &[f32],
        bindings: &[Binding],
    ) -> Result<()> {
        for binding in &bindings[self.weights.len()..] {
            self.weights.push(binding.version.values.on(gpu)?);
        }
        self.arena.resize(chunks.len(), None);
        for (chunk, &len) in self.arena.iter_mut().zip(chunks).filter(|(chunk, len)| capacity(chunk) != **len)
        {
            // Freed first, so that the old and the new never add up.
            *chunk = None;
            *chunk = Some(gpu.allocate(len).map_err(Error::of_gpu)?);
        }
        if capacity(&self.inputs) < inputs.len() {
            let doubled = 2 * capacity(&self.inputs.take());
            self.uploaded = 0;
            self.inputs = Some(gpu.allocate(doubled.max(inputs.len())).map_err(Error::of_gpu)?);
        }
        if let (Some(array), Some(new)) = (&self.inputs, inputs.get(self.uploaded..)) {
            let to = device::GpuRows::strided(array.start() + self.uploaded as u64, 0, 1, new.len() as u32);
            gpu.write(new, to).map_err(Error::of_gpu)?;
        }
        self.uploaded = inputs.len();
        Ok(())
    }

    /// Where `len` floats at `address` start.
    pub(super) fn start(&self, address: Address, len: usize) -> u64 {
        let array = match address.buffer {
            Buffer::Arena(chunk) => self.arena[chunk as usize].as_ref(),
            Buffer::Inputs => self.inputs.as_ref(),
            Buffer::Weights(binding) => self.weights.get(binding as usize),
        };
        let (first, capacity) = array.map_or((0, 0), |array| (array.start(), array.whole().width as usize));
        assert!(address.offset as usize + len <= capacity, "a plan reaches past the end of a buffer");
        first + u64::from(address.offset)
    }

    /// The rows of an operand, given where each of the plan's addresses starts.
    pub(in crate::backend) fn resolve<'a>(
        &self,
        RowSet { layout, count, width }: RowSet,
        starts: &'a [u64],
    ) -> device::GpuRows<'a> {
        match layout {
            _ if count == 0 || width == 0 => device::GpuRows::strided(0, 0, count, width),
            Layout::Strided { first, stride } => {
                let first = self.start(first, (count as usize - 1) * stride as usize + width as usize);
                device::GpuRows::strided(first, stride, count, width)
            }
            Layout::Indexed { first, column } => {
                device::GpuRows::listed(column.into(), &starts[first.row as usize..][..count as usize], width)
            }
        }
    }
}

fn capacity(array: &Option<Array>) -> usize {
    array.as_ref().map_or(0, |array| array.whole().width as usize)
}

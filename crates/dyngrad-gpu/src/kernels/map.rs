//! Elementwise programs. Each becomes a kernel of its own, in which a thread has one element.

use dyngrad_kernels::{Binary, Instruction, Program, Unary};

use super::Kernel;
use crate::gpu::Gpu;
use crate::rows::GpuRows;

/// An instruction, with operands and constants counted as the call lists them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Operation {
    Load(u32),
    Constant(u32),
    /// With the places of earlier results, among those of all operations but stores.
    Unary(Unary, usize),
    Binary(Binary, usize, usize),
    Store(u32, usize),
}

/// A program with its operands.
pub struct Map<'a> {
    pub(super) operations: Vec<Operation>,
    pub(super) constants: Vec<f32>,
    pub(super) operands: Vec<GpuRows<'a>>,
    pub(super) count: u32,
    pub(super) width: u32,
}

impl<'a> Map<'a> {
    /// As for `Cpu::map`. There is none if it would write nothing.
    pub fn new(
        program: &Program,
        width: u32,
        inputs: &[Option<GpuRows<'a>>],
        outputs: &[Option<GpuRows<'a>>],
    ) -> Option<Self> {
        let count = outputs.iter().flatten().next().filter(|rows| rows.len() > 0)?.count;
        let (mut operations, mut operands, mut constants) = (Vec::new(), Vec::new(), Vec::new());
        // By register: the result that it holds.
        let (mut results, mut result_count) = (Vec::new(), 0);
        for &instruction in program.instructions() {
            let (to, operation) = match instruction {
                Instruction::Load { to, input } => {
                    operands.push(inputs[input].expect("a loaded input is given").widened(width));
                    (to, Operation::Load(operands.len() as u32 - 1))
                }
                Instruction::Constant { to, value } => {
                    constants.push(value);
                    (to, Operation::Constant(constants.len() as u32 - 1))
                }
                Instruction::Unary { to, function, a } => (to, Operation::Unary(function, results[a])),
                Instruction::Binary { to, function, a, b } => {
                    (to, Operation::Binary(function, results[a], results[b]))
                }
                Instruction::Store { output, from } => {
                    operations.extend(
                        outputs[output].map(|_| Operation::Store(operands.len() as u32, results[from])),
                    );
                    operands.extend(outputs[output]);
                    continue;
                }
            };
            results.resize(results.len().max(to + 1), 0);
            (results[to], result_count) = (result_count, result_count + 1);
            operations.push(operation);
        }
        assert!(operands.iter().all(|rows| (rows.count, rows.width) == (count, width)));
        Some(Self { operations, constants, operands, count, width })
    }

    pub(super) fn targets(&self) -> impl Iterator<Item = GpuRows<'a>> {
        self.operations.iter().filter_map(|operation| match *operation {
            Operation::Store(to, _) => Some(self.operands[to as usize]),
            _ => None,
        })
    }
}

impl Gpu {
    /// Runs a program.
    pub fn map(&self, Map { operations, constants, operands, .. }: &Map<'_>) {
        self.elementwise(operations, operands[0], constants, operands);
    }

    /// Runs `operations` for each element of rows like `shape`.
    pub(super) fn elementwise(
        &self,
        operations: &[Operation],
        shape: GpuRows<'_>,
        constants: &[f32],
        operands: &[GpuRows<'_>],
    ) {
        assert!(operands.iter().all(|rows| (rows.count, rows.width) == (shape.count, shape.width)));
        let mut call = self.call();
        let numbers = [shape.len(), shape.width, call.list(constants.iter().map(|value| value.to_bits()))];
        call.launch(Kernel::Map(operations.into()), shape.len().into(), &numbers, operands);
    }

    /// Sets every element to `value`.
    pub fn fill(&self, to: GpuRows<'_>, value: f32) {
        self.elementwise(&[Operation::Constant(0), Operation::Store(0, 0)], to, &[value], &[to]);
    }

    /// Writes each row to one of `to`, which do not overlap. A row of width 1 is repeated.
    pub fn copy(&self, from: GpuRows<'_>, to: GpuRows<'_>) {
        self.elementwise(
            &[Operation::Load(0), Operation::Store(1, 0)],
            to,
            &[],
            &[from.widened(to.width), to],
        );
    }

    /// Writes `factor` times `from` to `to`, which may be the same rows.
    pub fn scale(&self, from: GpuRows<'_>, factor: f32, to: GpuRows<'_>) {
        use Operation::{Constant, Load, Store};
        self.elementwise(
            &[Load(0), Constant(0), Operation::Binary(Binary::Mul, 0, 1), Store(1, 2)],
            to,
            &[factor],
            &[from, to],
        );
    }
}

#[cfg(feature = "cubecl")]
pub(super) mod device {
    use std::sync::Arc;

    use cubecl::prelude::*;

    use super::Operation;
    use crate::kernels::functions::{binary, unary};
    use crate::kernels::memory::{Memory, thread};
    use crate::queue::OPERAND;

    #[cube]
    pub(in crate::kernels) fn map(memory: &Memory, #[comptime] operations: Arc<[Operation]>) {
        let (element, width) = (thread(), memory.number(1));
        if element < memory.number(0) {
            apply(
                memory,
                operations,
                (memory.number(2), memory.operands()),
                element / width,
                element % width,
            );
        }
    }

    /// Runs the operations for one element. `lists` says where their constants and operands are.
    #[cube]
    pub(in crate::kernels) fn apply(
        memory: &Memory,
        #[comptime] operations: Arc<[Operation]>,
        lists: (u32, u32),
        row: u32,
        column: u32,
    ) {
        let (constants, operands) = lists;
        let mut results = Sequence::<f32>::new();
        #[unroll]
        for position in 0..comptime!(operations.len()) {
            let operation = comptime!(operations[position]);
            match operation {
                Operation::Load(from) => {
                    results.push(memory.get(memory.operand_at(operands + from * OPERAND), row, column))
                }
                Operation::Constant(at) => results.push(f32::reinterpret(memory.word(constants + at))),
                Operation::Unary(function, a) => {
                    let result = unary(function, *results.index(a));
                    results.push(result);
                }
                Operation::Binary(function, a, b) => {
                    let result = binary(function, *results.index(a), *results.index(b));
                    results.push(result);
                }
                Operation::Store(to, from) => {
                    memory.put(memory.operand_at(operands + to * OPERAND), row, column, *results.index(from))
                }
            }
        }
    }
}

#[cfg(all(test, feature = "cubecl"))]
mod tests {
    use super::*;

    #[test]
    fn a_kernel_that_cannot_be_made_is_an_error() {
        let gpu = Gpu::open(0, None).unwrap();
        let array = gpu.zeroed(4).unwrap();
        gpu.read(array.whole(), &mut [0.0; 4]).unwrap();
        // It stores a result that there is not.
        gpu.elementwise(&[Operation::Store(0, 7)], array.whole(), &[], &[array.whole()]);
        assert!(matches!(gpu.read(array.whole(), &mut [0.0; 4]), Err(crate::Error::Device(_))));
    }
}

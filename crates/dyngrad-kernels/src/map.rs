//! Fused elementwise programs. Each instruction sweeps a tile that stays in the first-level cache,
//! so interpreting costs little and intermediate values never reach memory.

use std::cell::RefCell;
use std::ops::Range;

use crate::buffer::LINE_FLOATS;
use crate::cpu::{Cpu, even_pieces};
use crate::functions::{Binary, Register, Sweep, TILE, Unary, binary, unary};
use crate::rows::{Rows, RowsMut, Write, write_row};
use crate::simd::{Vectors, prefetch, with_isa};

/// Rows are asked for this many tiles before they are needed.
const TILES_AHEAD: usize = 2;

thread_local! {
    static REGISTERS: RefCell<Vec<Register>> = const { RefCell::new(Vec::new()) };
}

/// One step of a [`Program`]. `to`, `from`, `a` and `b` are registers.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Instruction {
    Load { to: usize, input: usize },
    Constant { to: usize, value: f32 },
    Unary { to: usize, function: Unary, a: usize },
    Binary { to: usize, function: Binary, a: usize, b: usize },
    Store { output: usize, from: usize },
}

/// Instructions that are applied to every element.
#[derive(Clone, Debug)]
pub struct Program {
    instructions: Vec<Instruction>,
    registers: usize,
    cycles_per_vector: usize,
}

impl Program {
    /// Sizes the register file for `instructions`.
    pub fn new(instructions: Vec<Instruction>) -> Self {
        let highest = |instruction: &Instruction| match *instruction {
            Instruction::Load { to, .. } | Instruction::Constant { to, .. } => to,
            Instruction::Unary { to, a, .. } => to.max(a),
            Instruction::Binary { to, a, b, .. } => to.max(a).max(b),
            Instruction::Store { from, .. } => from,
        };
        let cycles = |instruction: &Instruction| match instruction {
            Instruction::Unary { function, .. } => function.cycles(),
            Instruction::Binary { function: Binary::Pow, .. } => Unary::Tan.cycles(),
            _ => 2,
        };
        let registers = instructions.iter().map(highest).max().map_or(0, |highest| highest + 1);
        let cycles_per_vector = instructions.iter().map(cycles).sum();
        Self { instructions, registers, cycles_per_vector }
    }

    /// The instructions, in order.
    pub fn instructions(&self) -> &[Instruction] {
        &self.instructions
    }
}

impl Cpu {
    /// Runs `program` over rows of `width` floats.
    ///
    /// An input of width 1 is repeated across its row. Inputs that the program does not load may be
    /// `None`, and a store to an output that is `None` is skipped.
    pub fn map(
        &self,
        program: &Program,
        width: usize,
        inputs: &[Option<Rows<'_>>],
        outputs: &mut [Option<(RowsMut<'_>, Write)>],
    ) {
        let outputs = &*outputs;
        let Some(count) = outputs.iter().flatten().map(|(output, _)| output.rows.count()).next() else {
            return;
        };
        for input in inputs.iter().flatten() {
            assert!(input.count() == count && (input.width() == width || input.width() == 1));
        }
        for (output, _) in outputs.iter().flatten() {
            assert!(output.distinct && output.rows.count() == count && output.rows.width() == width);
        }
        if width == 0 {
            return;
        }
        self.share(count * width.div_ceil(8) * program.cycles_per_vector, |part| {
            REGISTERS.with_borrow_mut(|registers| {
                if registers.len() < program.registers {
                    registers.resize(program.registers, Register([0.0; TILE]));
                }
                let mine = part.of(count);
                let rows_in_tile = (TILE / width).max(1);
                for first in mine.clone().step_by(rows_in_tile) {
                    for columns in even_pieces(0..width, TILE) {
                        let rows = first..mine.end.min(first + rows_in_tile);
                        let tile = Tile { inputs, outputs, rows, columns };
                        with_isa!(self.isa, |isa| tile.run(isa, program, registers));
                    }
                }
            });
        });
    }
}

struct Tile<'a> {
    inputs: &'a [Option<Rows<'a>>],
    outputs: &'a [Option<(RowsMut<'a>, Write)>],
    rows: Range<usize>,
    columns: Range<usize>,
}

impl Tile<'_> {
    /// Asks for a later tile of rows that lie end to end.
    #[inline(always)]
    fn prefetch_after(floats: *const [f32]) {
        for at in (TILES_AHEAD * floats.len()..(TILES_AHEAD + 1) * floats.len()).step_by(LINE_FLOATS) {
            prefetch(floats.cast::<f32>().wrapping_add(at));
        }
    }

    #[inline(always)]
    fn run<I: Vectors>(&self, isa: I, program: &Program, registers: &mut [Register]) {
        let width = self.columns.len();
        let len = self.rows.len() * width;
        for instruction in &program.instructions {
            match *instruction {
                Instruction::Load { to, input } => {
                    let input = self.inputs[input].as_ref().expect("a loaded input is given");
                    if input.width() == 1 && input.stride() == Some(0) {
                        registers[to].0[..len].fill(input.row(0)[0]);
                        continue;
                    }
                    if let Some(from) = input.joined(&self.rows).filter(|from| from.len() == len) {
                        // SAFETY: the floats are those of the rows.
                        write_row(isa, &mut registers[to].0[..len], unsafe { &*from }, Write::Set);
                        Self::prefetch_after(from);
                        continue;
                    }
                    for (to, row) in registers[to].0.chunks_exact_mut(width).zip(self.rows.clone()) {
                        match input.row(row) {
                            &[repeated] => to.fill(repeated),
                            from => write_row(isa, to, &from[self.columns.clone()], Write::Set),
                        }
                        input.prefetch(row + TILES_AHEAD * self.rows.len(), &self.columns);
                    }
                }
                Instruction::Constant { to, value } => registers[to].0[..len].fill(value),
                Instruction::Unary { to, function, a } => {
                    unary(isa, function, Sweep::new(registers, to, a, a, len))
                }
                Instruction::Binary { to, function, a, b } => {
                    binary(isa, function, Sweep::new(registers, to, a, b, len));
                }
                Instruction::Store { output, from } => {
                    let Some((output, write)) = &self.outputs[output] else { continue };
                    if let Some(to) = output.rows.joined(&self.rows).filter(|to| to.len() == len) {
                        // SAFETY: the floats are those of the rows, and threads take different ones.
                        write_row(isa, unsafe { &mut *to }, &registers[from].0[..len], *write);
                        Self::prefetch_after(to);
                        continue;
                    }
                    for (from, row) in registers[from].0.chunks_exact(width).zip(self.rows.clone()) {
                        // SAFETY: the rows are distinct, and threads take different ones.
                        write_row(isa, &mut unsafe { output.row(row) }[self.columns.clone()], from, *write);
                        output.rows.prefetch(row + TILES_AHEAD * self.rows.len(), &self.columns);
                    }
                }
            }
        }
    }
}

//! Fused elementwise programs. Each instruction sweeps a tile that stays in the first-level cache,
//! so interpreting costs little and intermediate values never reach memory.

use std::cell::RefCell;
use std::mem::take;
use std::ops::Range;
use std::slice::{from_raw_parts, from_raw_parts_mut};

use crate::buffer::LINE_FLOATS;
use crate::cpu::Cpu;
use crate::functions::{BLOCK, Binary, Register, Source, Sweep, TILE, Unary, binary, unary};
use crate::narrow::{NARROW, copy_narrow};
use crate::rows::{Rows, RowsMut, Write, spread, write_row};
use crate::simd::{Vectors, prefetch, with_isa};

/// Rows are asked for this many tiles before they are needed.
const TILES_AHEAD: usize = 2;
/// Fewer floats than this do not repay checking that no output is also an input.
const LEAST_LENT: usize = 4 * TILE;

thread_local! {
    static REGISTERS: RefCell<(Vec<Register>, Vec<Source>)> = const { RefCell::new((Vec::new(), Vec::new())) };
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
    /// One for each instruction.
    uses: Vec<Uses>,
    registers: usize,
    cycles_per_vector: usize,
}

/// What becomes of an instruction's result.
#[derive(Clone, Copy, Debug, Default)]
struct Uses {
    /// The [`bit`]s of the outputs that depend on it.
    outputs: u64,
    /// An output that it is stored in.
    stored_in: Option<usize>,
}

/// Outputs past the last bit share that one.
fn bit(output: usize) -> u64 {
    1 << output.min(63)
}

impl Program {
    /// Sizes the register file for `instructions`, which set a register before they read it, and store to each output once.
    pub fn new(instructions: Vec<Instruction>) -> Self {
        let highest = |instruction: &Instruction| match *instruction {
            Instruction::Load { to, .. } | Instruction::Constant { to, .. } => to,
            Instruction::Unary { to, a, .. } => to.max(a),
            Instruction::Binary { to, a, b, .. } => to.max(a).max(b),
            Instruction::Store { from, .. } => from,
        };
        let cycles = |instruction: &Instruction| match instruction {
            Instruction::Unary { function, .. } => function.cycles(),
            Instruction::Binary { function: Binary::Pow | Binary::Atan2 | Binary::LogAddExp, .. } => 30,
            _ => 2,
        };
        let registers = instructions.iter().map(highest).max().map_or(0, |highest| highest + 1);
        let cycles_per_vector = instructions.iter().map(cycles).sum();
        let (mut uses, mut later) =
            (vec![Uses::default(); instructions.len()], vec![Uses::default(); registers]);
        for (instruction, uses) in instructions.iter().zip(&mut uses).rev() {
            let read;
            (*uses, read) = match *instruction {
                Instruction::Load { to, .. } | Instruction::Constant { to, .. } => {
                    (take(&mut later[to]), None)
                }
                Instruction::Unary { to, a, .. } => (take(&mut later[to]), Some([a, a])),
                Instruction::Binary { to, a, b, .. } => (take(&mut later[to]), Some([a, b])),
                Instruction::Store { output, from } => {
                    later[from].stored_in = Some(output);
                    (Uses { outputs: bit(output), stored_in: None }, Some([from, from]))
                }
            };
            read.into_iter().flatten().for_each(|register| later[register].outputs |= uses.outputs);
        }
        assert!(later.iter().all(|uses| uses.outputs == 0), "a register is read before it is set");
        Self { instructions, uses, registers, cycles_per_vector }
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
    /// `None`. A store to an output that is `None` is skipped, with all that only it needs.
    pub fn map(
        &self,
        program: &Program,
        width: usize,
        inputs: &[Option<Rows<'_>>],
        outputs: &mut [Option<(RowsMut<'_>, Write)>],
    ) {
        let outputs = &*outputs;
        let targets = || outputs.iter().flatten().map(|(output, _)| output);
        let Some(count) = targets().map(RowsMut::count).next() else { return };
        for input in inputs.iter().flatten() {
            assert!(input.count() == count && (input.width() == width || input.width() == 1));
        }
        assert!(
            targets().all(|output| output.distinct && output.count() == count && output.width() == width)
        );
        if width == 0 || count == 0 {
            return;
        }
        let is_joined = |rows: &Rows<'_>| rows.stride() == Some(width) && rows.width() == width;
        let is_flat = count > 1
            && targets().all(|output| is_joined(&output.rows))
            && inputs.iter().flatten().all(|input| is_joined(input) || input.as_constant().is_some());
        let is_overwritten =
            |input: &Rows<'_>| targets().any(|output| output.rows.start(0) == input.start(0));
        let operands = Operands {
            inputs,
            outputs,
            width,
            wanted: outputs
                .iter()
                .enumerate()
                .fold(0, |all, (at, to)| all | if to.is_some() { bit(at) } else { 0 }),
            is_flat,
            may_lend: count * width >= LEAST_LENT && !inputs.iter().flatten().any(is_overwritten),
        };
        let cycles = count * width.div_ceil(8) * program.cycles_per_vector;
        let (count, width) = if is_flat { (1, count * width) } else { (count, width) };
        let (rows_in_tile, tiles_in_row) = ((TILE / width).max(1), width.div_ceil(TILE));
        self.share(cycles, |part| {
            REGISTERS.with_borrow_mut(|(registers, places)| {
                if registers.len() < program.registers {
                    registers.resize(program.registers, Register::ZERO);
                    places.resize(program.registers, Source::at(std::ptr::null()));
                }
                let mine = part.of(count.div_ceil(rows_in_tile) * tiles_in_row);
                let (mut row, mut column) = match mine.start {
                    0 => (0, 0),
                    tile => (tile / tiles_in_row * rows_in_tile, tile % tiles_in_row * TILE),
                };
                with_isa!(self.isa, |isa| for _ in mine {
                    let (rows, columns) =
                        (row..count.min(row + rows_in_tile), column..width.min(column + TILE));
                    (row, column) = if columns.end == width { (rows.end, 0) } else { (row, columns.end) };
                    Tile { operands: &operands, rows, columns }.run(isa, program, registers, places);
                });
            });
        });
    }
}

struct Operands<'a> {
    inputs: &'a [Option<Rows<'a>>],
    outputs: &'a [Option<(RowsMut<'a>, Write)>],
    width: usize,
    /// The [`bit`]s of the outputs that are given.
    wanted: u64,
    /// Whether the rows of every operand lie end to end, and so count as one.
    is_flat: bool,
    /// Whether instructions may work on an operand where it lies, in place of a register.
    may_lend: bool,
}

struct Tile<'a> {
    operands: &'a Operands<'a>,
    rows: Range<usize>,
    columns: Range<usize>,
}

impl Tile<'_> {
    #[inline(always)]
    fn len(&self) -> usize {
        self.rows.len() * self.columns.len()
    }

    /// Where the tile starts in `operand`, if its floats lie end to end. A later tile is then asked for.
    #[inline(always)]
    fn start_in(&self, operand: &Rows<'_>) -> Option<*mut f32> {
        if operand.width() != self.operands.width {
            return None;
        }
        let start = operand.joined(&self.rows)?.cast::<f32>().wrapping_add(self.columns.start);
        if self.operands.is_flat || self.rows.len() > 1 || operand.stride() == Some(operand.width()) {
            for at in (TILES_AHEAD * self.len()..(TILES_AHEAD + 1) * self.len()).step_by(LINE_FLOATS) {
                prefetch(start.wrapping_add(at));
            }
        } else {
            operand.prefetch(self.rows.start + TILES_AHEAD, &self.columns);
        }
        Some(start)
    }

    /// Returns where the values are: in `register`, unless they can be `lent`.
    #[inline(always)]
    fn load<I: Vectors>(&self, isa: I, input: &Rows<'_>, register: &mut Register, lent: bool) -> Source {
        let (width, len) = (self.columns.len(), self.len());
        if let Some(value) = input.as_constant() {
            return register.repeat(value);
        }
        if let Some(start) = self.start_in(input) {
            if lent {
                return Source::at(start);
            }
            // SAFETY: the floats are those of the tile.
            write_row(isa, &mut register.values[..len], unsafe { from_raw_parts(start, len) }, Write::Set);
        } else if self.operands.width < NARROW {
            let to = RowsMut::new(&mut register.values[..len], self.rows.len(), width);
            // SAFETY: the register is borrowed exclusively.
            unsafe { copy_narrow(input.slice(self.rows.clone()), to.rows, Write::Set) };
        } else {
            let is_scattered = input.stride() != Some(0) && input.width() > 1;
            for (to, row) in register.values.chunks_exact_mut(width).zip(self.rows.clone()) {
                match input.row(row) {
                    &[repeated] if width >= I::LANES => spread(isa, to, repeated, Write::Set),
                    &[repeated] => to.fill(repeated),
                    from => write_row(isa, to, &from[self.columns.clone()], Write::Set),
                }
                if is_scattered {
                    input.prefetch(row + TILES_AHEAD * self.rows.len(), &self.columns);
                }
            }
        }
        Source::at(register.values.as_ptr())
    }

    #[inline(always)]
    fn store<I: Vectors>(&self, isa: I, from: &[f32], output: &RowsMut<'_>, write: Write) {
        // SAFETY: the floats are those of the tile, the rows are distinct, and threads take different tiles.
        unsafe {
            if let Some(start) = self.start_in(&output.rows) {
                write_row(isa, from_raw_parts_mut(start, from.len()), from, write);
            } else if self.operands.width < NARROW {
                let from = Rows::new(from, self.rows.len(), self.columns.len());
                copy_narrow(from, output.rows.slice(self.rows.clone()), write);
            } else {
                for (from, row) in from.chunks_exact(self.columns.len()).zip(self.rows.clone()) {
                    write_row(isa, &mut output.row(row)[self.columns.clone()], from, write);
                    output.rows.prefetch(row + TILES_AHEAD * self.rows.len(), &self.columns);
                }
            }
        }
    }

    /// `places` says where each register's values are: in it, or in an operand.
    #[inline(always)]
    fn run<I: Vectors>(&self, isa: I, program: &Program, registers: &mut [Register], places: &mut [Source]) {
        let (Operands { inputs, outputs, wanted, may_lend, .. }, len) = (self.operands, self.len());
        let lends = *may_lend && len.is_multiple_of(BLOCK);
        for (instruction, uses) in program.instructions.iter().zip(&program.uses) {
            let (to, from) = match *instruction {
                _ if uses.outputs & wanted == 0 => continue,
                Instruction::Load { to, input } => {
                    let input = inputs[input].as_ref().expect("a loaded input is given");
                    places[to] = self.load(isa, input, &mut registers[to], lends);
                    continue;
                }
                Instruction::Constant { to, value } => {
                    places[to] = registers[to].repeat(value);
                    continue;
                }
                Instruction::Store { output, from } => {
                    let Some((output, write)) = &outputs[output] else { continue };
                    if places[from].is_constant() {
                        // SAFETY: a constant's place has a block.
                        registers[from].values[..len].fill(unsafe { *places[from].start });
                        places[from] = Source::at(registers[from].values.as_ptr());
                    }
                    let is_there = |start: *mut [f32]| {
                        start.cast::<f32>().wrapping_add(self.columns.start).cast_const()
                            == places[from].start
                    };
                    if !(lends && output.rows.joined(&self.rows).is_some_and(is_there)) {
                        // SAFETY: a place has the floats of a tile, and it is not this output's.
                        self.store(isa, unsafe { from_raw_parts(places[from].start, len) }, output, *write);
                    }
                    continue;
                }
                Instruction::Unary { to, a, .. } => (to, [places[a]; 2]),
                Instruction::Binary { to, a, b, .. } => (to, [places[a], places[b]]),
            };
            let (place, from, len) = if from[0].is_constant() && from[1].is_constant() {
                let place;
                (place, places[to]) = registers[to].constant_place();
                // The block may be written as it is read, so no part of it is read twice.
                (place, from.map(|constant| Source::at(constant.start)), len.min(BLOCK))
            } else {
                let output = uses.stored_in.filter(|_| lends).and_then(|output| outputs[output].as_ref());
                let place = match output {
                    Some((output, Write::Set)) => self.start_in(&output.rows),
                    _ => None,
                };
                let place = place.unwrap_or(registers[to].values.as_mut_ptr());
                places[to] = Source::at(place);
                (place, from, len)
            };
            // SAFETY: `Program::new` saw that both registers are set. Registers are whole blocks, and so are the
            // tiles that are lent. Threads take different tiles.
            let sweep = unsafe { Sweep::new(place, from, len) };
            match *instruction {
                Instruction::Unary { function, .. } => unary(isa, function, sweep),
                Instruction::Binary { function, .. } => binary(isa, function, sweep),
                _ => {}
            }
        }
    }
}

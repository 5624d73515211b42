//! Fused elementwise programs. Each instruction sweeps a tile that stays in the first-level cache,
//! so interpreting costs little and intermediate values never reach memory.

use std::cell::RefCell;
use std::ops::Range;

use rten_simd::SimdUnaryOp;
use rten_simd::ops::{BitOps, FloatOps, MaskOps, NumOps};
use rten_vecmath::{Exp, Ln};

use crate::activations::{Group, INTERLEAVED, sigmoid, tanh};
use crate::cpu::{Cpu, even_pieces};
use crate::rows::{Rows, RowsMut, Write, write_row};
use crate::simd::{Vectors, with_isa};

/// Floats in a register.
const TILE: usize = 384;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Register([f32; TILE]);

thread_local! {
    static REGISTERS: RefCell<Vec<Register>> = const { RefCell::new(Vec::new()) };
}

/// A function of one float.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Unary {
    Neg,
    Abs,
    Sqrt,
    Exp,
    Ln,
    Tanh,
    Sigmoid,
    Relu,
}

/// A function of two floats, `a` and `b`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    /// `a + b`
    Add,
    /// `a - b`
    Sub,
    /// `a * b`
    Mul,
    /// `a / b`
    Div,
    /// The larger, or NaN if either is.
    Max,
    /// The smaller, or NaN if either is.
    Min,
    /// 1 if `a > b`, else 0.
    Greater,
    /// The chain rule for gradient `a` and slope `b`: `a * b`, but zero if either is, even beside an infinity.
    Chain,
    /// `Chain(a, 1 - b²)`
    ChainTanh,
    /// `Chain(a, b (1 - b))`
    ChainSigmoid,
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
            Instruction::Unary {
                function: Unary::Exp | Unary::Ln | Unary::Tanh | Unary::Sigmoid, ..
            } => 12,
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
    #[inline(always)]
    fn run<I: Vectors>(&self, isa: I, program: &Program, registers: &mut [Register]) {
        let width = self.columns.len();
        let len = self.rows.len() * width;
        for instruction in &program.instructions {
            match *instruction {
                Instruction::Load { to, input } => {
                    let input = self.inputs[input].as_ref().expect("a loaded input is given");
                    for (to, row) in registers[to].0.chunks_exact_mut(width).zip(self.rows.clone()) {
                        match input.row(row) {
                            &[repeated] => to.fill(repeated),
                            from => write_row(isa, to, &from[self.columns.clone()], Write::Set),
                        }
                        input.prefetch(isa, row + self.rows.len(), &self.columns);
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
                    for (from, row) in registers[from].0.chunks_exact(width).zip(self.rows.clone()) {
                        // SAFETY: the rows are distinct, and threads take different ones.
                        write_row(isa, &mut unsafe { output.row(row) }[self.columns.clone()], from, *write);
                        output.rows.prefetch(isa, row + self.rows.len(), &self.columns);
                    }
                }
            }
        }
    }
}

/// The registers of one instruction, which may be the same one.
struct Sweep<'a> {
    registers: &'a mut [Register],
    indices: [usize; 3],
    len: usize,
}

impl<'a> Sweep<'a> {
    #[inline(always)]
    fn new(registers: &'a mut [Register], to: usize, a: usize, b: usize, len: usize) -> Self {
        assert!(to.max(a).max(b) < registers.len() && len <= TILE);
        Self { registers, indices: [to, a, b], len }
    }

    #[inline(always)]
    fn apply<I: Vectors>(self, isa: I, function: impl Fn(I::F32, I::F32) -> I::F32) {
        let ops = isa.f32();
        let first = self.registers.as_mut_ptr();
        let [to, a, b] = self.indices.map(|index| first.wrapping_add(index).cast::<f32>());
        for vector in 0..self.len.div_ceil(I::LANES) {
            let at = vector * I::LANES;
            // SAFETY: `new` checked the registers and the length, and a register is whole vectors.
            unsafe { ops.store_ptr(function(ops.load_ptr(a.add(at)), ops.load_ptr(b.add(at))), to.add(at)) };
        }
    }

    #[inline(always)]
    fn apply_to_groups<I: Vectors>(self, isa: I, function: impl Fn(Group<I>) -> Group<I>) {
        let (ops, [to, a, _]) = (isa.f32(), self.indices);
        for group in 0..self.len.div_ceil(INTERLEAVED * I::LANES) {
            let first = group * INTERLEAVED * I::LANES;
            let results = function(ops.load_many(&self.registers[a].0[first..]));
            for (index, result) in results.into_iter().enumerate() {
                ops.store(result, &mut self.registers[to].0[first + index * I::LANES..]);
            }
        }
    }
}

macro_rules! sweep {
    ($sweep:ident, $isa:ident, |$a:pat_param, $b:pat_param| $body:expr) => {
        $sweep.apply(
            $isa,
            #[inline(always)]
            |$a, $b| $body,
        )
    };
}

#[inline(always)]
fn unary<I: Vectors>(isa: I, function: Unary, sweep: Sweep<'_>) {
    let ops = isa.f32();
    let zero = ops.zero();
    match function {
        Unary::Neg => sweep!(sweep, isa, |a, _| ops.neg(a)),
        Unary::Abs => sweep!(sweep, isa, |a, _| ops.abs(a)),
        Unary::Exp => sweep!(sweep, isa, |a, _| Exp::apply(isa, a)),
        Unary::Ln => sweep!(sweep, isa, |a, _| Ln::apply(isa, a)),
        Unary::Tanh => sweep.apply_to_groups(
            isa,
            #[inline(always)]
            |a| tanh(isa, a),
        ),
        Unary::Sigmoid => sweep.apply_to_groups(
            isa,
            #[inline(always)]
            |a| sigmoid(isa, a),
        ),
        Unary::Relu => sweep!(sweep, isa, |a, _| ops.select(zero, a, ops.le(a, zero))),
        Unary::Sqrt => {
            // The SIMD layer has no square root, but the compiler vectorises this.
            let [to, a, _] = sweep.indices;
            sweep.registers[to] = sweep.registers[a];
            sweep.registers[to].0[..sweep.len].iter_mut().for_each(|value| *value = value.sqrt());
        }
    }
}

#[inline(always)]
fn binary<I: Vectors>(isa: I, function: Binary, sweep: Sweep<'_>) {
    let ops = isa.f32();
    let (zero, one) = (ops.zero(), ops.one());
    match function {
        Binary::Add => sweep!(sweep, isa, |a, b| ops.add(a, b)),
        Binary::Sub => sweep!(sweep, isa, |a, b| ops.sub(a, b)),
        Binary::Mul => sweep!(sweep, isa, |a, b| ops.mul(a, b)),
        Binary::Div => sweep!(sweep, isa, |a, b| ops.div(a, b)),
        Binary::Max => sweep!(sweep, isa, |a, b| unless_nan(isa, ops.max(a, b), a, b)),
        Binary::Min => sweep!(sweep, isa, |a, b| unless_nan(isa, ops.min(a, b), a, b)),
        Binary::Greater => sweep!(sweep, isa, |a, b| ops.select(one, zero, ops.gt(a, b))),
        Binary::Chain => sweep!(sweep, isa, |a, b| chain(isa, a, b)),
        Binary::ChainTanh => sweep!(sweep, isa, |a, b| chain(isa, a, ops.mul_sub_from(b, b, one))),
        Binary::ChainSigmoid => sweep!(sweep, isa, |a, b| chain(isa, a, ops.mul(b, ops.sub(one, b)))),
    }
}

#[inline(always)]
fn chain<I: Vectors>(isa: I, gradient: I::F32, slope: I::F32) -> I::F32 {
    let ops = isa.f32();
    let product = ops.select(ops.zero(), ops.mul(gradient, slope), ops.eq(slope, ops.zero()));
    ops.select(ops.zero(), product, ops.eq(gradient, ops.zero()))
}

#[inline(always)]
fn unless_nan<I: Vectors>(isa: I, result: I::F32, a: I::F32, b: I::F32) -> I::F32 {
    let ops = isa.f32();
    ops.select(result, ops.splat(f32::NAN), isa.m32().and(ops.eq(a, a), ops.eq(b, b)))
}

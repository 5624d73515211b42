//! Sums of pairs of rows, queued so that their memory arrives together and is combined in registers.

use rten_simd::ops::{BitOps, FloatOps, NumOps};

use super::pairing::{Pairing, Run};
use crate::rows::Write;
use crate::simd::Vectors;

pub(super) const CAPACITY: usize = 32;
/// Shorter runs are not worth a masked vector.
const SHORTEST_VECTOR: usize = 3;

/// A function of elements `a` and `b`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    /// `a`
    First,
    /// `a + b`
    Add,
    /// `a - b`
    Sub,
    /// `a * b`
    Mul,
    /// `a / b`
    Div,
    /// `a * b`, but zero if `a` is: a gradient of zero hides an infinity.
    ChainMul,
    /// `a / b`, but zero if `a` is.
    ChainDiv,
}

impl Operator {
    /// `total + function(a, b)`
    #[inline(always)]
    fn add_vectors<I: Vectors>(self, isa: I, total: I::F32, a: I::F32, b: I::F32) -> I::F32 {
        let ops = isa.f32();
        match self {
            Self::First => ops.add(total, a),
            Self::Add => ops.add(total, ops.add(a, b)),
            Self::Sub => ops.add(total, ops.sub(a, b)),
            Self::Mul => ops.mul_add(a, b, total),
            Self::Div => ops.add(total, ops.div(a, b)),
            Self::ChainMul => ops.mul_add(a, ops.select(a, b, ops.eq(a, ops.zero())), total),
            Self::ChainDiv => ops.add(total, ops.select(a, ops.div(a, b), ops.eq(a, ops.zero()))),
        }
    }

    #[inline(always)]
    fn apply(self, a: f32, b: f32) -> f32 {
        match self {
            Self::First => a,
            Self::Add => a + b,
            Self::Sub => a - b,
            Self::ChainMul | Self::ChainDiv if a == 0.0 => 0.0,
            Self::Mul | Self::ChainMul => a * b,
            Self::Div | Self::ChainDiv => a / b,
        }
    }
}

pub(super) type Pair = [*const f32; 2];

/// Takes the pairs since the sum before, up to `end`.
#[derive(Clone, Copy)]
struct Sum {
    to: *mut f32,
    write: Write,
    end: usize,
}

pub(super) struct Queue<'a> {
    operator: Operator,
    pairing: &'a Pairing,
    pairs: [Pair; CAPACITY],
    sums: [Sum; CAPACITY],
    pair_count: usize,
    sum_count: usize,
}

impl<'a> Queue<'a> {
    pub(super) fn new(operator: Operator, pairing: &'a Pairing) -> Self {
        let sums = [Sum { to: std::ptr::null_mut(), write: Write::Set, end: 0 }; CAPACITY];
        Self {
            operator,
            pairing,
            pairs: [[std::ptr::null(); 2]; CAPACITY],
            sums,
            pair_count: 0,
            sum_count: 0,
        }
    }

    /// Queues `count` pairs to be combined, summed and written to `to`. How the sum is split depends only
    /// on `count`, and so its bits do too.
    ///
    /// # Safety
    /// Until the next flush, the rows must be valid for the pairing's widths, and `to` must be this queue's alone.
    #[inline(always)]
    pub(super) unsafe fn push<I: Vectors>(
        &mut self,
        isa: I,
        to: *mut f32,
        mut write: Write,
        count: usize,
        mut pair: impl FnMut(usize) -> Pair,
    ) {
        let mut done = 0;
        loop {
            let len = (count - done).min(CAPACITY);
            if self.pair_count + len > CAPACITY || self.sum_count == CAPACITY {
                self.flush(isa);
            }
            for (slot, index) in self.pairs[self.pair_count..][..len].iter_mut().zip(done..) {
                *slot = pair(index);
            }
            (self.pair_count, done) = (self.pair_count + len, done + len);
            self.sums[self.sum_count] = Sum { to, write, end: self.pair_count };
            (self.sum_count, write) = (self.sum_count + 1, Write::Add);
            if done == count {
                return;
            }
        }
    }

    #[inline(always)]
    pub(super) fn flush<I: Vectors>(&mut self, isa: I) {
        macro_rules! operators {
            ($($name:ident)*) => {
                match self.operator {
                    $(Operator::$name => isa.enter(#[inline(always)] || self.run(isa, Operator::$name)),)*
                }
            };
        }
        operators!(First Add Sub Mul Div ChainMul ChainDiv);
        (self.pair_count, self.sum_count) = (0, 0);
    }

    #[inline(always)]
    fn run<I: Vectors>(&self, isa: I, operator: Operator) {
        let (Pairing { runs, len, advances, .. }, mut start) = (self.pairing, 0);
        let tail = isa.f32().first_n_mask(len % I::LANES);
        for sum in &self.sums[..self.sum_count] {
            let pairs = &self.pairs[std::mem::replace(&mut start, sum.end)..sum.end];
            for &Run { starts, is_first } in runs {
                let (to, adds) = (sum.to.wrapping_add(starts[0]), sum.write == Write::Add || !is_first);
                let work = Work { operator, pairs, starts, advances: *advances, to, adds };
                // SAFETY: `push`'s contract, and a run lies within the pairing's widths.
                unsafe {
                    match advances[0] {
                        _ if *len < SHORTEST_VECTOR => work.scalars(*len),
                        true => work.across(isa, *len, tail),
                        false => work.along(isa, *len, tail),
                    }
                }
            }
        }
    }
}

/// One run of one sum. Its methods need every row to be valid for the columns that they are given.
struct Work<'a> {
    operator: Operator,
    pairs: &'a [Pair],
    starts: [usize; 3],
    advances: [bool; 3],
    to: *mut f32,
    adds: bool,
}

impl Work<'_> {
    #[inline(always)]
    unsafe fn scalars(&self, len: usize) {
        // SAFETY: the caller's contract.
        unsafe {
            if !self.adds && !self.advances[0] {
                *self.to = 0.0;
            }
            for column in 0..len {
                let at = |row: usize| usize::from(self.advances[row]) * column;
                let mut total = 0.0;
                for [a, b] in self.pairs {
                    let a = *a.add(self.starts[1] + at(1));
                    let b = if self.operator == Operator::First { a } else { *b.add(self.starts[2] + at(2)) };
                    total += self.operator.apply(a, b);
                }
                let to = self.to.add(at(0));
                *to = if self.adds || !self.advances[0] { *to + total } else { total };
            }
        }
    }

    /// Each column of the run has a sum of its own.
    #[inline(always)]
    unsafe fn across<I: Vectors>(&self, isa: I, len: usize, tail: I::M32) {
        let mut column = 0;
        macro_rules! blocks {
            ($($vectors:literal)*) => {$(
                while column + $vectors * I::LANES <= len {
                    self.store(isa, column, None, self.totals::<I, $vectors>(isa, column, None));
                    column += $vectors * I::LANES;
                }
            )*};
        }
        // SAFETY: the caller's contract, and the mask covers what is left.
        unsafe {
            blocks!(4 2 1);
            if column < len {
                self.store(isa, column, Some(tail), self.totals::<I, 1>(isa, column, Some(tail)));
            }
        }
    }

    /// The whole run has one sum.
    #[inline(always)]
    unsafe fn along<I: Vectors>(&self, isa: I, len: usize, tail: I::M32) {
        let (ops, whole) = (isa.f32(), len / I::LANES * I::LANES);
        let mut total = ops.zero();
        // SAFETY: the caller's contract, and the mask covers what is left.
        unsafe {
            for column in (0..whole).step_by(I::LANES) {
                total = ops.add(total, self.totals::<I, 1>(isa, column, None)[0]);
            }
            if whole < len {
                let [rest] = self.totals::<I, 1>(isa, whole, Some(tail));
                total = ops.add(total, ops.select(rest, ops.zero(), tail));
            }
            *self.to = if self.adds { *self.to + ops.sum(total) } else { ops.sum(total) };
        }
    }

    #[inline(always)]
    unsafe fn totals<I: Vectors, const N: usize>(
        &self,
        isa: I,
        column: usize,
        mask: Option<I::M32>,
    ) -> [I::F32; N] {
        let mut totals = [isa.f32().zero(); N];
        for pair in self.pairs {
            // SAFETY: the caller's contract.
            let a = unsafe { self.operand::<I, N>(isa, pair, 0, column, mask) };
            let b = match self.operator {
                Operator::First => a,
                // SAFETY: the same.
                _ => unsafe { self.operand(isa, pair, 1, column, mask) },
            };
            for vector in 0..N {
                totals[vector] = self.operator.add_vectors(isa, totals[vector], a[vector], b[vector]);
            }
        }
        totals
    }

    #[inline(always)]
    unsafe fn operand<I: Vectors, const N: usize>(
        &self,
        isa: I,
        pair: &Pair,
        which: usize,
        column: usize,
        mask: Option<I::M32>,
    ) -> [I::F32; N] {
        // SAFETY: the caller's contract.
        unsafe {
            let start = pair[which].add(self.starts[1 + which]);
            if !self.advances[1 + which] {
                return [isa.f32().splat(*start); N];
            }
            let mut vectors = [isa.f32().zero(); N];
            for (index, vector) in vectors.iter_mut().enumerate() {
                *vector = load(isa, start.add(column + index * I::LANES), mask);
            }
            vectors
        }
    }

    #[inline(always)]
    unsafe fn store<I: Vectors, const N: usize>(
        &self,
        isa: I,
        column: usize,
        mask: Option<I::M32>,
        totals: [I::F32; N],
    ) {
        let ops = isa.f32();
        for (index, total) in totals.into_iter().enumerate() {
            // SAFETY: the caller's contract.
            unsafe {
                let to = self.to.add(column + index * I::LANES);
                let total = if self.adds { ops.add(total, load(isa, to, mask)) } else { total };
                match mask {
                    Some(mask) => ops.store_ptr_mask(total, to, mask),
                    None => ops.store_ptr(total, to),
                }
            }
        }
    }
}

#[inline(always)]
unsafe fn load<I: Vectors>(isa: I, from: *const f32, mask: Option<I::M32>) -> I::F32 {
    // SAFETY: the caller's contract.
    unsafe {
        match mask {
            Some(mask) => isa.f32().load_ptr_mask(from, mask),
            None => isa.f32().load_ptr(from),
        }
    }
}

//! Combines the listed rows of two operands in registers: to one result for each pair, or to sums of pairs.

use std::ops::Range;

use rten_simd::isa::GenericIsa;
use rten_simd::ops::{BitOps, NumOps};

use super::Operator;
use super::edges::AHEAD;
use super::pairing::{Pairing, Run};
use crate::buffer::LINE_FLOATS;
use crate::rows::Write;
use crate::simd::{Vectors, enter, prefetch};

/// Shorter runs are not worth a masked vector.
const SHORTEST_VECTOR: usize = 4;

/// Where the results go.
#[derive(Clone, Copy)]
pub(super) enum Results<'a> {
    /// Each of so many pairs has a row, which is listed like the operands'.
    Each(&'a [*mut f32], usize),
    /// Each row gets the sum of some pairs.
    Sums(&'a [(*mut f32, Range<usize>)]),
}

/// Writes `operator` of the `operands` to the `results`.
///
/// # Safety
/// The rows of every pair that is used must be valid for the pairing's widths, and those of the results must
/// be the caller's alone. Each list must go on for [`AHEAD`] entries after them.
#[inline(always)]
pub(super) unsafe fn combine<I: Vectors>(
    isa: I,
    function: (Operator, &Pairing),
    operands: [&[*mut f32]; 2],
    results: Results<'_>,
    write: Write,
) {
    // A masked vector waits for all the cache lines under it, and a short run's row is not on all of them.
    // SAFETY: the caller's contract.
    unsafe {
        match function.1.len < I::LANES {
            true => dispatch(GenericIsa::new(), function, operands, results, write),
            false => dispatch(isa, function, operands, results, write),
        }
    }
}

#[inline(always)]
unsafe fn dispatch<I: Vectors>(
    isa: I,
    (operator, pairing): (Operator, &Pairing),
    operands: [&[*mut f32]; 2],
    results: Results<'_>,
    write: Write,
) {
    macro_rules! operators {
        ($($name:ident)*) => {
            match operator {
                $(Operator::$name => enter!(isa, {
                    // SAFETY: the caller's contract.
                    unsafe { sweep(isa, Operator::$name, pairing, operands, results, write) }
                }),)*
            }
        };
    }
    operators!(First Add Sub Mul Div ChainMul ChainDiv);
}

#[inline(always)]
unsafe fn sweep<I: Vectors>(
    isa: I,
    operator: Operator,
    pairing: &Pairing,
    operands: [&[*mut f32]; 2],
    results: Results<'_>,
    write: Write,
) {
    const WHOLE_ROW: &[Run] = &[Run { starts: [0; 3], is_first: true }];
    let (len, advances) = (pairing.len, pairing.advances);
    // Finding out what to do with a row of one element or vector takes longer than doing it, unless that is known here.
    // SAFETY: the caller's contract, and these are the pairing's runs.
    unsafe {
        match pairing.runs.len() {
            1 if len == 1 => sweep_runs(isa, operator, (WHOLE_ROW, 1, [true; 3]), operands, results, write),
            1 if len == I::LANES => {
                sweep_runs(isa, operator, (WHOLE_ROW, I::LANES, advances), operands, results, write)
            }
            _ => sweep_runs(isa, operator, (&pairing.runs, len, advances), operands, results, write),
        }
    }
}

#[inline(always)]
unsafe fn sweep_runs<I: Vectors>(
    isa: I,
    operator: Operator,
    (runs, len, advances): (&[Run], usize, [bool; 3]),
    operands: [&[*mut f32]; 2],
    results: Results<'_>,
    write: Write,
) {
    let tail = isa.f32().first_n_mask(len % I::LANES);
    let work = |&Run { starts, is_first }: &Run| {
        let adds = write == Write::Add || !is_first;
        Work { isa, operator, operands: operands.map(<[_]>::as_ptr), starts, advances, len, tail, adds }
    };
    // SAFETY: the caller's contract, and a run lies within the pairing's widths.
    unsafe {
        match results {
            Results::Sums(sums) => {
                for (to, pairs) in sums {
                    for run in runs {
                        work(run).run(*to, pairs.clone());
                    }
                }
            }
            Results::Each(rows, count) => {
                for (pair, (&to, &ahead)) in rows[..count].iter().zip(&rows[AHEAD..]).enumerate() {
                    prefetch(ahead);
                    for run in runs {
                        work(run).run(to, pair..pair + 1);
                    }
                }
            }
        }
    }
}

/// One run of the pairing. Its methods have the contract of [`combine`].
struct Work<I: Vectors> {
    isa: I,
    operator: Operator,
    operands: [*const *mut f32; 2],
    starts: [usize; 3],
    advances: [bool; 3],
    len: usize,
    /// The lanes after the run's last whole vector.
    tail: I::M32,
    adds: bool,
}

impl<I: Vectors> Work<I> {
    #[inline(always)]
    unsafe fn run(&self, row: *mut f32, pairs: Range<usize>) {
        let to = row.wrapping_add(self.starts[0]);
        // SAFETY: the caller's contract.
        unsafe {
            match self.advances[0] {
                _ if self.len < SHORTEST_VECTOR => self.scalars(to, pairs),
                true => self.across(to, pairs),
                false => self.along(to, pairs),
            }
        }
    }

    #[inline(always)]
    unsafe fn scalars(&self, to: *mut f32, pairs: Range<usize>) {
        // SAFETY: the caller's contract.
        unsafe {
            if self.len == 0 && !self.adds && !self.advances[0] {
                *to = 0.0;
            }
            for column in 0..self.len {
                let mut total = 0.0;
                for pair in pairs.clone() {
                    let a = *self.element(0, pair, column, 1);
                    let b =
                        if self.operator == Operator::First { a } else { *self.element(1, pair, column, 1) };
                    total += self.operator.apply(a, b);
                }
                let (to, is_new) = if self.advances[0] { (to.add(column), true) } else { (to, column == 0) };
                *to = if is_new && !self.adds { total } else { *to + total };
            }
        }
    }

    /// Each column of the run has a sum of its own.
    #[inline(always)]
    unsafe fn across(&self, to: *mut f32, pairs: Range<usize>) {
        let mut column = 0;
        macro_rules! blocks {
            ($($vectors:literal)*) => {$(
                while column + $vectors * I::LANES <= self.len {
                    self.put(to.add(column), None, self.totals::<$vectors>(pairs.clone(), column, None));
                    column += $vectors * I::LANES;
                }
            )*};
        }
        // SAFETY: the caller's contract, and the mask covers what is left.
        unsafe {
            // Each block walks the pairs again, so narrow vectors go in longer ones.
            if I::LANES < LINE_FLOATS {
                blocks!(8);
            }
            blocks!(4 2 1);
            if column < self.len {
                self.put(to.add(column), Some(self.tail), self.totals::<1>(pairs, column, Some(self.tail)));
            }
        }
    }

    /// The whole run has one sum.
    #[inline(always)]
    unsafe fn along(&self, to: *mut f32, pairs: Range<usize>) {
        let (ops, mut column) = (self.isa.f32(), 0);
        let mut total = ops.zero();
        // SAFETY: the caller's contract, and the mask covers what is left.
        unsafe {
            while column + I::LANES <= self.len {
                total = ops.add(total, self.totals::<1>(pairs.clone(), column, None)[0]);
                column += I::LANES;
            }
            if column < self.len {
                let [rest] = self.totals::<1>(pairs, column, Some(self.tail));
                total = ops.add(total, ops.select(rest, ops.zero(), self.tail));
            }
            *to = if self.adds { *to + ops.sum(total) } else { ops.sum(total) };
        }
    }

    #[inline(always)]
    unsafe fn totals<const N: usize>(
        &self,
        pairs: Range<usize>,
        column: usize,
        mask: Option<I::M32>,
    ) -> [I::F32; N] {
        let mut totals = [self.isa.f32().zero(); N];
        for pair in pairs {
            // SAFETY: the caller's contract.
            let a = unsafe { self.vectors::<N>(0, pair, column, mask) };
            let b = match self.operator {
                Operator::First => a,
                // SAFETY: the same.
                _ => unsafe { self.vectors(1, pair, column, mask) },
            };
            for vector in 0..N {
                totals[vector] = self.operator.add_vectors(self.isa, totals[vector], a[vector], b[vector]);
            }
        }
        totals
    }

    #[inline(always)]
    unsafe fn vectors<const N: usize>(
        &self,
        operand: usize,
        pair: usize,
        column: usize,
        mask: Option<I::M32>,
    ) -> [I::F32; N] {
        // SAFETY: the caller's contract.
        unsafe {
            if !self.advances[1 + operand] {
                return [self.isa.f32().splat(*self.element(operand, pair, 0, 1)); N];
            }
            let (start, mut vectors) =
                (self.element(operand, pair, column, N * I::LANES), [self.isa.f32().zero(); N]);
            for (index, vector) in vectors.iter_mut().enumerate() {
                *vector = load(self.isa, start.add(index * I::LANES), mask);
            }
            vectors
        }
    }

    /// Where a column of a pair's run is. Asks for `len` floats from the same place of a later pair.
    #[inline(always)]
    unsafe fn element(&self, operand: usize, pair: usize, column: usize, len: usize) -> *const f32 {
        let offset = self.starts[1 + operand] + if self.advances[1 + operand] { column } else { 0 };
        // SAFETY: the caller's contract.
        let [row, ahead] =
            unsafe { [*self.operands[operand].add(pair), *self.operands[operand].add(pair + AHEAD)] };
        for line in 0..len.div_ceil(LINE_FLOATS) {
            prefetch(ahead.wrapping_add(offset + line * LINE_FLOATS));
        }
        row.wrapping_add(offset)
    }

    #[inline(always)]
    unsafe fn put<const N: usize>(&self, to: *mut f32, mask: Option<I::M32>, totals: [I::F32; N]) {
        for (index, total) in totals.into_iter().enumerate() {
            // SAFETY: the caller's contract.
            unsafe { store(self.isa, total, to.add(index * I::LANES), mask, self.adds) };
        }
    }
}

/// # Safety
/// The lanes in `mask`, or all without one, must be readable.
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

/// # Safety
/// The lanes in `mask`, or all without one, must be the caller's alone.
#[inline(always)]
unsafe fn store<I: Vectors>(isa: I, vector: I::F32, to: *mut f32, mask: Option<I::M32>, adds: bool) {
    // SAFETY: the caller's contract.
    unsafe {
        let vector = if adds { isa.f32().add(vector, load(isa, to, mask)) } else { vector };
        match mask {
            Some(mask) => isa.f32().store_ptr_mask(vector, to, mask),
            None => isa.f32().store_ptr(vector, to),
        }
    }
}

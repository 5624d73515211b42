//! Combines the listed rows of two operands in registers: to one result for each pair, or to sums of pairs.

use std::ops::Range;

#[cfg(target_arch = "x86_64")]
use rten_simd::isa::Avx2Isa;
use rten_simd::isa::GenericIsa;
use rten_simd::ops::{BitOps, NumOps};

use super::Operator;
use super::edges::AHEAD;
use super::pairing::{Pairing, Run};
use crate::buffer::LINE_FLOATS;
use crate::rows::{FETCHED_WIDTH, Write};
use crate::simd::{Vectors, enter, prefetch};

/// Shorter runs are not worth a masked vector.
const SHORTEST_VECTOR: usize = 4;
/// Short runs, such as the heads of attention, are taken so many at a time.
const TOGETHER: usize = 4;
const RESULTS_AHEAD: usize = 8;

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
        #[cfg(target_arch = "x86_64")]
        if (Avx2Isa::LANES..I::LANES).contains(&function.1.len)
            && let Some(narrower) = Avx2Isa::new()
        {
            return dispatch(narrower, function, operands, results, write);
        }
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
    let work = Work {
        isa,
        operator,
        operands: operands.map(<[_]>::as_ptr),
        advances,
        len,
        tail: isa.f32().first_n_mask(len % I::LANES),
        adds: write == Write::Add,
    };
    let is_short = matches!(operator, Operator::Mul | Operator::ChainMul)
        && len >= SHORTEST_VECTOR
        && (len < TOGETHER * I::LANES || !advances[0]);
    let groups = if is_short { runs.as_chunks::<TOGETHER>() } else { (&[][..], runs) };
    // SAFETY: the caller's contract, and a run lies within the pairing's widths.
    unsafe {
        match results {
            Results::Sums(sums) => {
                // Results usually lie end to end, and gathering leaves the processor no time to foresee them.
                let width = (runs.len() * len).min(FETCHED_WIDTH);
                for (to, pairs) in sums {
                    for column in (0..width / LINE_FLOATS).map(|line| line * LINE_FLOATS) {
                        prefetch(to.wrapping_add(RESULTS_AHEAD * width + column));
                    }
                    work.row(groups, *to, pairs.clone());
                }
            }
            Results::Each(rows, count) => {
                for (pair, (&to, &ahead)) in rows[..count].iter().zip(&rows[AHEAD..]).enumerate() {
                    prefetch(ahead);
                    work.row(groups, to, pair..pair + 1);
                }
            }
        }
    }
}

/// What all the runs of a pairing share. Its methods have the contract of [`combine`].
struct Work<I: Vectors> {
    isa: I,
    operator: Operator,
    operands: [*const *mut f32; 2],
    advances: [bool; 3],
    len: usize,
    /// The lanes after a run's last whole vector.
    tail: I::M32,
    adds: bool,
}

impl<I: Vectors> Work<I> {
    #[inline(always)]
    unsafe fn row(&self, (groups, rest): (&[[Run; TOGETHER]], &[Run]), row: *mut f32, pairs: Range<usize>) {
        // SAFETY: the caller's contract.
        unsafe {
            for runs in groups {
                self.runs(runs, row, pairs.clone());
            }
            for run in rest {
                match self.len < SHORTEST_VECTOR {
                    true => self.scalars(run, row, pairs.clone()),
                    false => self.runs(std::array::from_ref(run), row, pairs.clone()),
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn runs<const R: usize>(&self, runs: &[Run; R], row: *mut f32, pairs: Range<usize>) {
        // SAFETY: the caller's contract.
        unsafe { if self.advances[0] { self.across(runs, row, pairs) } else { self.along(runs, row, pairs) } }
    }

    #[inline(always)]
    fn adds(&self, run: &Run) -> bool {
        self.adds || !run.is_first
    }

    #[inline(always)]
    unsafe fn scalars(&self, run: &Run, row: *mut f32, pairs: Range<usize>) {
        let (to, adds) = (row.wrapping_add(run.starts[0]), self.adds(run));
        // SAFETY: the caller's contract.
        unsafe {
            if self.len == 0 && !adds && !self.advances[0] {
                *to = 0.0;
            }
            for column in 0..self.len {
                let mut total = 0.0;
                for pair in pairs.clone() {
                    let a = *self.element(run, 0, pair, column, 1);
                    let b = match self.operator {
                        Operator::First => a,
                        _ => *self.element(run, 1, pair, column, 1),
                    };
                    total += self.operator.apply(a, b);
                }
                let (to, is_new) = if self.advances[0] { (to.add(column), true) } else { (to, column == 0) };
                *to = if is_new && !adds { total } else { *to + total };
            }
        }
    }

    /// Each column of a run has a sum of its own.
    #[inline(always)]
    unsafe fn across<const R: usize>(&self, runs: &[Run; R], row: *mut f32, pairs: Range<usize>) {
        let mut column = 0;
        macro_rules! blocks {
            ($($vectors:literal)*) => {$(
                while column + $vectors * I::LANES <= self.len {
                    let totals = self.totals::<R, $vectors>(runs, pairs.clone(), column, None);
                    self.put(runs, row.add(column), None, totals);
                    column += $vectors * I::LANES;
                }
            )*};
        }
        // SAFETY: the caller's contract, and the mask covers what is left.
        unsafe {
            // Each block walks the pairs again, so they are as long as the registers allow.
            if R == 1 {
                blocks!(8 4);
            }
            blocks!(2 1);
            if column < self.len {
                let totals = self.totals::<R, 1>(runs, pairs, column, Some(self.tail));
                self.put(runs, row.add(column), Some(self.tail), totals);
            }
        }
    }

    /// A whole run has one sum.
    #[inline(always)]
    unsafe fn along<const R: usize>(&self, runs: &[Run; R], row: *mut f32, pairs: Range<usize>) {
        let (ops, mut column) = (self.isa.f32(), 0);
        let mut totals = [ops.zero(); R];
        // SAFETY: the caller's contract, and the mask covers what is left.
        unsafe {
            while column + I::LANES <= self.len {
                let more = self.totals::<R, 1>(runs, pairs.clone(), column, None);
                for at in 0..R {
                    totals[at] = ops.add(totals[at], more[at][0]);
                }
                column += I::LANES;
            }
            if column < self.len {
                let rest = self.totals::<R, 1>(runs, pairs, column, Some(self.tail));
                for at in 0..R {
                    totals[at] = ops.add(totals[at], ops.select(rest[at][0], ops.zero(), self.tail));
                }
            }
            for (run, total) in runs.iter().zip(totals) {
                let (to, total) = (row.add(run.starts[0]), ops.sum(total));
                *to = if self.adds(run) { *to + total } else { total };
            }
        }
    }

    #[inline(always)]
    unsafe fn totals<const R: usize, const N: usize>(
        &self,
        runs: &[Run; R],
        pairs: Range<usize>,
        column: usize,
        mask: Option<I::M32>,
    ) -> [[I::F32; N]; R] {
        let mut totals = [[self.isa.f32().zero(); N]; R];
        for pair in pairs {
            for (run, totals) in runs.iter().zip(&mut totals) {
                // SAFETY: the caller's contract.
                let a = unsafe { self.vectors::<N>(run, 0, pair, column, mask) };
                let b = match self.operator {
                    Operator::First => a,
                    // SAFETY: the same.
                    _ => unsafe { self.vectors(run, 1, pair, column, mask) },
                };
                for vector in 0..N {
                    totals[vector] =
                        self.operator.add_vectors(self.isa, totals[vector], a[vector], b[vector]);
                }
            }
        }
        totals
    }

    #[inline(always)]
    unsafe fn vectors<const N: usize>(
        &self,
        run: &Run,
        operand: usize,
        pair: usize,
        column: usize,
        mask: Option<I::M32>,
    ) -> [I::F32; N] {
        // SAFETY: the caller's contract.
        unsafe {
            if !self.advances[1 + operand] {
                return [self.isa.f32().splat(*self.element(run, operand, pair, 0, 1)); N];
            }
            let (start, mut vectors) =
                (self.element(run, operand, pair, column, N * I::LANES), [self.isa.f32().zero(); N]);
            for (index, vector) in vectors.iter_mut().enumerate() {
                *vector = load(self.isa, start.add(index * I::LANES), mask);
            }
            vectors
        }
    }

    /// Where a column of a pair's run is. Asks for `len` floats from the same place of a later pair.
    #[inline(always)]
    unsafe fn element(
        &self,
        run: &Run,
        operand: usize,
        pair: usize,
        column: usize,
        len: usize,
    ) -> *const f32 {
        let offset = run.starts[1 + operand] + if self.advances[1 + operand] { column } else { 0 };
        // SAFETY: the caller's contract.
        let [row, ahead] =
            unsafe { [*self.operands[operand].add(pair), *self.operands[operand].add(pair + AHEAD)] };
        for line in 0..len.div_ceil(LINE_FLOATS) {
            prefetch(ahead.wrapping_add(offset + line * LINE_FLOATS));
        }
        row.wrapping_add(offset)
    }

    #[inline(always)]
    unsafe fn put<const R: usize, const N: usize>(
        &self,
        runs: &[Run; R],
        to: *mut f32,
        mask: Option<I::M32>,
        totals: [[I::F32; N]; R],
    ) {
        for (run, totals) in runs.iter().zip(totals) {
            for (index, total) in totals.into_iter().enumerate() {
                // SAFETY: the caller's contract.
                unsafe {
                    store(self.isa, total, to.add(run.starts[0] + index * I::LANES), mask, self.adds(run))
                };
            }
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

//! Softmax over the edges into each node, column by column.

use std::array::from_fn;
use std::ops::Range;

use rten_simd::SimdUnaryOp;
use rten_simd::ops::BitOps;
use rten_vecmath::Exp;

use super::edges::AHEAD;
use super::{Domain, Edges, Operand, WINDOW, check_rows, shares, total_work};
use crate::buffer::LINE_FLOATS;
use crate::cpu::{Cpu, Part};
use crate::rows::{Rows, RowsMut, Write};
use crate::simd::{Vectors, prefetch, with_isa};

/// Columns are taken this many at a time, and then one by one. Each pass over a node ends in a mispredicted branch.
const COLUMNS_AT_ONCE: usize = 4;

#[inline(always)]
fn sums<const N: usize>(terms: &[[f32; N]]) -> [f64; N] {
    terms.iter().fold([0.0; N], |totals, terms| from_fn(|column| totals[column] + f64::from(terms[column])))
}

/// Turns the scores of each of the `nodes` into weights. `scores` is padded to whole vectors.
#[inline(always)]
fn normalise<I: Vectors, const N: usize>(isa: I, scores: &mut [[f32; N]], nodes: &[Range<usize>]) {
    for edges in nodes {
        let scores = &mut scores[edges.clone()];
        let larger = |a: [f32; N], b: &[f32; N]| from_fn(|at| if b[at] > a[at] { b[at] } else { a[at] });
        let highest = scores.iter().fold([f32::MIN; N], larger);
        scores.iter_mut().for_each(|scores| *scores = from_fn(|column| scores[column] - highest[column]));
    }
    for vector in scores.as_flattened_mut().chunks_exact_mut(I::LANES) {
        isa.f32().store(Exp::apply(isa, isa.f32().load(vector)), vector);
    }
    for edges in nodes {
        let terms = &mut scores[edges.clone()];
        let scales = sums(terms).map(|total| if total == 0.0 { 0.0 } else { total.recip() as f32 });
        terms.iter_mut().for_each(|terms| *terms = from_fn(|column| terms[column] * scales[column]));
    }
}

/// Turns the gradients of the `weights` into those of the scores.
#[inline(always)]
fn pull_back<const N: usize>(weights: &[[f32; N]], gradients: &mut [[f32; N]], nodes: &[Range<usize>]) {
    for (gradient, &weight) in gradients.as_flattened_mut().iter_mut().zip(weights.as_flattened()) {
        *gradient = if weight == 0.0 { 0.0 } else { weight * *gradient };
    }
    for edges in nodes {
        let terms = &mut gradients[edges.clone()];
        let means = sums(terms).map(|mean| mean as f32);
        for (terms, weights) in terms.iter_mut().zip(&weights[edges.clone()]) {
            *terms = from_fn(|column| terms[column] - weights[column] * means[column]);
        }
    }
}

/// One window's edges, while their columns are worked on.
#[derive(Default)]
struct Held {
    /// By operand, with the output last.
    starts: Vec<Vec<*mut f32>>,
    /// By input.
    columns: Vec<Vec<f32>>,
    nodes: Vec<Range<usize>>,
    len: usize,
}

impl Held {
    /// # Safety
    /// The rows in `starts` must have `N` columns from `column` on, and the output's must be this thread's alone.
    #[inline(always)]
    unsafe fn work_on<I: Vectors, const N: usize>(&mut self, isa: I, column: usize, write: Write) {
        let ((inputs, output), len) = (self.starts.split_at(self.columns.len()), self.len);
        for (held, starts) in self.columns.iter_mut().zip(inputs) {
            held.resize(len.next_multiple_of(I::LANES) * N, 0.0);
            let later = starts[AHEAD..].iter().zip(&output[0]);
            for ((held, start), (ahead, to)) in
                held.as_chunks_mut::<N>().0[..len].iter_mut().zip(starts).zip(later)
            {
                if column.is_multiple_of(LINE_FLOATS) {
                    prefetch(ahead.wrapping_add(column));
                    prefetch(to.wrapping_add(column));
                }
                // SAFETY: the caller's contract.
                *held = unsafe { *start.add(column).cast() };
            }
        }
        match &mut self.columns[..] {
            [weights, gradients] => {
                pull_back::<N>(weights.as_chunks().0, gradients.as_chunks_mut().0, &self.nodes)
            }
            scores => normalise::<I, N>(isa, scores[0].as_chunks_mut().0, &self.nodes),
        }
        for (results, to) in self.columns[inputs.len() - 1].as_chunks::<N>().0[..len].iter().zip(&output[0]) {
            // SAFETY: the caller's contract.
            let to: &mut [f32; N] = unsafe { &mut *to.add(column).cast() };
            *to = if write == Write::Add { from_fn(|at| to[at] + results[at]) } else { *results };
        }
    }
}

/// The `operands` are the scores or else the weights and their gradient, and then the output. The rows of
/// edges are short, so the vectors run along a few columns of a window.
#[inline(always)]
fn sweep<I: Vectors>(isa: I, graphs: &[Edges<'_>], part: Part, operands: &[Rows<'_>], write: Write) {
    let (starts, columns) = (vec![Vec::new(); operands.len()], vec![Vec::new(); operands.len() - 1]);
    let (mut held, width) = (Held { starts, columns, ..Held::default() }, operands[0].width());
    let grouped = width - width % COLUMNS_AT_ONCE;
    for share in shares(graphs, part) {
        for window in share.windows(WINDOW, usize::MAX) {
            for (&rows, starts) in operands.iter().zip(&mut held.starts) {
                share.list(&window, &Operand { rows, domain: Domain::Edge }, starts);
            }
            held.len = window.positions.len();
            held.nodes.clear();
            held.nodes.extend(share.groups(&window).map(|(_, edges)| edges));
            // SAFETY: the window's rows were just listed. They are distinct, and an edge has one target, which
            // has one thread.
            unsafe {
                for column in (0..grouped).step_by(COLUMNS_AT_ONCE) {
                    held.work_on::<I, COLUMNS_AT_ONCE>(isa, column, write);
                }
                for column in grouped..width {
                    held.work_on::<I, 1>(isa, column, write);
                }
            }
        }
    }
}

impl Cpu {
    /// Normalises the scores of the edges into each target, by which `graphs` are grouped. Scores that are all
    /// `-inf` give zeros.
    pub fn edge_softmax(&self, graphs: &[Edges<'_>], scores: Rows<'_>, to: RowsMut<'_>) {
        assert!(to.distinct);
        self.along_targets(graphs, &[scores, to.rows], Write::Set);
    }

    /// Writes the gradient of the scores, given the `weights` from [`Cpu::edge_softmax`] and their `gradient`.
    pub fn edge_softmax_gradient(
        &self,
        graphs: &[Edges<'_>],
        weights: Rows<'_>,
        gradient: Rows<'_>,
        to: RowsMut<'_>,
        write: Write,
    ) {
        assert!(to.distinct);
        self.along_targets(graphs, &[weights, gradient, to.rows], write);
    }

    fn along_targets(&self, graphs: &[Edges<'_>], operands: &[Rows<'_>], write: Write) {
        assert!(graphs.iter().all(|graph| graph.group() == Domain::Target));
        for rows in operands {
            check_rows(graphs, Domain::Edge, rows);
            assert_eq!(rows.width(), operands[0].width());
        }
        let cycles = total_work(graphs) * (10 + 10 * operands[0].width());
        self.share(cycles, |part| with_isa!(self.isa, |isa| sweep(isa, graphs, part, operands, write)));
    }
}

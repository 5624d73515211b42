//! Softmax over the edges into each node, column by column.

use std::ops::Range;

use rten_simd::SimdUnaryOp;
use rten_simd::ops::BitOps;
use rten_vecmath::Exp;

use super::edges::AHEAD;
use super::{Edges, Operand, Place, WINDOW, check_rows, shares, total_work};
use crate::buffer::LINE_FLOATS;
use crate::cpu::{Cpu, Part};
use crate::rows::{Rows, RowsMut, Write};
use crate::simd::{Vectors, prefetch, with_isa};

/// Turns the scores of each of the `nodes` into weights. `scores` is padded to whole vectors.
#[inline(always)]
fn normalise<I: Vectors>(isa: I, scores: &mut [f32], nodes: &[Range<usize>]) {
    for edges in nodes {
        let scores = &mut scores[edges.clone()];
        let highest = scores.iter().fold(f32::MIN, |a, &b| if b > a { b } else { a });
        scores.iter_mut().for_each(|score| *score -= highest);
    }
    for vector in scores.chunks_exact_mut(I::LANES) {
        isa.f32().store(Exp::apply(isa, isa.f32().load(vector)), vector);
    }
    for edges in nodes {
        let terms = &mut scores[edges.clone()];
        let total: f64 = terms.iter().copied().map(f64::from).sum();
        let scale = if total == 0.0 { 0.0 } else { total.recip() as f32 };
        terms.iter_mut().for_each(|term| *term *= scale);
    }
}

/// Turns the gradients of the `weights` into those of the scores.
#[inline(always)]
fn pull_back(weights: &[f32], gradients: &mut [f32], nodes: &[Range<usize>]) {
    for (gradient, &weight) in gradients.iter_mut().zip(weights) {
        *gradient = if weight == 0.0 { 0.0 } else { weight * *gradient };
    }
    for edges in nodes {
        let terms = &mut gradients[edges.clone()];
        let mean = terms.iter().copied().map(f64::from).sum::<f64>() as f32;
        terms.iter_mut().zip(&weights[edges.clone()]).for_each(|(term, weight)| *term -= weight * mean);
    }
}

/// The `operands` are the scores or else the weights and their gradient, and then the output. The rows of
/// edges are short, so the vectors run along one column of a window.
#[inline(always)]
fn sweep<I: Vectors>(isa: I, graphs: &[Edges<'_>], part: Part, operands: &[Rows<'_>], write: Write) {
    let (mut starts, mut columns) = (vec![Vec::new(); operands.len()], vec![Vec::new(); operands.len() - 1]);
    let mut nodes = Vec::new();
    for share in shares(graphs, part) {
        for window in share.windows(WINDOW, usize::MAX) {
            let len = window.positions.len();
            for (&rows, starts) in operands.iter().zip(&mut starts) {
                share.list(&window, &Operand { rows, place: Place::Edge }, starts);
            }
            nodes.clear();
            nodes.extend(share.groups(&window).map(|(_, edges)| edges));
            for column in 0..operands[0].width() {
                let (inputs, output) = starts.split_at(columns.len());
                for (held, starts) in columns.iter_mut().zip(inputs) {
                    held.resize(len.next_multiple_of(I::LANES), 0.0);
                    let later = starts[AHEAD..].iter().zip(&output[0]);
                    for ((held, start), (ahead, to)) in held[..len].iter_mut().zip(starts).zip(later) {
                        if column % LINE_FLOATS == 0 {
                            prefetch(ahead.wrapping_add(column));
                            prefetch(to.wrapping_add(column));
                        }
                        // SAFETY: the window's rows were just listed.
                        *held = unsafe { *start.add(column) };
                    }
                }
                match &mut columns[..] {
                    [weights, gradients] => pull_back(weights, gradients, &nodes),
                    scores => normalise(isa, &mut scores[0], &nodes),
                }
                for (&result, to) in columns[columns.len() - 1][..len].iter().zip(&output[0]) {
                    // SAFETY: the same. The rows are distinct, and an edge has one target, which has one thread.
                    let to = unsafe { &mut *to.add(column) };
                    *to = if write == Write::Add { *to + result } else { result };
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
        assert!(graphs.iter().all(|graph| graph.group() == Place::Target));
        for rows in operands {
            check_rows(graphs, Place::Edge, rows);
            assert_eq!(rows.width(), operands[0].width());
        }
        let cycles = total_work(graphs) * (10 + 10 * operands[0].width());
        self.share(cycles, |part| with_isa!(self.isa, |isa| sweep(isa, graphs, part, operands, write)));
    }
}

//! Softmax over the edges into each node, column by column.

use rten_simd::ops::BitOps;
use rten_simd::{Isa, SimdUnaryOp};
use rten_vecmath::Exp;

use super::{Edges, Place, Share, check_rows, shares, total_work};
use crate::cpu::Cpu;
use crate::rows::{Rows, RowsMut, Write};
use crate::simd::{Vectors, with_isa};

/// A node's edges lie anywhere, so their rows are asked for this many edges ahead.
const EDGES_AHEAD: usize = 32;

/// Copies the rows of a node's edges to `to`, column after column. Those of `later` are only asked for.
#[inline(always)]
fn gather<I: Vectors>(
    isa: I,
    (share, node): (&Share<'_>, usize),
    from: &Rows<'_>,
    later: &Rows<'_>,
    to: &mut Vec<f32>,
) {
    let positions = share.positions(node);
    let degree = positions.len();
    to.resize((degree * from.width()).next_multiple_of(I::LANES), 0.0);
    for (index, position) in positions.enumerate() {
        if let Some(ahead) = share.edge_at(position + EDGES_AHEAD) {
            isa.f32().prefetch(from.start(ahead));
            isa.f32().prefetch(later.start(ahead));
        }
        for (column, &value) in from.row(share.ids(node, position)[Place::Edge as usize]).iter().enumerate() {
            to[column * degree + index] = value;
        }
    }
}

/// The reverse of [`gather`].
///
/// # Safety
/// The rows of the node's edges must be the caller's alone.
#[inline(always)]
unsafe fn scatter((share, node): (&Share<'_>, usize), from: &[f32], to: &RowsMut<'_>, write: Write) {
    let positions = share.positions(node);
    let degree = positions.len();
    for (index, position) in positions.enumerate() {
        // SAFETY: the caller's contract.
        let row = unsafe { to.row(share.ids(node, position)[Place::Edge as usize]) };
        for (column, to) in row.iter_mut().enumerate() {
            *to = from[column * degree + index] + if write == Write::Add { *to } else { 0.0 };
        }
    }
}

fn cycles(graphs: &[Edges<'_>], operands: &[Rows<'_>], to: &RowsMut<'_>) -> usize {
    assert!(to.distinct && graphs.iter().all(|graph| graph.group() == Place::Target));
    for rows in operands.iter().chain([&to.rows]) {
        check_rows(graphs, Place::Edge, rows);
        assert_eq!(rows.width(), to.width());
    }
    total_work(graphs) * (10 + 4 * to.width())
}

impl Cpu {
    /// Normalises the scores of the edges into each target, by which `graphs` are grouped. Scores that are all
    /// `-inf` give zeros.
    pub fn edge_softmax(&self, graphs: &[Edges<'_>], scores: Rows<'_>, to: RowsMut<'_>) {
        self.share(cycles(graphs, &[scores], &to), |part| {
            let mut held = Vec::new();
            with_isa!(self.isa, |isa| for share in shares(graphs, part) {
                for node in share.groups.clone().filter(|&node| !share.positions(node).is_empty()) {
                    let (ops, degree) = (isa.f32(), share.positions(node).len());
                    gather(isa, (&share, node), &scores, &to.rows, &mut held);
                    for column in held.chunks_exact_mut(degree).take(scores.width()) {
                        let highest = column.iter().fold(f32::MIN, |a, &b| if b > a { b } else { a });
                        column.iter_mut().for_each(|score| *score -= highest);
                    }
                    for vector in held.chunks_exact_mut(ops.len()) {
                        ops.store(Exp::apply(isa, ops.load(vector)), vector);
                    }
                    for column in held.chunks_exact_mut(degree).take(scores.width()) {
                        let total: f64 = column.iter().copied().map(f64::from).sum();
                        let scale = if total == 0.0 { 0.0 } else { total.recip() as f32 };
                        column.iter_mut().for_each(|term| *term *= scale);
                    }
                    // SAFETY: the rows are distinct, and an edge has one target, which has one thread.
                    unsafe { scatter((&share, node), &held, &to, Write::Set) };
                }
            });
        });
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
        self.share(cycles(graphs, &[weights, gradient], &to), |part| {
            let (mut held, mut slopes) = (Vec::new(), Vec::new());
            with_isa!(self.isa, |isa| for share in shares(graphs, part) {
                for node in share.groups.clone().filter(|&node| !share.positions(node).is_empty()) {
                    let degree = share.positions(node).len();
                    gather(isa, (&share, node), &weights, &to.rows, &mut held);
                    gather(isa, (&share, node), &gradient, &gradient, &mut slopes);
                    let columns = held.chunks_exact(degree).zip(slopes.chunks_exact_mut(degree));
                    for (weights, slopes) in columns.take(to.width()) {
                        for (slope, &weight) in slopes.iter_mut().zip(weights) {
                            *slope = if weight == 0.0 { 0.0 } else { weight * *slope };
                        }
                        let mean = slopes.iter().copied().map(f64::from).sum::<f64>() as f32;
                        slopes.iter_mut().zip(weights).for_each(|(slope, weight)| *slope -= weight * mean);
                    }
                    // SAFETY: as above.
                    unsafe { scatter((&share, node), &slopes, &to, write) };
                }
            });
        });
    }
}

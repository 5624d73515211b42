//! Scaled dot-product attention within segments of rows.
//!
//! The scores exist for one block of queries at a time, and the gradient computes them again, so memory
//! grows with the length of a segment and not with its square.

use std::ops::Range;
use std::sync::OnceLock;

use crate::adjustments::{Adjustments, ScoreLine};
use crate::along_axis::segment;
use crate::buffer::{Buffer, OutOfMemory};
use crate::cpu::{Cpu, even_pieces};
use crate::gemm::{Packed, Start, SumOfProducts, Term};
use crate::rows::{Rows, RowsMut, Write};
use crate::softmax::Softmax;

const QUERIES_AT_ONCE: usize = 96;

/// The operands of attention. The queries of each segment attend to the keys of the same segment.
#[derive(Clone, Copy)]
pub struct Attention<'a> {
    /// The heads share out the columns of the queries and of the result.
    pub heads: usize,
    /// The same for the keys and values. Each serves an equal run of the `heads`.
    pub key_heads: usize,
    /// Whether the last query sees all keys, and each earlier one a key fewer.
    pub causal: bool,
    /// The queries, keys and values.
    pub operands: [Rows<'a>; 3],
    /// Where each segment ends among the queries, and among the keys and values.
    pub ends: [&'a [u32]; 2],
    /// One for each segment, or none at all.
    pub adjustments: &'a [Adjustments],
    /// What the `adjustments` read.
    pub arrays: &'a [Rows<'a>],
    /// The share of weights that are dropped, in the segments that have a seed.
    pub dropout: f32,
}

/// One head of the keys of one segment.
struct Job<'a> {
    attention: &'a Attention<'a>,
    cpu: &'a Cpu,
    adjustments: Option<&'a Adjustments>,
    key_head: usize,
    queries: Range<usize>,
    keys: Range<usize>,
}

#[derive(Default)]
struct Scratch {
    packed: [Packed; 3],
    blocks: [Buffer; 3],
}

type Outcome = Result<(), OutOfMemory>;

impl Cpu {
    /// Sets `to` to `softmax(queries · keysᵀ / √width) · values`, for each head.
    pub fn attend(&self, attention: &Attention<'_>, to: RowsMut<'_>) -> Outcome {
        self.each_job(attention, |job, scratch| job.forward(&to, scratch))
    }

    /// Sets those gradients of the operands that are wanted, given the `gradient` of the result. The adjustments
    /// say where in `biases` those of the scores go.
    pub fn attend_gradient(
        &self,
        attention: &Attention<'_>,
        gradient: Rows<'_>,
        to: [Option<RowsMut<'_>>; 3],
        biases: &[Option<(RowsMut<'_>, Write)>],
    ) -> Outcome {
        self.each_job(attention, |job, scratch| job.backward(gradient, &to, biases, scratch))
    }

    fn each_job(
        &self,
        attention: &Attention<'_>,
        run: impl Fn(&Job<'_>, &mut Scratch) -> Outcome + Sync,
    ) -> Outcome {
        let Attention { key_heads, ends, operands, .. } = *attention;
        let pairs: usize =
            (0..ends[0].len()).map(|at| segment(ends[0], at).len().max(8) * segment(ends[1], at).len()).sum();
        let failure = OnceLock::new();
        self.share(pairs.saturating_mul(operands[0].width() + operands[2].width()) / 8, |part| {
            let (cpu, mut scratch) = (&self.on_one_thread(), Scratch::default());
            // Taking turns evens out segments of different lengths.
            for number in (part.index..ends[0].len() * key_heads).step_by(part.count) {
                let (at, key_head) = (number / key_heads, number % key_heads);
                let [queries, keys] = ends.map(|ends| segment(ends, at));
                let job = Job {
                    attention,
                    cpu,
                    adjustments: attention.adjustments.get(at),
                    key_head,
                    queries,
                    keys,
                };
                if let Err(refusal) = run(&job, &mut scratch) {
                    failure.get_or_init(|| refusal);
                    break;
                }
            }
        });
        failure.into_inner().map_or(Ok(()), Err)
    }
}

/// Some queries of a job, for one of its heads.
struct Block {
    head: usize,
    rows: Range<usize>,
}

impl Job<'_> {
    fn blocks(&self) -> impl Iterator<Item = Block> {
        let group = self.attention.heads / self.attention.key_heads;
        (self.key_head * group..(self.key_head + 1) * group).flat_map(|head| {
            even_pieces(self.queries.clone(), QUERIES_AT_ONCE).map(move |rows| Block { head, rows })
        })
    }

    fn forward(&self, to: &RowsMut<'_>, Scratch { packed, blocks }: &mut Scratch) -> Outcome {
        if self.keys.is_empty() {
            self.blocks().for_each(|block| self.cpu.fill(self.own_queries(to, &block), 0.0));
            return Ok(());
        }
        let [_, keys, values] = self.attention.operands;
        self.cpu.pack(self.by_key(keys), true, &mut packed[0])?;
        self.cpu.pack(self.by_key(values), false, &mut packed[1])?;
        for block in self.blocks() {
            let [scores, weights, _] = self.room(blocks, &block.rows)?;
            self.weigh(&block, &packed[0], scores, weights);
            self.multiply(self.read(weights), &packed[1], self.own_queries(to, &block));
        }
        Ok(())
    }

    fn backward(
        &self,
        gradient: Rows<'_>,
        to: &[Option<RowsMut<'_>>; 3],
        biases: &[Option<(RowsMut<'_>, Write)>],
        Scratch { packed, blocks }: &mut Scratch,
    ) -> Outcome {
        if self.keys.is_empty() {
            for block in self.blocks() {
                to[0].iter().for_each(|to| self.cpu.fill(self.own_queries(to, &block), 0.0));
            }
            return Ok(());
        }
        to[1..].iter().flatten().for_each(|to| self.cpu.fill(self.own_keys(to), 0.0));
        let [queries, keys, values] = self.attention.operands;
        for (packed, (matrix, transposed)) in
            packed.iter_mut().zip([(keys, true), (values, true), (keys, false)])
        {
            self.cpu.pack(self.by_key(matrix), transposed, packed)?;
        }
        for block in self.blocks() {
            let (queries, gradient) = (self.by_query(queries, &block), self.by_query(gradient, &block));
            let [scores, weights, of_scores] = self.room(blocks, &block.rows)?;
            self.weigh(&block, &packed[0], scores, weights);
            if let Some(to) = &to[2] {
                self.cpu.add_outer_products(self.read(weights), gradient, self.own_keys(to));
            }
            let of_weights = weights;
            self.multiply(gradient, &packed[1], self.write(of_weights));
            self.drop_out(&block, of_weights);
            let (scores, of_weights) = (self.read(scores), self.read(of_weights));
            self.cpu.softmax_gradient(
                Softmax::Probabilities,
                scores,
                &[],
                of_weights,
                self.write(of_scores),
                Write::Set,
            );
            self.adjust(&block, of_scores, |adjustments, line, slopes| {
                // SAFETY: no other job has this head of this segment.
                unsafe { adjustments.pass_back(biases, line, slopes) }
            });
            self.scale(of_scores);
            if let Some(to) = &to[0] {
                self.multiply(self.read(of_scores), &packed[2], self.own_queries(to, &block));
            }
            if let Some(to) = &to[1] {
                self.cpu.add_outer_products(self.read(of_scores), queries, self.own_keys(to));
            }
        }
        Ok(())
    }

    /// Computes a block's scores, and their softmax after dropout.
    fn weigh(&self, block: &Block, keys: &Packed, scores: &mut [f32], weights: &mut [f32]) {
        let width = self.keys.len();
        self.multiply(self.by_query(self.attention.operands[0], block), keys, self.write(scores));
        self.scale(scores);
        self.adjust(block, scores, |adjustments, line, scores| {
            adjustments.apply(self.attention.arrays, line, scores);
        });
        if self.attention.causal {
            for (row, scores) in block.rows.clone().zip(scores.chunks_exact_mut(width)) {
                scores[width - (self.queries.end - 1 - row)..].fill(f32::NEG_INFINITY);
            }
        }
        self.cpu.softmax(Softmax::Probabilities, self.read(scores), &[], self.write(weights));
        if self.adjustments.is_some() {
            // A query that sees no key has a softmax of 0 / 0.
            for (scores, weights) in scores.chunks_exact(width).zip(weights.chunks_exact_mut(width)) {
                if weights[0].is_nan() && scores.iter().all(|&score| score == f32::NEG_INFINITY) {
                    weights.fill(0.0);
                }
            }
        }
        self.drop_out(block, weights);
    }

    fn drop_out(&self, block: &Block, weights: &mut [f32]) {
        self.adjust(block, weights, |adjustments, line, weights| {
            adjustments.drop_out(self.attention.arrays, self.attention.dropout, line, weights);
        });
    }

    /// Calls `change` with each query's part of `values`, if the segment has adjustments.
    fn adjust(
        &self,
        block: &Block,
        values: &mut [f32],
        change: impl Fn(&Adjustments, ScoreLine, &mut [f32]),
    ) {
        let Some(adjustments) = self.adjustments else { return };
        for (row, values) in block.rows.clone().zip(values.chunks_exact_mut(self.keys.len())) {
            change(adjustments, ScoreLine { head: block.head, query: row - self.queries.start }, values);
        }
    }

    fn scale(&self, block: &mut [f32]) {
        let factor =
            ((self.attention.operands[0].width() / self.attention.heads).max(1) as f32).sqrt().recip();
        block.iter_mut().for_each(|value| *value *= factor);
    }

    fn multiply(&self, input: Rows<'_>, weights: &Packed, output: RowsMut<'_>) {
        self.cpu.products(&mut [SumOfProducts {
            terms: &[Term { input, weights }],
            start: Start::Zero,
            output,
        }]);
    }

    /// Blocks with a row for each of `rows` and a column for each key.
    fn room<'b>(
        &self,
        blocks: &'b mut [Buffer; 3],
        rows: &Range<usize>,
    ) -> Result<[&'b mut [f32]; 3], OutOfMemory> {
        let len = rows.len() * self.keys.len();
        blocks.iter_mut().try_for_each(|block| block.make_room(len))?;
        Ok(blocks.each_mut().map(|block| &mut block[..len]))
    }

    fn read<'b>(&self, block: &'b [f32]) -> Rows<'b> {
        Rows::new(block, block.len() / self.keys.len(), self.keys.len())
    }

    fn write<'b>(&self, block: &'b mut [f32]) -> RowsMut<'b> {
        RowsMut::new(block, block.len() / self.keys.len(), self.keys.len())
    }

    /// A block's part of an operand with a row for each query.
    fn by_query<'b>(&self, whole: Rows<'b>, Block { head, rows }: &Block) -> Rows<'b> {
        let width = whole.width() / self.attention.heads;
        whole.slice(rows.clone()).columns(head * width..(head + 1) * width)
    }

    /// This job's part of an operand with a row for each key.
    fn by_key<'b>(&self, whole: Rows<'b>) -> Rows<'b> {
        let width = whole.width() / self.attention.key_heads;
        whole.slice(self.keys.clone()).columns(self.key_head * width..(self.key_head + 1) * width)
    }

    fn own_queries<'b>(&self, whole: &RowsMut<'b>, block: &Block) -> RowsMut<'b> {
        assert!(whole.distinct);
        // SAFETY: no other job has this head's columns of this segment's rows.
        unsafe { RowsMut::from_raw(self.by_query(whole.rows, block), true) }
    }

    fn own_keys<'b>(&self, whole: &RowsMut<'b>) -> RowsMut<'b> {
        assert!(whole.distinct);
        // SAFETY: as for the queries.
        unsafe { RowsMut::from_raw(self.by_key(whole.rows), true) }
    }
}

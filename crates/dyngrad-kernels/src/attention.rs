//! Scaled dot-product attention within segments of rows.
//!
//! The scores exist for one block of queries at a time, and the gradient computes them again, so memory
//! grows with the length of a segment and not with its square.

use std::ops::Range;
use std::sync::OnceLock;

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
    /// The heads share out the columns of each operand.
    pub heads: usize,
    /// Whether the last query sees all keys, and each earlier one a key fewer.
    pub causal: bool,
    /// The queries, keys and values.
    pub operands: [Rows<'a>; 3],
    /// Where each segment ends among the queries, and among the keys and values.
    pub ends: [&'a [u32]; 2],
}

/// One head of one segment.
struct Job<'a> {
    attention: &'a Attention<'a>,
    cpu: &'a Cpu,
    head: usize,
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

    /// Sets those gradients of the operands that are wanted, given the `gradient` of the result.
    pub fn attend_gradient(
        &self,
        attention: &Attention<'_>,
        gradient: Rows<'_>,
        to: [Option<RowsMut<'_>>; 3],
    ) -> Outcome {
        self.each_job(attention, |job, scratch| job.backward(gradient, &to, scratch))
    }

    fn each_job(
        &self,
        attention: &Attention<'_>,
        run: impl Fn(&Job<'_>, &mut Scratch) -> Outcome + Sync,
    ) -> Outcome {
        let Attention { heads, ends, operands, .. } = *attention;
        let pairs: usize =
            (0..ends[0].len()).map(|at| segment(ends[0], at).len().max(8) * segment(ends[1], at).len()).sum();
        let failure = OnceLock::new();
        self.share(pairs.saturating_mul(operands[0].width() + operands[2].width()) / 8, |part| {
            let (cpu, mut scratch) = (&self.on_one_thread(), Scratch::default());
            // Taking turns evens out segments of different lengths.
            for number in (part.index..ends[0].len() * heads).step_by(part.count) {
                let [queries, keys] = ends.map(|ends| segment(ends, number / heads));
                if let Err(refusal) =
                    run(&Job { attention, cpu, head: number % heads, queries, keys }, &mut scratch)
                {
                    failure.get_or_init(|| refusal);
                    break;
                }
            }
        });
        failure.into_inner().map_or(Ok(()), Err)
    }
}

impl Job<'_> {
    fn forward(&self, to: &RowsMut<'_>, Scratch { packed, blocks }: &mut Scratch) -> Outcome {
        if self.keys.is_empty() {
            self.cpu.fill(self.own(to, &self.queries), 0.0);
            return Ok(());
        }
        let [queries, keys, values] = self.attention.operands;
        self.cpu.pack(self.part(keys, &self.keys), true, &mut packed[0])?;
        self.cpu.pack(self.part(values, &self.keys), false, &mut packed[1])?;
        for rows in even_pieces(self.queries.clone(), QUERIES_AT_ONCE) {
            let [scores, weights, _] = self.room(blocks, &rows)?;
            self.weigh(self.part(queries, &rows), &rows, &packed[0], scores, weights);
            self.multiply(self.read(weights), &packed[1], self.own(to, &rows));
        }
        Ok(())
    }

    fn backward(&self, gradient: Rows<'_>, to: &[Option<RowsMut<'_>>; 3], scratch: &mut Scratch) -> Outcome {
        for (to, rows) in to.iter().zip([&self.queries, &self.keys, &self.keys]) {
            to.iter().for_each(|to| self.cpu.fill(self.own(to, rows), 0.0));
        }
        if self.keys.is_empty() {
            return Ok(());
        }
        let (Scratch { packed, blocks }, [queries, keys, values]) = (scratch, self.attention.operands);
        for (packed, (matrix, transposed)) in
            packed.iter_mut().zip([(keys, true), (values, true), (keys, false)])
        {
            self.cpu.pack(self.part(matrix, &self.keys), transposed, packed)?;
        }
        for rows in even_pieces(self.queries.clone(), QUERIES_AT_ONCE) {
            let (queries, gradient) = (self.part(queries, &rows), self.part(gradient, &rows));
            let [scores, weights, of_scores] = self.room(blocks, &rows)?;
            self.weigh(queries, &rows, &packed[0], scores, weights);
            if let Some(to) = &to[2] {
                self.cpu.add_outer_products(self.read(weights), gradient, self.own(to, &self.keys));
            }
            let of_weights = weights;
            self.multiply(gradient, &packed[1], self.write(of_weights));
            let (scores, of_weights) = (self.read(scores), self.read(of_weights));
            self.cpu.softmax_gradient(
                Softmax::Probabilities,
                scores,
                &[],
                of_weights,
                self.write(of_scores),
                Write::Set,
            );
            self.scale(of_scores);
            if let Some(to) = &to[0] {
                self.multiply(self.read(of_scores), &packed[2], self.own(to, &rows));
            }
            if let Some(to) = &to[1] {
                self.cpu.add_outer_products(self.read(of_scores), queries, self.own(to, &self.keys));
            }
        }
        Ok(())
    }

    /// Computes the scores of the queries in `rows`, and their softmax.
    fn weigh(
        &self,
        queries: Rows<'_>,
        rows: &Range<usize>,
        keys: &Packed,
        scores: &mut [f32],
        weights: &mut [f32],
    ) {
        self.multiply(queries, keys, self.write(scores));
        self.scale(scores);
        if self.attention.causal {
            for (row, scores) in rows.clone().zip(scores.chunks_exact_mut(self.keys.len())) {
                scores[self.keys.len() - (self.queries.end - 1 - row)..].fill(f32::NEG_INFINITY);
            }
        }
        self.cpu.softmax(Softmax::Probabilities, self.read(scores), &[], self.write(weights));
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

    /// This head's columns of `rows`.
    fn part<'b>(&self, whole: Rows<'b>, rows: &Range<usize>) -> Rows<'b> {
        let width = whole.width() / self.attention.heads;
        whole.slice(rows.clone()).columns(self.head * width..(self.head + 1) * width)
    }

    fn own<'b>(&self, whole: &RowsMut<'b>, rows: &Range<usize>) -> RowsMut<'b> {
        assert!(whole.distinct);
        // SAFETY: no other job has this head's columns of this segment's rows.
        unsafe { RowsMut::from_raw(self.part(whole.rows, rows), true) }
    }
}

//! Scaled dot-product attention within segments of rows, from products and softmax over a block of scores.

use dyngrad_kernels::{Adjustments, ScoreLine, Softmax, Write};

use super::Kernel;
use super::adjustments::{Adjust, LINE_WORDS, ScoreRow};
use super::products::{SumOfProducts, Term, Weights};
use super::sums::segments;
use crate::gpu::{Gpu, Result};
use crate::rows::GpuRows;

/// The most scores that exist at one time, unless one query of each head has more.
const MOST_SCORES: u32 = 1 << 22;

/// The operands of attention, as in `dyngrad_kernels::Attention`.
#[derive(Clone, Copy)]
pub struct Attention<'a> {
    /// The heads share out the columns of the queries and of the result.
    pub heads: u32,
    /// The same for the keys and values. Each serves an equal run of the `heads`.
    pub key_heads: u32,
    /// Whether the last query sees all keys, and each earlier one a key fewer.
    pub causal: bool,
    /// The queries, keys and values.
    pub operands: [GpuRows<'a>; 3],
    /// Where each segment ends among the queries, and among the keys and values.
    pub ends: [&'a [u32]; 2],
    /// One for each segment, or none at all.
    pub adjustments: &'a [Adjustments],
    /// What the `adjustments` read.
    pub arrays: &'a [GpuRows<'a>],
    /// The share of weights that are dropped, in the segments that have a seed.
    pub dropout: f32,
}

/// Some queries of one segment, for one head.
#[derive(Clone, Copy)]
struct Job {
    head: u32,
    /// Its segment, and the queries of that before its own.
    segment: (usize, u32),
    /// The first and the count, of the queries and then of the keys.
    rows: [(u32, u32); 2],
    /// Its first row among the scores.
    place: u32,
}

/// Jobs that run together, no two of which have the same head and keys. Those of a segment are in order of head.
#[derive(Default)]
struct Round {
    jobs: Vec<Job>,
    /// For each row of scores: the keys that it sees.
    visible: Vec<u32>,
    width: u32,
}

const QUERIES: usize = 0;
const KEYS: usize = 1;

impl Attention<'_> {
    fn rounds(&self, gpu: &Gpu) -> Vec<Round> {
        let most = (gpu.limits().words() / 32).min(MOST_SCORES.into()) as u32;
        let mut rounds = vec![Round::default()];
        // What describes a row's adjustments must fit too.
        let narrowest = if self.adjustments.is_empty() { 1 } else { LINE_WORDS };
        for (segment, ((first, end), (first_key, keys_end))) in
            segments(self.ends[0]).zip(segments(self.ends[1])).enumerate()
        {
            let keys = keys_end - first_key;
            let at_once = (most / self.heads / keys.max(narrowest)).max(1);
            for start in (first..end).step_by(at_once as usize) {
                let (count, last) = (at_once.min(end - start), &rounds[rounds.len() - 1]);
                let scores = (last.visible.len() + (count * self.heads) as usize)
                    * last.width.max(keys).max(narrowest) as usize;
                if start > first || (scores > most as usize && !last.jobs.is_empty()) {
                    rounds.push(Round::default());
                }
                let round = rounds.last_mut().expect("there is always one");
                round.width = round.width.max(keys);
                for head in 0..self.heads {
                    round.jobs.push(Job {
                        head,
                        segment: (segment, start - first),
                        rows: [(start, count), (first_key, keys)],
                        place: round.visible.len() as u32,
                    });
                    round.visible.extend(
                        (start..start + count)
                            .map(|row| if self.causal { keys - (end - 1 - row) } else { keys }),
                    );
                }
            }
        }
        rounds
    }

    /// A job's part of an operand that has a row for each query or for each key.
    fn part<'b>(&self, whole: GpuRows<'b>, job: &Job, side: usize) -> GpuRows<'b> {
        let heads = [self.heads, self.key_heads][side];
        let (head, width) = (job.head / (self.heads / heads), whole.width / heads);
        whole.slice(job.rows[side].0, job.rows[side].1).columns(head * width, width)
    }

    fn factor(&self) -> f32 {
        ((self.operands[0].width / self.heads).max(1) as f32).sqrt().recip()
    }
}

/// A round at work. A *block* has a row for each query of each job, and a column for each key of the longest.
struct Work<'a> {
    gpu: &'a Gpu,
    attention: &'a Attention<'a>,
    round: &'a Round,
}

impl<'a> Work<'a> {
    fn each_job(&self, product: impl Fn(&Job) -> (Term<'a>, GpuRows<'a>)) -> Result {
        let block = |(term, output)| SumOfProducts { terms: vec![term], start: None, output };
        self.gpu.products(&self.round.jobs.iter().map(product).map(block).collect::<Vec<_>>())
    }

    fn within(block: GpuRows<'a>, job: &Job) -> GpuRows<'a> {
        block.slice(job.place, job.rows[QUERIES].1).columns(0, job.rows[KEYS].1)
    }

    /// `block = by_query · by_keyᵀ`, times `factor` for the keys that a query sees and else `hidden`.
    fn compare(
        &self,
        by_query: GpuRows<'a>,
        by_key: GpuRows<'a>,
        block: GpuRows<'a>,
        [factor, hidden]: [f32; 2],
    ) -> Result {
        self.each_job(|job| {
            let weights = Weights { rows: self.attention.part(by_key, job, KEYS), transposed: true };
            (Term::new(self.attention.part(by_query, job, QUERIES), weights), Self::within(block, job))
        })?;
        let mut call = self.gpu.call();
        let numbers = [
            block.len(),
            block.width,
            call.list(self.round.visible.iter().copied()),
            factor.to_bits(),
            hidden.to_bits(),
        ];
        call.launch(Kernel::Mask, block.len().into(), &numbers, &[block]);
        Ok(())
    }

    fn weigh(&self, scores: GpuRows<'a>, weights: GpuRows<'a>) -> Result {
        let [queries, keys, _] = self.attention.operands;
        self.compare(queries, keys, scores, [self.attention.factor(), f32::NEG_INFINITY])?;
        self.adjust(Adjust::Scores, scores);
        self.gpu.softmax(Softmax::Probabilities, scores, &[], weights)?;
        self.adjust(Adjust::Weights, weights);
        Ok(())
    }

    fn adjust(&self, what: Adjust<'_>, block: GpuRows<'a>) {
        let Attention { adjustments, arrays, dropout, .. } = *self.attention;
        if adjustments.is_empty() {
            return;
        }
        let rows = self.round.jobs.iter().flat_map(|job| {
            (0..job.rows[QUERIES].1).map(move |row| ScoreRow {
                adjustments: &adjustments[job.segment.0],
                line: ScoreLine { head: job.head as usize, query: (job.segment.1 + row) as usize },
                keys: job.rows[KEYS].1,
                visible: self.round.visible[(job.place + row) as usize],
            })
        });
        self.gpu.adjust(what, rows, arrays, dropout, block);
    }

    /// `by_query = block · by_key`
    fn mix(&self, block: GpuRows<'a>, by_key: GpuRows<'a>, by_query: GpuRows<'a>) -> Result {
        self.each_job(|job| {
            let weights = Weights { rows: self.attention.part(by_key, job, KEYS), transposed: false };
            (Term::new(Self::within(block, job), weights), self.attention.part(by_query, job, QUERIES))
        })
    }

    /// `by_key += blockᵀ · by_query`. Heads that share their keys make one sum.
    fn spread(&self, block: GpuRows<'a>, by_query: GpuRows<'a>, by_key: GpuRows<'a>) -> Result {
        let attention = self.attention;
        let term = |job: &Job| Term::outer(Self::within(block, job), attention.part(by_query, job, QUERIES));
        let sum = |group: &[Job]| SumOfProducts {
            terms: group.iter().map(term).collect(),
            start: None,
            output: attention.part(by_key, &group[0], KEYS).writing(Write::Add),
        };
        let groups = self.round.jobs.chunks((attention.heads / attention.key_heads) as usize);
        self.gpu.products(&groups.map(sum).collect::<Vec<_>>())
    }
}

impl Gpu {
    /// As `Cpu::attend`.
    pub fn attend(&self, attention: &Attention<'_>, to: GpuRows<'_>) -> Result {
        for round in &attention.rounds(self) {
            let work = Work { gpu: self, attention, round };
            let (_held, weights) = self.scratch(round.visible.len() as u32, round.width)?;
            work.weigh(weights, weights)?;
            work.mix(weights, attention.operands[2], to)?;
        }
        Ok(())
    }

    /// As `Cpu::attend_gradient`.
    pub fn attend_gradient(
        &self,
        attention: &Attention<'_>,
        gradient: GpuRows<'_>,
        to: [Option<GpuRows<'_>>; 3],
        biases: &[Option<GpuRows<'_>>],
    ) -> Result {
        let [queries, keys, values] = attention.operands;
        to[1..].iter().flatten().for_each(|&to| self.fill(to, 0.0));
        for round in &attention.rounds(self) {
            let (work, count) = (Work { gpu: self, attention, round }, round.visible.len() as u32);
            let (_held, blocks) = self.scratch(3 * count, round.width)?;
            let [scores, weights, of_scores] = [0, 1, 2].map(|at| blocks.slice(at * count, count));
            work.weigh(scores, weights)?;
            to[2].map_or(Ok(()), |to| work.spread(weights, gradient, to))?;
            let of_weights = weights;
            work.compare(gradient, values, of_weights, [attention.factor(), 0.0])?;
            work.adjust(Adjust::Weights, of_weights);
            self.softmax_gradient(Softmax::Probabilities, scores, &[], of_weights, of_scores)?;
            if !biases.is_empty() {
                work.adjust(Adjust::PassBack { to: biases, factor: attention.factor().recip() }, of_scores);
            }
            to[0].map_or(Ok(()), |to| work.mix(of_scores, keys, to))?;
            to[1].map_or(Ok(()), |to| work.spread(of_scores, queries, to))?;
        }
        Ok(())
    }
}

#[cfg(feature = "cubecl")]
pub(super) mod device {
    use cubecl::prelude::*;

    use crate::kernels::memory::{Memory, thread};

    #[cube]
    pub(in crate::kernels) fn mask(memory: &Memory) {
        let (element, width, block) = (thread(), memory.number(1), memory.operand(0));
        if element < memory.number(0) {
            let (row, column) = (element / width, element % width);
            let (is_seen, scaled) = (
                column < memory.word(memory.number(2) + row),
                memory.constant(3) * memory.get(block, row, column),
            );
            memory.put(block, row, column, select(is_seen, scaled, memory.constant(4)));
        }
    }
}

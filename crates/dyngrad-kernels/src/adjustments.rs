//! What attention does to single scores: a mask, a bias and dropout.

use crate::random::RandomKey;
use crate::rows::{Rows, RowsMut, Write};

/// Where an array has its number for each head, query and key of one segment.
#[derive(Clone, Copy, Debug)]
pub struct Pairs {
    /// The array's place in a list.
    pub array: usize,
    /// The row and the column of the first number.
    pub first: [u32; 2],
    /// The rows and columns from one head to the next, and then the same for queries and for keys.
    pub steps: [[u32; 2]; 3],
}

/// What happens to the scores of one segment.
#[derive(Clone, Copy, Debug)]
pub struct Adjustments {
    /// A key is hidden where this is zero.
    pub mask: Option<Pairs>,
    /// Added to the scaled scores.
    pub bias: Option<Pairs>,
    /// Where the gradient of each score goes. No two scores may share a place.
    pub bias_gradient: Option<Pairs>,
    /// For dropout: the array that holds the seed, and a number for this segment among those that share it.
    pub seed: Option<(usize, u32)>,
}

/// The scores of one query for one head.
#[derive(Clone, Copy)]
pub struct ScoreLine {
    /// Among the heads of the queries.
    pub head: usize,
    /// Within the segment.
    pub query: usize,
}

impl ScoreLine {
    /// What a seed is multiplied by, to give the element of the sequence at which the keys start.
    pub const SEED_SPREAD: u32 = 0x9e37_79b9;

    /// The sequence that its dropout draws from, in the segment with this number.
    pub fn draws(self, segment: u32) -> RandomKey {
        RandomKey::new(segment.into(), self.head as u64, self.query as u64)
    }
}

impl Pairs {
    /// The row and column for a key.
    #[inline(always)]
    pub fn place(&self, ScoreLine { head, query }: ScoreLine, key: usize) -> [usize; 2] {
        [0, 1].map(|side| {
            let [per_head, per_query, per_key] = self.steps.map(|step| step[side] as usize);
            self.first[side] as usize + head * per_head + query * per_query + key * per_key
        })
    }

    #[inline(always)]
    fn combine(
        &self,
        arrays: &[Rows<'_>],
        line: ScoreLine,
        scores: &mut [f32],
        rule: impl Fn(f32, f32) -> f32,
    ) {
        let array = &arrays[self.array];
        if self.steps[2] == [0, 1] {
            let [row, column] = self.place(line, 0);
            let numbers = &array.row(row)[column..][..scores.len()];
            return scores.iter_mut().zip(numbers).for_each(|(score, &number)| *score = rule(*score, number));
        }
        for (key, score) in scores.iter_mut().enumerate() {
            let [row, column] = self.place(line, key);
            *score = rule(*score, array.row(row)[column]);
        }
    }
}

impl Adjustments {
    pub(crate) fn apply(&self, arrays: &[Rows<'_>], line: ScoreLine, scores: &mut [f32]) {
        if let Some(bias) = &self.bias {
            bias.combine(arrays, line, scores, |score, bias| score + bias);
        }
        if let Some(mask) = &self.mask {
            mask.combine(
                arrays,
                line,
                scores,
                |score, seen| if seen == 0.0 { f32::NEG_INFINITY } else { score },
            );
        }
    }

    /// Does the same to a line of weights and to its gradient, whenever it is called.
    pub(crate) fn drop_out(&self, arrays: &[Rows<'_>], rate: f32, line: ScoreLine, weights: &mut [f32]) {
        let Some((array, segment)) = self.seed else { return };
        let first = arrays[array].row(0)[0].to_bits().wrapping_mul(ScoreLine::SEED_SPREAD);
        let (draws, kept) = (line.draws(segment), 1.0 / (1.0 - rate));
        for (key, weight) in weights.iter_mut().enumerate() {
            *weight *= if draws.uniform(first.wrapping_add(key as u32)) < rate { 0.0 } else { kept };
        }
    }

    /// # Safety
    /// No other thread may pass back the same line of this segment meanwhile.
    pub(crate) unsafe fn pass_back(
        &self,
        to: &[Option<(RowsMut<'_>, Write)>],
        line: ScoreLine,
        gradient: &[f32],
    ) {
        let Some(pairs) = &self.bias_gradient else { return };
        let Some((to, write)) = &to[pairs.array] else { return };
        assert!(to.distinct && pairs.place(line, gradient.len() - 1)[1] < to.width());
        // With the heads last, the keys are in different rows.
        let run = if pairs.steps[2] == [0, 1] { gradient.len() } else { 1 };
        for (key, slopes) in gradient.chunks(run).enumerate() {
            let [row, column] = pairs.place(line, key);
            // SAFETY: the elements lie within the row, and belong to these scores alone.
            let elements = unsafe { std::slice::from_raw_parts_mut(to.rows.start(row).add(column), run) };
            for (element, &slope) in elements.iter_mut().zip(slopes) {
                *element = if *write == Write::Add { *element + slope } else { slope };
            }
        }
    }
}

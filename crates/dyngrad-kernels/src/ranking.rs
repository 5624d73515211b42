//! The positions of the largest elements, in time that is close to that of reading them.

use crate::integers::{integer_in, word_of};

/// Elements that are compared together, in a loop that the compiler vectorises.
const LANES: usize = 32;
/// The search for the first notes which block of this many has it.
const BLOCK: usize = 16 * LANES;
/// So few candidates are ordered by counting those before each, which takes no branch.
const MOST_COUNTED: usize = 48;

/// An order of words, as floats or as integers. NaN comes first, and ties go to the lower position.
#[derive(Clone, Copy)]
pub(crate) struct Order {
    /// All ones if the smallest comes first.
    flip: i32,
    /// All ones for floats.
    float: i32,
}

impl Order {
    pub(crate) const LARGEST: Self = Self::new(true, true);

    pub(crate) const fn new(is_descending: bool, is_float: bool) -> Self {
        Self { flip: is_descending as i32 - 1, float: -(is_float as i32) }
    }

    /// The higher, the earlier.
    #[inline(always)]
    pub(crate) fn rank(self, word: f32) -> i32 {
        let bits = integer_in(word);
        let (size, sign) = (bits & i32::MAX & self.float, bits >> 31 & self.float);
        let signed = (bits ^ sign & i32::MAX).wrapping_sub(sign);
        // With a choice here, an optimised build branches on each word instead of using vectors.
        let is_nan = (integer_in(f32::INFINITY) - size) >> 31;
        (signed ^ self.flip) & !is_nan | is_nan & i32::MAX
    }

    /// The best word is an extreme of the bits, with or without a sign. Those are cheaper to find than each word's rank.
    #[inline(always)]
    fn highest(self, words: &[f32]) -> i32 {
        let Some(first) = words.first().map(|&word| integer_in(word)) else { return i32::MIN };
        let (mut most, mut least, mut most_unsigned) = (first, first, first as u32);
        for bits in words.iter().map(|&word| integer_in(word)) {
            (most, least, most_unsigned) = (most.max(bits), least.min(bits), most_unsigned.max(bits as u32));
        }
        let ranks = [most, least, most_unsigned as i32].map(|bits| self.rank(word_of(bits)));
        ranks[0].max(ranks[1]).max(ranks[2])
    }

    /// A bit for each of up to 32 words, which says whether it reaches the `bar`.
    #[inline(always)]
    fn reaching(self, words: &[f32], bar: i32) -> u32 {
        let mut bits = 0;
        for (lane, &word) in words.iter().enumerate() {
            bits |= u32::from(self.rank(word) >= bar) << (lane % LANES);
        }
        bits
    }

    /// [`first`](Self::first) for a few words.
    #[inline(always)]
    pub(crate) fn first_of_few(self, words: &[f32]) -> usize {
        let (mut best, mut bar) = (0u32, i32::MIN);
        for (at, &word) in (0..).zip(words) {
            (best, bar) = (if self.rank(word) > bar { at } else { best }, bar.max(self.rank(word)));
        }
        best as usize
    }

    /// The position of the first word.
    #[inline(always)]
    pub(crate) fn first(self, words: &[f32]) -> usize {
        let ((blocks, rest), mut best, mut bar) = (words.as_chunks::<BLOCK>(), 0, i32::MIN);
        for (index, block) in blocks.iter().enumerate() {
            let highest = self.highest(block);
            (best, bar) = if highest > bar { (index * BLOCK, highest) } else { (best, bar) };
        }
        let highest = self.highest(rest);
        (best, bar) = if highest > bar { (blocks.len() * BLOCK, highest) } else { (best, bar) };
        for chunk in words[best..].as_chunks::<LANES>().0 {
            match self.reaching(chunk, bar) {
                0 => best += LANES,
                bits => return best + bits.trailing_zeros() as usize,
            }
        }
        best + self.first_of_few(&words[best..])
    }

    /// Ascending in this order, with the position as its low half.
    #[inline(always)]
    fn key(self, word: f32, position: usize) -> i64 {
        i64::from(!self.rank(word)) << 32 | position as i64
    }

    /// A rank that at least `count` words reach, and seldom many more: so many lanes have a word that does.
    #[inline(always)]
    fn first_bar(self, words: &[f32], count: usize) -> i32 {
        if count > LANES / 2 || words.len() < 2 * LANES {
            return i32::MIN;
        }
        let mut lanes = [i32::MIN; LANES];
        for chunk in words.as_chunks::<LANES>().0 {
            for (lane, &word) in lanes.iter_mut().zip(chunk) {
                *lane = self.rank(word).max(*lane);
            }
        }
        let mut reached_by = [0; LANES];
        for other in lanes {
            reached_by.iter_mut().zip(lanes).for_each(|(count, lane)| *count += u32::from(other >= lane));
        }
        let bars =
            lanes.iter().zip(reached_by).map(|(&lane, by)| if by >= count as u32 { lane } else { i32::MIN });
        bars.fold(i32::MIN, i32::max)
    }

    /// Fills `positions` with those of the first words, as integers. `keys` is room to work in.
    #[inline(always)]
    pub(crate) fn list(self, words: &[f32], positions: &mut [f32], keys: &mut Vec<i64>) {
        let count = positions.len();
        keys.clear();
        match count {
            0 => return,
            1 => return positions[0] = word_of(self.first(words) as i32),
            _ if words.len() <= LANES.max(2 * count) => {
                keys.resize(words.len(), 0);
                keys.iter_mut()
                    .zip(words)
                    .enumerate()
                    .for_each(|(at, (key, &word))| *key = self.key(word, at));
            }
            _ => self.collect(words, count, keys),
        }
        if keys.len() <= MOST_COUNTED {
            return place_by_counting(keys, positions);
        }
        keys.sort_unstable();
        positions.iter_mut().zip(keys).for_each(|(to, key)| *to = word_of(*key as i32));
    }

    /// [`list`](Self::list) for fewer words than a vector has.
    #[inline(always)]
    pub(crate) fn list_few(self, words: &[f32], positions: &mut [f32]) {
        let mut keys = [0; 16];
        keys.iter_mut().zip(words).enumerate().for_each(|(at, (key, &word))| *key = self.key(word, at));
        place_by_counting(&keys[..words.len()], positions);
    }

    /// Candidates pile up to twice the count. The best are then picked, and the worst of those sets the bar.
    #[inline(always)]
    fn collect(self, words: &[f32], count: usize, keys: &mut Vec<i64>) {
        let (mut bar, (chunks, rest)) = (self.first_bar(words, count), words.as_chunks::<LANES>());
        for index in 0..=chunks.len() {
            let mut bits = match chunks.get(index) {
                Some(chunk) => self.reaching(chunk, bar),
                None => self.reaching(rest, bar),
            };
            while bits != 0 {
                let at = index * LANES + bits.trailing_zeros() as usize;
                keys.push(self.key(words[at], at));
                bits &= bits - 1;
            }
            if keys.len() > MOST_COUNTED.max(2 * count) {
                let worst = !(*keys.select_nth_unstable(count - 1).1 >> 32) as i32;
                keys.truncate(count);
                let Some(above) = worst.checked_add(1) else { return };
                bar = above;
            }
        }
    }
}

#[inline(always)]
fn place_by_counting(keys: &[i64], positions: &mut [f32]) {
    let mut unwanted = 0.0;
    for &key in keys {
        let place = keys.iter().fold(0, |before, &other| before + usize::from(other < key));
        let to = std::hint::select_unpredictable(
            place < positions.len(),
            positions.as_mut_ptr().wrapping_add(place),
            &raw mut unwanted,
        );
        // SAFETY: it is one of the positions, or the local.
        unsafe { *to = word_of(key as i32) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_order_is_that_of_a_stable_sort() {
        let kinds = [f32::NAN, -f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 0.0, -0.0, 1e-40, -1e-40];
        let mut state = 1u32;
        let mut next = |bound: usize| {
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            (state >> 8) as usize % bound
        };
        for trial in 0..1000 {
            let (len, spread) = (1 + next([15, 70, 900, 900][trial / 2 % 4]), [9, 40, 5000][trial % 3]);
            let (is_descending, is_float) = (trial % 2 == 0, trial % 5 > 0);
            let draw = |at: usize| match next(spread) {
                _ if trial % 7 == 0 => at as f32,
                drawn => kinds.get(drawn).copied().unwrap_or(drawn as f32 - 20.0),
            };
            let values: Vec<f32> = (0..len).map(draw).collect();
            let mut expected = Vec::from_iter(0..len as i32);
            expected.sort_by(|&a, &b| {
                let number = |word: f32| if is_float { f64::from(word) } else { integer_in(word).into() };
                let [a, b] =
                    [a, b].map(|at| number(values[at as usize]) * if is_descending { 1.0 } else { -1.0 });
                b.partial_cmp(&a).unwrap_or(b.is_nan().cmp(&a.is_nan()))
            });
            let order = Order::new(is_descending, is_float);
            for count in [0, 1, next(len.min(9)), next(len), len] {
                let mut positions = vec![0.0; count];
                order.list(&values, &mut positions, &mut Vec::new());
                assert_eq!(bytemuck::cast_slice::<_, i32>(&positions), &expected[..count], "{values:?}");
                if len < 16 {
                    positions.fill(0.0);
                    order.list_few(&values, &mut positions);
                    assert_eq!(bytemuck::cast_slice::<_, i32>(&positions), &expected[..count], "{values:?}");
                }
            }
        }
    }
}

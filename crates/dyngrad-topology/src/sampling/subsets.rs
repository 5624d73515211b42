//! Uniform subsets of a range, by Floyd's method: one draw for each member.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::draws::Draws;

const WORD: u32 = u64::BITS;

/// Up to this many words for each member, reading the marks in order is quicker than sorting.
const SCANNED_WORDS: usize = 4;

pub(super) struct Subsets {
    draws: Draws,
    /// A bit for each candidate, all clear between subsets.
    marks: Vec<u64>,
}

impl Subsets {
    pub(super) fn new(draws: Draws) -> Self {
        Self { draws, marks: Vec::new() }
    }

    /// Appends `count` different numbers of `range` to `chosen` in ascending order, or all if it has no more.
    #[inline]
    pub(super) fn choose(&mut self, range: Range<u32>, count: usize, chosen: &mut Vec<u32>) {
        let len = range.end - range.start;
        if len as usize <= count {
            chosen.extend(range);
        } else if len <= WORD {
            let mut marks = 0u64;
            let mut take = |drawn: u32, last: u32| {
                marks |= 1 << std::hint::select_unpredictable(marks >> drawn & 1 == 0, drawn, last);
            };
            let mut last = len - count as u32;
            while last + 4 <= len {
                let drawn = self.draws.below_each([1, 2, 3, 4].map(|more| last + more));
                (0..4).for_each(|at| take(drawn[at], last + at as u32));
                last += 4;
            }
            (last..len).for_each(|last| take(self.draws.below(last + 1), last));
            chosen.extend((0..count).map(|_| range.start + take_lowest(&mut marks)));
        } else {
            let first = chosen.len();
            chosen.resize(first + count, 0);
            self.choose_among_many(len, &mut chosen[first..]);
            chosen[first..].iter_mut().for_each(|member| *member += range.start);
        }
    }

    /// As [`choose`](Self::choose), among the numbers that are allowed. It looks at few others than it takes.
    pub(super) fn choose_allowed(
        &mut self,
        range: Range<u32>,
        count: usize,
        is_allowed: impl Fn(u32) -> bool,
        chosen: &mut Vec<u32>,
    ) {
        if range.len() <= count {
            return chosen.extend(range.filter(|&member| is_allowed(member)));
        }
        let first = chosen.len();
        self.choose(range.clone(), count, chosen);
        if chosen[first..].iter().all(|&member| is_allowed(member)) {
            return;
        }
        // No allowed number is favoured by going on with those that have not been drawn.
        let drawn = chosen.split_off(first);
        chosen.extend(drawn.iter().filter(|&&member| is_allowed(member)));
        let mut seen = FxHashSet::from_iter(drawn);
        while chosen.len() - first < count && 2 * seen.len() < range.len() {
            let member = range.start + self.draws.below(range.len() as u32);
            chosen.extend((seen.insert(member) && is_allowed(member)).then_some(member));
        }
        if chosen.len() - first < count {
            let rest: Vec<_> = range.filter(|member| !seen.contains(member) && is_allowed(*member)).collect();
            let missing = chosen.len();
            self.choose(0..rest.len() as u32, first + count - missing, chosen);
            chosen[missing..].iter_mut().for_each(|member| *member = rest[*member as usize]);
        }
        chosen[first..].sort_unstable();
    }

    pub(super) fn draws(&mut self) -> &mut Draws {
        &mut self.draws
    }

    fn choose_among_many(&mut self, len: u32, members: &mut [u32]) {
        let words = len.div_ceil(WORD) as usize;
        if self.marks.len() < words {
            self.marks = vec![0; words.next_power_of_two()];
        }
        let marks = &mut self.marks[..words];
        for (last, member) in (len - members.len() as u32..len).zip(&mut *members) {
            let drawn = self.draws.below(last + 1);
            let is_taken = marks[(drawn / WORD) as usize] >> (drawn % WORD) & 1 == 1;
            *member = std::hint::select_unpredictable(is_taken, last, drawn);
            marks[(*member / WORD) as usize] |= 1 << (*member % WORD);
        }
        if words <= SCANNED_WORDS * members.len() {
            let mut word = 0;
            for member in members {
                while marks[word] == 0 {
                    word += 1;
                }
                *member = word as u32 * WORD + take_lowest(&mut marks[word]);
            }
        } else {
            members.iter().for_each(|member| marks[(member / WORD) as usize] = 0);
            members.sort_unstable();
        }
    }
}

#[inline(always)]
fn take_lowest(marks: &mut u64) -> u32 {
    let lowest = marks.trailing_zeros();
    *marks &= *marks - 1;
    lowest
}

//! Which row of which matrix holds each step of some sequences. There is a matrix for each position, and sequences that
//! have been equal so far share a row of it.

use std::hash::Hash;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::base::memory::{extend, give_up, make_room, refusal};

/// Rows are shared while that saves one in so many. It costs a copy.
const LEAST_SAVED: usize = 8;

pub(super) fn is_worth_sharing(distinct: usize, all: usize) -> bool {
    LEAST_SAVED * (all - distinct) >= all
}

/// Numbers keys from zero, equal ones alike.
pub(super) struct Classes<K>(FxHashMap<K, u32>);

impl<K: Hash + Eq> Classes<K> {
    /// Only within `fallibly`.
    pub(super) fn with_room(count: usize) -> Self {
        let mut known = FxHashMap::default();
        known.try_reserve(count).unwrap_or_else(|_| give_up(refusal::<(K, u32)>(0, count)));
        Self(known)
    }

    #[inline(always)]
    pub(super) fn of(&mut self, key: K) -> u32 {
        let next = self.0.len() as u32;
        *self.0.entry(key).or_insert(next)
    }
}

pub(super) struct Layout {
    pub levels: Vec<Level>,
    /// For the rows of all levels, end to end: the first sequence that has it, and the position.
    pub leaders: Vec<[u32; 2]>,
    /// By step: its row in its level.
    pub rows: Vec<u32>,
}

/// The matrix for one position.
pub(super) struct Level {
    /// Among the leaders.
    pub rows: Range<usize>,
    /// The row of the level before that each continues, unless that has the same number.
    pub parents: Option<Vec<u32>>,
}

impl Layout {
    /// `steps` says where each sequence's are, and the longest comes first. `starts` has a class for each sequence, and `inputs`
    /// one for each step. Only within `fallibly`.
    pub(super) fn new(steps: &[Range<usize>], starts: Vec<u32>, inputs: &[u32]) -> Self {
        let (mut levels, mut leaders, mut rows) = (Vec::new(), Vec::new(), Vec::new());
        extend(&mut rows, std::iter::repeat_n(0, inputs.len()));
        make_room(&mut levels, steps[0].len());
        let (mut last, mut is_sharing) = (starts, true);
        for time in 0..steps[0].len() {
            last.truncate(steps.partition_point(|own| own.len() > time));
            let (first, mut parents) = (leaders.len(), Vec::with_capacity(last.len()));
            let mut own = Vec::from_iter(0..last.len() as u32);
            if is_sharing {
                let mut classes = Classes::with_room(last.len());
                let shared =
                    last.iter().zip(steps).map(|(&row, own)| classes.of([row, inputs[own.start + time]]));
                let shared = Vec::from_iter(shared);
                is_sharing = is_worth_sharing(classes.0.len(), last.len());
                own = if is_sharing { shared } else { own };
            }
            make_room(&mut leaders, last.len());
            for (sequence, &row) in own.iter().enumerate() {
                if row as usize == parents.len() {
                    parents.push(last[sequence]);
                    leaders.push([sequence as u32, time as u32]);
                }
                rows[steps[sequence].start + time] = row;
            }
            let is_in_order = time == 0 || (0..).zip(&parents).all(|(row, &parent)| row == parent);
            levels.push(Level { rows: first..leaders.len(), parents: (!is_in_order).then_some(parents) });
            last = own;
        }
        Self { levels, leaders, rows }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sequences_share_rows_until_they_differ() {
        let inputs = [b"tree", &b"trap"[..], b"cat", b"tr"].concat().into_iter().map(u32::from);
        let layout = Layout::new(&[0..4, 4..8, 8..11, 11..13], vec![0; 4], &Vec::from_iter(inputs));
        let levels = Vec::from_iter(layout.levels.into_iter().map(|level| (level.rows.len(), level.parents)));
        assert_eq!(levels, [(2, None), (2, None), (3, Some(vec![0, 0, 1])), (2, None)]);
        assert_eq!(layout.rows, [0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 2, 0, 0]);
    }
}

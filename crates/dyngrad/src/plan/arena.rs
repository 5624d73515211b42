//! Hands out offsets in a graph's working memory, which is a few chunks that never move.

use std::collections::{BTreeMap, BTreeSet};

use super::{Address, Buffer};

const FIRST_CHUNK: usize = 16 << 10;
/// Leaves room to add a row's length to any offset.
const LARGEST_CHUNK: usize = 1 << 31;
/// Allocations start on a cache line.
const ALIGNMENT: u32 = 16;
/// Memory above this many floats is given up after a graph that used little of it.
const ALWAYS_KEPT: usize = 32 << 20;
/// New pages for this many floats cost less than crossing the ends of small chunks in every graph.
const ALWAYS_JOINED: usize = 1 << 20;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Allocation {
    pub start: Address,
    pub len: u32,
}

#[derive(Clone, Default)]
pub(crate) struct Arena {
    chunks: Vec<usize>,
    /// The chunk that is being filled, and where its unused part starts. The chunks after it are free.
    current: usize,
    top: u32,
    gaps: BTreeMap<Address, u32>,
    gaps_by_len: BTreeSet<(u32, Address)>,
    /// How far `top` has been since [`watch`](Self::watch).
    highest: u32,
    /// Free, but not to be used for now.
    set_aside: Vec<Allocation>,
    live: usize,
    peak: usize,
}

impl Arena {
    /// The length that the back end must give each chunk.
    pub(crate) fn chunks(&self) -> &[usize] {
        &self.chunks
    }

    /// The floats in use.
    pub(crate) fn live(&self) -> usize {
        self.live
    }

    /// Takes the smallest gap that fits, or else new memory.
    pub(crate) fn allocate(&mut self, len: u32) -> Allocation {
        let len = len.next_multiple_of(ALIGNMENT);
        if len == 0 {
            return Allocation { start: Address::NOWHERE, len };
        }
        let Some(&(room, start)) = self.gaps_by_len.range((len, Address::NOWHERE)..).next() else {
            return self.allocate_on_top(len);
        };
        self.remove_gap(start, room);
        self.add_gap(start.plus(len), room - len);
        self.lend(start, len)
    }

    /// Takes memory that has not been in use since [`watch`](Self::watch).
    pub(super) fn allocate_untouched(&mut self, len: u32) -> Allocation {
        if len == 0 {
            return self.allocate(0);
        }
        let used = Allocation { start: self.end(), len: self.highest - self.top };
        self.top = self.highest;
        let memory = self.allocate_on_top(len.next_multiple_of(ALIGNMENT));
        self.make_available(used);
        memory
    }

    #[inline]
    fn allocate_on_top(&mut self, len: u32) -> Allocation {
        while let Some(&chunk) = self.chunks.get(self.current)
            && chunk - (self.top as usize) < len as usize
        {
            self.add_gap(self.end(), chunk as u32 - self.top);
            (self.current, self.top, self.highest) = (self.current + 1, 0, 0);
        }
        if self.current == self.chunks.len() {
            let doubled = self.chunks.iter().sum::<usize>().clamp(FIRST_CHUNK, LARGEST_CHUNK);
            self.chunks.push(doubled.max(len as usize));
        }
        let start = self.end();
        self.top += len;
        self.highest = self.highest.max(self.top);
        self.lend(start, len)
    }

    #[inline]
    fn lend(&mut self, start: Address, len: u32) -> Allocation {
        self.live += len as usize;
        self.peak = self.peak.max(self.live);
        Allocation { start, len }
    }

    pub(crate) fn free(&mut self, memory: Allocation) {
        self.live -= memory.len as usize;
        self.make_available(memory);
    }

    /// Frees memory that must not be used again before [`take_back`](Self::take_back).
    pub(super) fn free_later(&mut self, memory: Allocation) {
        self.live -= memory.len as usize;
        self.set_aside.push(memory);
    }

    /// Starts to follow which memory has been in use.
    pub(super) fn watch(&mut self) {
        self.highest = self.top;
    }

    /// Keeps whatever has been freed since [`watch`](Self::watch) from being used again, until [`take_back`](Self::take_back).
    pub(super) fn set_aside_freed(&mut self) {
        let gaps = std::mem::take(&mut self.gaps).into_iter().chain([(self.end(), self.highest - self.top)]);
        self.set_aside.extend(gaps.map(|(start, len)| Allocation { start, len }));
        self.gaps_by_len.clear();
        self.top = self.highest;
    }

    pub(super) fn take_back(&mut self) {
        while let Some(memory) = self.set_aside.pop() {
            self.make_available(memory);
        }
    }

    fn make_available(&mut self, Allocation { mut start, mut len }: Allocation) {
        if len == 0 {
            return;
        }
        if let Some((&before, &room)) = self.gaps.range(..start).next_back()
            && before.plus(room) == start
        {
            self.remove_gap(before, room);
            (start, len) = (before, len + room);
        }
        if let Some(&room) = self.gaps.get(&start.plus(len)) {
            self.remove_gap(start.plus(len), room);
            len += room;
        }
        if start.plus(len) == self.end() { self.top = start.offset } else { self.add_gap(start, len) }
    }

    /// Frees everything. Joining chunks loses the pages that they have touched, so it is done only for the smallest, or
    /// where the room wasted at their ends would matter.
    pub(crate) fn clear(&mut self) {
        let total = self.chunks.iter().sum::<usize>().min(LARGEST_CHUNK);
        if total > ALWAYS_KEPT {
            self.chunks.clear();
            self.chunks.extend((self.peak >= total / 16).then_some(total));
        }
        while let [first, second, ..] = self.chunks[..]
            && first + second <= ALWAYS_JOINED
        {
            self.chunks.splice(..2, [first + second]);
        }
        self.gaps.clear();
        self.gaps_by_len.clear();
        self.set_aside.clear();
        (self.current, self.top, self.live, self.peak) = (0, 0, 0, 0);
    }

    /// Gives up all but the first `count` chunks, which hold all that is still in use. If nothing is, it gives up all.
    pub(crate) fn keep_chunks(&mut self, count: usize) {
        self.take_back();
        if self.live == 0 || count == 0 {
            *self = Self::default();
        } else if count < self.chunks.len() {
            self.chunks.truncate(count);
            (self.current, self.top) = (count - 1, self.chunks[count - 1] as u32);
            let is_kept = |start: &Address| start.buffer < Buffer::Arena(count as u32);
            self.gaps.retain(|start, _| is_kept(start));
            self.gaps_by_len.retain(|(_, start)| is_kept(start));
        }
    }

    fn end(&self) -> Address {
        Address { buffer: Buffer::Arena(self.current as u32), offset: self.top }
    }

    fn add_gap(&mut self, start: Address, len: u32) {
        if len > 0 {
            self.gaps.insert(start, len);
            self.gaps_by_len.insert((len, start));
        }
    }

    fn remove_gap(&mut self, start: Address, len: u32) {
        self.gaps.remove(&start);
        self.gaps_by_len.remove(&(len, start));
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::Xoshiro256PlusPlus;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn allocations_never_overlap_and_memory_stays_near_the_peak() {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
        let (mut arena, mut held) = (Arena::default(), Vec::<Allocation>::new());
        for _ in 0..5000 {
            if held.len() > rng.random_range(0..60) {
                arena.free(held.swap_remove(rng.random_range(0..held.len())));
                continue;
            }
            let new = arena.allocate(rng.random_range(1..20_000));
            let Buffer::Arena(chunk) = new.start.buffer else { panic!("{new:?} is outside the arena") };
            assert!((new.start.offset + new.len) as usize <= arena.chunks()[chunk as usize]);
            assert!(
                held.iter()
                    .all(|old| old.start.plus(old.len) <= new.start || new.start.plus(new.len) <= old.start)
            );
            held.push(new);
        }
        assert!(arena.chunks().iter().sum::<usize>() <= 4 * arena.peak);
        held.into_iter().for_each(|allocation| arena.free(allocation));
        assert_eq!((arena.live(), arena.top), (0, 0));
    }

    #[test]
    fn the_next_graph_fills_the_same_large_chunks() {
        let mut arena = Arena::default();
        let fill = |arena: &mut Arena| (0..400).for_each(|_| _ = arena.allocate(1 << 13));
        fill(&mut arena);
        arena.clear();
        fill(&mut arena);
        assert_eq!(arena.chunks(), [1 << 20, 1 << 20, 2 << 20]);
    }
}

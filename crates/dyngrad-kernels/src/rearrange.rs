//! Copies rows in a pattern of nested axes, so that no address has to be listed for each row.

use std::ops::Range;
use std::slice::{from_raw_parts, from_raw_parts_mut};

use crate::cpu::Cpu;
use crate::narrow::{with_width, with_write, write_piece};
use crate::rows::{Rows, RowsMut, Write};

/// The innermost axes are spelled out in a table of offsets, while they cover no more floats than this.
const TABLED_FLOATS: usize = 1024;

/// One axis of a [`Pattern`]. Each pair is for the source and then for the target.
#[derive(Clone, Debug)]
pub struct Axis {
    /// The number of entries.
    pub len: usize,
    /// The rows from one entry to the next.
    pub steps: [isize; 2],
    /// The entries of a side that does not go through them in order.
    pub listed: [Option<Vec<u32>>; 2],
}

impl Axis {
    /// An axis that goes forward on both sides.
    pub fn strided(len: usize, steps: [usize; 2]) -> Self {
        Self { len, steps: steps.map(usize::cast_signed), listed: [None, None] }
    }

    /// The lowest and highest offset on one side, in rows.
    fn reach(&self, side: usize) -> [isize; 2] {
        let last = match &self.listed[side] {
            Some(listed) => listed[..self.len].iter().fold(0, |last, &entry| last.max(entry)) as usize,
            None => self.len - 1,
        };
        let end = last.cast_signed() * self.steps[side];
        [end.min(0), end.max(0)]
    }
}

/// Pairs rows of a source with rows of a target: one pair for each choice of an entry on every axis.
#[derive(Clone, Debug)]
pub struct Pattern {
    /// The pair at which all offsets are zero.
    pub first: [usize; 2],
    /// From the outermost.
    pub axes: Vec<Axis>,
}

impl Pattern {
    /// The number of pairs.
    pub fn count(&self) -> usize {
        self.axes.iter().map(|axis| axis.len).product()
    }

    /// The same pairs, from the target to the source.
    pub fn reversed(mut self) -> Self {
        self.first.reverse();
        for axis in &mut self.axes {
            axis.steps.reverse();
            axis.listed.reverse();
        }
        self
    }

    /// Whether it is sure that no row of the target is in two pairs.
    pub fn has_distinct_targets(&self) -> bool {
        let mut axes = Vec::from_iter(self.axes.iter().filter(|axis| axis.len > 1));
        axes.sort_by_key(|axis| axis.steps[1].unsigned_abs());
        let span_with = |span: usize, axis: &&Axis| {
            let step = axis.steps[1].unsigned_abs();
            (axis.listed[1].is_none() && step >= span).then_some(span + step * (axis.len - 1))
        };
        axes.iter().try_fold(1, span_with).is_some()
    }

    /// The pairs, in order.
    pub fn pairs(&self) -> impl Iterator<Item = [usize; 2]> {
        let (walks, first) = (self.walks([1, 1]), self.first.map(usize::cast_signed));
        (0..self.count()).map(move |pair| plus(first, offsets_of(&walks, pair)).map(isize::cast_unsigned))
    }

    fn walks(&self, [from, to]: [isize; 2]) -> Vec<Walk<'_>> {
        let walks = self.axes.iter().map(|Axis { len, steps, listed }| Walk {
            len: *len,
            steps: [steps[0] * from, steps[1] * to],
            listed: [listed[0].as_deref(), listed[1].as_deref()],
        });
        walks.filter(|walk| walk.len != 1 || walk.listed != [None, None]).collect()
    }
}

/// An axis whose steps are in floats.
#[derive(Clone, Copy)]
struct Walk<'a> {
    len: usize,
    steps: [isize; 2],
    listed: [Option<&'a [u32]>; 2],
}

impl Walk<'_> {
    #[inline(always)]
    fn offsets(&self, index: usize) -> [isize; 2] {
        let entry =
            |side: usize| self.listed[side].map_or(index, |listed| listed[index] as usize).cast_signed();
        [entry(0) * self.steps[0], entry(1) * self.steps[1]]
    }
}

#[inline(always)]
fn plus(a: [isize; 2], b: [isize; 2]) -> [isize; 2] {
    [a[0] + b[0], a[1] + b[1]]
}

/// The offsets of one choice of entries, which are counted with the last axis fastest.
fn offsets_of(walks: &[Walk<'_>], choice: usize) -> [isize; 2] {
    let add = |(total, rest), walk: &Walk<'_>| (plus(total, walk.offsets(rest % walk.len)), rest / walk.len);
    walks.iter().rev().fold(([0, 0], choice), add).0
}

impl Cpu {
    /// Copies or adds the rows of `from` to those of `to` that `pattern` pairs them with, in order. The rows of both
    /// must be evenly spaced.
    pub fn rearrange(&self, pattern: &Pattern, from: Rows<'_>, to: RowsMut<'_>, write: Write) {
        assert_eq!(from.width(), to.width());
        let (sides, mut piece) = ([from, to.rows], from.width());
        if pattern.count() == 0 || piece == 0 {
            return;
        }
        for (side, rows) in sides.iter().enumerate() {
            let first = [pattern.first[side].cast_signed(); 2];
            let [low, high] = pattern.axes.iter().fold(first, |reach, axis| plus(reach, axis.reach(side)));
            assert!(low >= 0 && high.cast_unsigned() < rows.count());
        }
        let mut walks = pattern.walks(sides.map(|rows| rows.stride().expect("even rows").cast_signed()));
        while let Some(walk) =
            walks.pop_if(|walk| walk.steps == [piece.cast_signed(); 2] && walk.listed == [None, None])
        {
            piece *= walk.len;
        }
        let mut table = vec![[0, 0]];
        while let Some(walk) = walks.pop_if(|walk| table.len() * walk.len * piece <= TABLED_FLOATS) {
            let inner = std::mem::take(&mut table);
            table.reserve(inner.len() * walk.len);
            (0..walk.len)
                .for_each(|index| table.extend(inner.iter().map(|&entry| plus(walk.offsets(index), entry))));
        }
        let line = walks.pop().unwrap_or(Walk { len: 1, steps: [0, 0], listed: [None, None] });
        // The table goes on over several entries of the line, unless those are listed.
        let entries = table.len();
        let repeats =
            if line.listed == [None, None] { (TABLED_FLOATS / (entries * piece)).min(line.len) } else { 1 };
        for at in entries..repeats * entries {
            table.push(plus(table[at - entries], line.steps));
        }
        let items = line.len * walks.iter().map(|walk| walk.len).product::<usize>();
        let cycles = if pattern.has_distinct_targets() { items * entries * (2 + piece / 3) } else { 0 };
        self.share(to.shareable(cycles), |part| {
            let (mine, firsts) = (part.of(items), [0, 1].map(|side| sides[side].start(pattern.first[side])));
            for outer in mine.start / line.len..mine.end.div_ceil(line.len) {
                let (offsets, first) = (offsets_of(&walks, outer), outer * line.len);
                let starts = [0, 1].map(|side| firsts[side].wrapping_offset(offsets[side]));
                let indices = mine.start.max(first) - first..line.len.min(mine.end - first);
                // SAFETY: every pair was checked to lie within the rows, and threads share only distinct targets.
                unsafe { copy_line(starts, line, indices, (&table, entries), piece, write) };
            }
        });
    }
}

/// Writes so many `entries` for each of the `indices` along `line`. The `table` has the offsets for one index or more.
///
/// # Safety
/// The pieces must be readable from the first start, and the caller must have those from the second to itself.
unsafe fn copy_line(
    [from, to]: [*mut f32; 2],
    line: Walk<'_>,
    indices: Range<usize>,
    (table, entries): (&[[isize; 2]], usize),
    piece: usize,
    write: Write,
) {
    with_write!(write, |write| with_width!(piece, |piece| {
        macro_rules! copy {
            ($offsets:expr) => {{
                let [source, target] = $offsets;
                let (from, to) = (from.wrapping_offset(source), to.wrapping_offset(target));
                // SAFETY: the caller's contract.
                unsafe { write_piece(from_raw_parts_mut(to, piece), from_raw_parts(from, piece), write) }
            }};
        }
        if let &[only] = table {
            for index in indices {
                copy!(plus(line.offsets(index), only));
            }
        } else {
            for index in indices.clone().step_by(table.len() / entries) {
                let offsets = line.offsets(index);
                for &entry in &table[..table.len().min((indices.end - index) * entries)] {
                    copy!(plus(offsets, entry));
                }
            }
        }
    }))
}

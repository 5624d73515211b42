//! Operands: rows of equal width, evenly spaced or listed.

use std::ops::Range;

use dyngrad_kernels::Write;

/// Rows in a GPU's address space. Whoever makes them checks that they lie within an [`Array`](crate::Array).
#[derive(Clone, Copy, Debug)]
pub struct GpuRows<'a> {
    /// If given, a row starts this far after `first`, and `stride` is not used.
    pub(crate) offsets: Option<&'a [u64]>,
    pub(crate) first: u64,
    pub(crate) stride: u32,
    /// From one column to the next: 1, or 0 if one element is repeated.
    pub(crate) step: u32,
    /// The number of rows.
    pub count: u32,
    /// The floats in each row.
    pub width: u32,
    pub(crate) write: Write,
}

impl<'a> GpuRows<'a> {
    /// Stands for an operand that a kernel does not touch.
    pub(crate) const NONE: Self = Self::strided(0, 0, 0, 0);

    /// Rows that start `stride` words apart. A stride of zero repeats one row.
    pub const fn strided(first: u64, stride: u32, count: u32, width: u32) -> Self {
        Self { offsets: None, first, stride, step: 1, count, width, write: Write::Set }
    }

    /// Rows that start at these `offsets` from `first`.
    pub fn listed(first: u64, offsets: &'a [u64], width: u32) -> Self {
        Self { offsets: Some(offsets), ..Self::strided(first, 0, offsets.len() as u32, width) }
    }

    /// Says what a kernel does with their old contents. Otherwise it replaces them.
    pub fn writing(self, write: Write) -> Self {
        Self { write, ..self }
    }

    /// The number of elements.
    #[expect(clippy::len_without_is_empty, reason = "no caller asks")]
    pub fn len(&self) -> u32 {
        self.count * self.width
    }

    pub(crate) fn start(&self, row: u32) -> u64 {
        self.first + self.offsets.map_or_else(|| (row * self.stride).into(), |offsets| offsets[row as usize])
    }

    /// Where the elements start, if they lie end to end.
    pub(crate) fn joined(&self) -> Option<u64> {
        let in_line = self.count <= 1 || (self.offsets.is_none() && self.stride == self.width);
        (in_line && self.step == 1).then(|| if self.count == 0 { 0 } else { self.start(0) })
    }

    /// The words that a row takes.
    fn span(&self) -> u64 {
        if self.step == 0 { 1 } else { self.width.into() }
    }

    /// From the first word of any row to the last. There must be one.
    fn hull(&self) -> Range<u64> {
        let (low, high) = match self.offsets {
            Some(offsets) => {
                offsets.iter().fold((u64::MAX, 0), |(low, high), &own| (low.min(own), high.max(own)))
            }
            None => (0, ((self.count - 1) * self.stride).into()),
        };
        self.first + low..self.first + high + self.span()
    }

    /// Whether the two are sure to have no word in common.
    pub(crate) fn is_apart_from(self, other: GpuRows<'_>) -> bool {
        if self.len() == 0 || other.len() == 0 {
            return true;
        } else if self.offsets.is_none() && other.offsets.is_some() {
            return other.is_apart_from(self);
        }
        let hull = other.hull();
        let misses = |start: u64| {
            let last = start + self.span() - 1;
            // Of evenly spaced rows, only the last that starts before this one ends can meet it.
            let nearest = || (((last - hull.start) / u64::from(other.stride)) as u32).min(other.count - 1);
            last < hull.start
                || start >= hull.end
                || (other.offsets.is_none()
                    && other.stride > 0
                    && other.start(nearest()) + other.span() <= start)
        };
        let own = self.hull();
        own.end <= hull.start || hull.end <= own.start || (0..self.count).all(|row| misses(self.start(row)))
    }

    pub(crate) fn slice(self, first: u32, count: u32) -> Self {
        match self.offsets {
            Some(offsets) => {
                Self { offsets: Some(&offsets[first as usize..][..count as usize]), count, ..self }
            }
            None => Self { first: self.start(first), count, ..self },
        }
    }

    pub(crate) fn columns(self, first: u32, width: u32) -> Self {
        Self { first: self.first + u64::from(first * self.step), width, ..self }
    }

    /// The same rows if they have this `width`, or else their one element repeated.
    pub(crate) fn widened(self, width: u32) -> Self {
        assert!(self.width == width || self.width == 1);
        Self { step: if self.width == width { self.step } else { 0 }, width, ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_are_apart_only_if_they_share_no_word() {
        let words = |rows: GpuRows<'_>| {
            Vec::from_iter((0..rows.count).flat_map(|row| rows.start(row)..rows.start(row) + rows.span()))
        };
        let mut all = vec![GpuRows::listed(1, &[9, 0, 4], 2), GpuRows::listed(0, &[3, 12], 2)];
        for (first, stride) in (0..9).flat_map(|first| [0, 2, 3, 5].map(|stride| (first, stride))) {
            all.extend(
                [(1, 2), (3, 2), (2, 1)].map(|(count, width)| GpuRows::strided(first, stride, count, width)),
            );
        }
        for (&a, &b) in all.iter().flat_map(|a| all.iter().map(move |b| (a, b))) {
            let is_apart = !words(a).iter().any(|word| words(b).contains(word));
            let may_doubt = a.offsets.is_some() && b.offsets.is_some() && !a.is_apart_from(b);
            assert!(may_doubt || a.is_apart_from(b) == is_apart, "{a:?} {b:?}");
        }
    }
}

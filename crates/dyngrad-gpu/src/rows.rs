//! Operands: rows of equal width, evenly spaced or listed.

use dyngrad_kernels::Write;

/// Rows in a GPU's address space. Whoever makes them checks that they lie within an [`Array`](crate::Array).
#[derive(Clone, Copy, Debug)]
pub struct GpuRows<'a> {
    /// If given, a row starts this far after `first`, and `stride` is not used.
    pub(crate) offsets: Option<&'a [u32]>,
    pub(crate) first: u32,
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
    pub const fn strided(first: u32, stride: u32, count: u32, width: u32) -> Self {
        Self { offsets: None, first, stride, step: 1, count, width, write: Write::Set }
    }

    /// Rows that start at these `offsets` from `first`.
    pub fn listed(first: u32, offsets: &'a [u32], width: u32) -> Self {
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

    pub(crate) fn start(&self, row: u32) -> u32 {
        self.first + self.offsets.map_or_else(|| row * self.stride, |offsets| offsets[row as usize])
    }

    /// Where the elements start, if they lie end to end.
    pub(crate) fn joined(&self) -> Option<u32> {
        let in_line = self.count <= 1 || (self.offsets.is_none() && self.stride == self.width);
        (in_line && self.step == 1).then(|| if self.count == 0 { 0 } else { self.start(0) })
    }

    pub(crate) fn slice(self, first: u32, count: u32) -> Self {
        match self.offsets {
            Some(offsets) => {
                Self { offsets: Some(&offsets[first as usize..][..count as usize]), count, ..self }
            }
            None => Self { first: self.first + first * self.stride, count, ..self },
        }
    }

    pub(crate) fn columns(self, first: u32, width: u32) -> Self {
        Self { first: self.first + first * self.step, width, ..self }
    }

    /// The same rows if they have this `width`, or else their one element repeated.
    pub(crate) fn widened(self, width: u32) -> Self {
        assert!(self.width == width || self.width == 1);
        Self { step: if self.width == width { self.step } else { 0 }, width, ..self }
    }
}

use std::fmt;

use dyngrad::Result;
use smallvec::SmallVec;

use crate::fail;

pub(crate) const MAX_RANK: usize = 7;

/// A native shape.
pub(crate) type Shape = SmallVec<[usize; 8]>;

/// Up to seven column-major extents, and the number of members in a batch. `{3}` differs from `{3,1}`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Dim {
    /// Those past the rank are 1.
    extents: [u32; MAX_RANK],
    rank: u8,
    batch: u32,
}

/// No axes, and one member.
impl Default for Dim {
    fn default() -> Self {
        Self { rank: 0, ..Self::SCALAR }
    }
}

impl Dim {
    /// `{1}`
    pub const SCALAR: Self = Self { extents: [1; MAX_RANK], rank: 1, batch: 1 };

    /// These extents, with one member.
    pub fn new(extents: &[u32]) -> Result<Self> {
        let mut dim = Self::default().resized(extents.len())?;
        dim.extents[..extents.len()].copy_from_slice(extents);
        Ok(dim)
    }

    /// `{rows}`
    pub const fn vector(rows: u32) -> Self {
        Self { extents: [rows, 1, 1, 1, 1, 1, 1], ..Self::SCALAR }
    }

    /// `{rows,columns}`
    pub const fn matrix(rows: u32, columns: u32) -> Self {
        Self { extents: [rows, columns, 1, 1, 1, 1, 1], rank: 2, batch: 1 }
    }

    /// One extent for each axis.
    pub fn extents(&self) -> &[u32] {
        &self.extents[..self.rank()]
    }

    /// The number of axes.
    pub fn rank(&self) -> usize {
        self.rank.into()
    }

    /// An axis's extent, which is 1 past the rank.
    pub fn get(&self, axis: usize) -> u32 {
        self.extents.get(axis).copied().unwrap_or(1)
    }

    /// The number of members.
    pub fn batch(&self) -> u32 {
        self.batch
    }

    /// The number of elements in all members.
    pub fn size(&self) -> Result<u32> {
        self.as_u32("size", self.len())
    }

    /// The sum of the extents.
    pub fn extent_sum(&self) -> Result<u32> {
        self.as_u32("sum", self.extents().iter().map(|&extent| extent as usize).sum())
    }

    fn as_u32(&self, name: &str, figure: usize) -> Result<u32> {
        figure.try_into().or_else(|_| fail!(Shape, "the {name} of {self} does not fit in 32 bits"))
    }

    /// The same extents with so many members.
    pub fn with_batch(self, batch: usize) -> Result<Self> {
        match u32::try_from(batch) {
            Ok(batch @ 1..) => Ok(self.batched(batch)),
            _ => fail!(Shape, "the batch has {batch} members; expected 1 to {}", u32::MAX),
        }
    }

    /// One member of the batch.
    pub fn member(self) -> Self {
        self.batched(1)
    }

    /// Drops axes from the end, or adds axes of extent 1.
    pub fn resized(mut self, rank: usize) -> Result<Self> {
        if rank > MAX_RANK {
            fail!(Shape, "{rank} axes are more than the limit of {MAX_RANK}");
        }
        self.extents[rank..].fill(1);
        Ok(Self { rank: rank as u8, ..self })
    }

    /// Drops the trailing axes of extent 1, but keeps one axis.
    pub fn truncated(self) -> Self {
        let last = self.extents.iter().rposition(|&extent| extent != 1).unwrap_or(0);
        Self { rank: last as u8 + 1, ..self }
    }

    /// Swaps the axes of a matrix. A vector becomes a row.
    pub fn transposed(self) -> Result<Self> {
        if !(1..=2).contains(&self.rank) {
            fail!(Shape, "{self} is neither a vector nor a matrix");
        }
        Ok(Self::matrix(self.get(1), self.get(0)).batched(self.batch))
    }

    /// Sets an extent, which may not be 0. An axis past the rank can only be set to 1.
    pub fn set(&mut self, axis: usize, extent: u32) -> Result<()> {
        if extent == 0 || (axis >= self.rank() && extent != 1) {
            fail!(Shape, "axis {axis} of {self} cannot be set to {extent}");
        }
        self.extents.get_mut(axis).into_iter().for_each(|own| *own = extent);
        Ok(())
    }

    /// `batch` is not 0.
    pub(crate) fn batched(self, batch: u32) -> Self {
        Self { batch, ..self }
    }

    /// The number of elements in all members, if that fits.
    pub(crate) fn len(&self) -> usize {
        product(self.extents()).saturating_mul(self.batch as usize)
    }

    /// Whether the extents are equal but for trailing 1s. The batch does not count.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        self.extents == other.extents
    }

    /// Whether every axis from `rank` on has extent 1.
    pub(crate) fn fits_rank(&self, rank: usize) -> bool {
        self.extents().iter().skip(rank).all(|&extent| extent == 1)
    }

    /// The same with another extent for an axis, which is added if need be.
    #[inline]
    pub(crate) fn with(self, axis: usize, extent: usize) -> Result<Self> {
        let rank = if axis < self.rank() { self.rank } else { self.resized(axis.saturating_add(1))?.rank };
        let extent = self.as_u32("extent of the result", extent)?;
        // Built whole, since a copy that follows a store to one element has to wait for it.
        let extents = std::array::from_fn(|own| if own == axis { extent } else { self.extents[own] });
        Ok(Self { extents, rank, ..self })
    }

    /// Without the axes that are `dropped`. If none is left, it is `{1}`.
    pub(crate) fn without(self, dropped: impl Fn(usize) -> bool) -> Self {
        let (mut dim, mut rank) = (Self::SCALAR.batched(self.batch), 0);
        for axis in (0..self.rank()).filter(|&axis| !dropped(axis)) {
            dim.extents[rank] = self.extents[axis];
            rank += 1;
        }
        Self { rank: rank.max(1) as u8, ..dim }
    }

    /// The number of entries after an axis, with the batch; its extent; and the number of elements before it.
    pub(crate) fn around(&self, axis: usize) -> [usize; 3] {
        let (before, rest) = self.extents().split_at(axis.min(self.rank()));
        let after = product(rest.get(1..).unwrap_or_default());
        [after.saturating_mul(self.batch as usize), self.get(axis) as usize, product(before)]
    }

    /// The shape of the native array.
    #[inline]
    pub(crate) fn shape(&self) -> Shape {
        let (mut shape, first) = ([self.batch as usize; 8], usize::from(self.batch != 1));
        for (to, &extent) in shape[first..].iter_mut().zip(self.extents().iter().rev()) {
            *to = extent as usize;
        }
        Shape::from_buf_and_len(shape, first + self.rank())
    }

    /// The batch that this one and `other` broadcast to.
    pub(crate) fn joint_batch(&self, other: &Self) -> Result<u32> {
        match (self.batch, other.batch) {
            (1, batch) | (batch, 1) => Ok(batch),
            (own, theirs) if own == theirs => Ok(own),
            (own, theirs) => fail!(Shape, "{self} and {other} have batches of {own} and {theirs}"),
        }
    }
}

fn product(extents: &[u32]) -> usize {
    extents.iter().fold(1, |product: usize, &extent| product.saturating_mul(extent as usize))
}

/// For example, `{3,4X5}` for a batch of five.
impl fmt::Display for Dim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let extents: Vec<_> = self.extents().iter().map(u32::to_string).collect();
        let batch = if self.batch == 1 { String::new() } else { format!("X{}", self.batch) };
        write!(f, "{{{}{batch}}}", extents.join(","))
    }
}

impl fmt::Debug for Dim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

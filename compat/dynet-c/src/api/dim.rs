use super::prelude::*;

functions! {
    /// A shape with no axes and one member.
    fn dynetCreateDim() -> newobj: New<Dim> = Dim::default();

    /// A shape with these extents and one member.
    fn dynetCreateDimWithDimensions(dims[n]: Array<u32>) -> newobj: New<Dim> = Dim::new(dims)?;

    /// A shape with these extents and at least one member.
    fn dynetCreateDimWithDimensionsAndBatch(dims[n]: Array<u32>, batch: u32) -> newobj: New<Dim> =
        Dim::new(dims)?.with_batch(batch as usize)?;

    /// An independent copy.
    fn dynetCloneDim(src: Const<Dim>) -> newobj: New<Dim> = src;

    /// Deletes a shape that you own.
    fn dynetDeleteDim(dim: Deleted<Dim>) = ();

    /// The number of elements in all members.
    fn dynetGetDimTotalSize(dim: Const<Dim>) -> retval: u32 = dim.size()?;

    /// The number of elements in one member.
    fn dynetGetDimBatchSize(dim: Const<Dim>) -> retval: u32 = dim.member().size()?;

    /// The sum of the extents.
    fn dynetSumDimDimensions(dim: Const<Dim>) -> retval: u32 = dim.extent_sum()?;

    /// A copy without trailing extents of 1. It keeps at least one axis.
    fn dynetTruncateDim(dim: Const<Dim>) -> new_dim: New<Dim> = dim.truncated();

    /// Sets the number of axes to i. Added ones have extent 1.
    fn dynetResizeDim(dim: Edited<Dim>, i: u32) = dim.edit(|dim| dim.resized(i as usize).map(|new| *dim = new))?;

    /// The number of axes.
    fn dynetGetDimNDimensions(dim: Const<Dim>) -> retval: u32 = dim.rank() as u32;

    /// The extent of axis 0.
    fn dynetGetDimRows(dim: Const<Dim>) -> retval: u32 = dim.get(0);

    /// The extent of axis 1.
    fn dynetGetDimCols(dim: Const<Dim>) -> retval: u32 = dim.get(1);

    /// The number of members.
    fn dynetGetDimBatchElems(dim: Const<Dim>) -> retval: u32 = dim.batch();

    /// The extent of axis i, which is 1 past the last axis.
    fn dynetGetDimDimensionSize(dim: Const<Dim>, i: u32) -> retval: u32 = dim.get(i as usize);

    /// Sets the extent of axis i to s, which may not be 0. Past the last axis it must be 1.
    fn dynetSetDimDimensionSize(dim: Edited<Dim>, i: u32, s: u32) = dim.edit(|dim| dim.set(i as usize, s))?;

    /// The transposed shape of a matrix, or {1,n} for a vector.
    fn dynetTransposeDim(dim: Const<Dim>) -> new_dim: New<Dim> = dim.transposed()?;

    /// Whether axes, extents and batch are all equal. {3} differs from {3,1}.
    fn dynetIsDimEqualTo(dim: Const<Dim>, other: Const<Dim>) -> retval: bool = dim == other;

    /// The opposite of dynetIsDimEqualTo.
    fn dynetIsNotDimEqualTo(dim: Const<Dim>, other: Const<Dim>) -> retval: bool = dim != other;

    /// The shape as text: {3,4}, or {3,4X5} for a batch of five.
    fn dynetRepresentDimAsString(dim: Const<Dim>) -> retval[size]: Chars = dim.to_string();
}

"""dim.h."""

import pytest
from binding import api, dim
from support import fails

text = api.RepresentDimAsString


@pytest.mark.parametrize(
    ("extents", "batch", "shown", "member_size", "rows", "cols"),
    [
        ([], 1, "{}", 1, 1, 1),
        ([3], 1, "{3}", 3, 3, 1),
        ([3, 4], 5, "{3,4X5}", 12, 3, 4),
        ([2, 0], 1, "{2,0}", 0, 2, 0),
        ([1, 2, 3, 1, 2, 3, 1], 2, "{1,2,3,1,2,3,1X2}", 36, 1, 2),
    ],
)
def test_getters(extents, batch, shown, member_size, rows, cols):
    shape = dim(*extents, batch=batch)
    assert text(shape) == shown
    assert (api.GetDimBatchSize(shape), api.GetDimBatchElems(shape)) == (member_size, batch)
    assert (api.GetDimTotalSize(shape), api.SumDimDimensions(shape)) == (member_size * batch, sum(extents))
    assert (api.GetDimNDimensions(shape), api.GetDimRows(shape), api.GetDimCols(shape)) == (len(extents), rows, cols)
    assert [api.GetDimDimensionSize(shape, axis) for axis in range(9)] == (extents + [1] * 9)[:9]


def test_constructors():
    assert text(api.CreateDim()) == text(api.CreateDimWithDimensions(None)) == "{}"
    assert api.GetDimBatchElems(api.CreateDim()) == 1
    assert text(api.CreateDimWithDimensions([2, 3])) == "{2,3}"
    with fails():
        api.CreateDimWithDimensions([1] * 8)
    with fails():
        dim(2, batch=0)


def test_clone_is_independent():
    shape = dim(2, 3, batch=4)
    clone = api.CloneDim(shape)
    api.SetDimDimensionSize(shape, 1, 7)
    assert text(shape) == "{2,7X4}"
    api.DeleteDim(shape)
    assert text(clone) == "{2,3X4}"


@pytest.mark.parametrize(
    ("function", "extents", "expected"),
    [
        ("TruncateDim", [3, 1, 1], "{3X2}"),
        ("TruncateDim", [1, 3, 1, 2, 1], "{1,3,1,2X2}"),
        ("TruncateDim", [1, 1], "{1X2}"),
        ("TransposeDim", [3], "{1,3X2}"),
        ("TransposeDim", [3, 4], "{4,3X2}"),
    ],
)
def test_derived_dims_keep_the_batch_and_the_source(function, extents, expected):
    shape = dim(*extents, batch=2)
    derived = getattr(api, function)(shape)
    assert text(derived) == expected
    assert api.IsDimEqualTo(shape, dim(*extents, batch=2))
    api.DeleteDim(derived)


@pytest.mark.parametrize("extents", [[], [2, 3, 4]])
def test_transpose_needs_rank_one_or_two(extents):
    with fails():
        api.TransposeDim(dim(*extents))


def test_resize_drops_axes_and_adds_ones():
    shape = dim(2, 3, 4, batch=5)
    for rank, expected in [(1, "{2X5}"), (3, "{2,1,1X5}"), (7, "{2,1,1,1,1,1,1X5}")]:
        api.ResizeDim(shape, rank)
        assert text(shape) == expected


@pytest.mark.parametrize("rank", [8, 9, 2**32 - 1])
def test_resize_above_rank_seven_is_an_error(rank):
    shape = dim(2, 3)
    with fails():
        api.ResizeDim(shape, rank)
    assert text(shape) == "{2,3}"


@pytest.mark.parametrize(("extents", "batch"), [([65536, 65536], 1), ([65536], 65536), ([2**32 - 1] * 7, 1)])
def test_total_size_that_overflows_is_an_error(extents, batch):
    with fails():
        api.GetDimTotalSize(dim(*extents, batch=batch))


def test_member_size_and_sum_that_overflow_are_errors():
    with fails():
        api.GetDimBatchSize(dim(65536, 65536))
    with fails():
        api.SumDimDimensions(dim(2**31, 2**31, 0))


def test_set_extent_refuses_zero_and_new_axes():
    shape = dim(2, 3)
    for axis, extent in [(0, 0), (2, 4), (9, 2)]:
        with fails():
            api.SetDimDimensionSize(shape, axis, extent)
    for axis in (2, 9):
        api.SetDimDimensionSize(shape, axis, 1)
    assert text(shape) == "{2,3}"


def test_equality_is_literal():
    def shapes():
        return enumerate([dim(), dim(1), dim(3), dim(3, 1), dim(1, 3), dim(3, batch=2)])

    for i, left in shapes():
        for j, right in shapes():
            assert (api.IsDimEqualTo(left, right), api.IsNotDimEqualTo(left, right)) == (i == j, i != j)

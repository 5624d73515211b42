"""Strided, offset and misaligned arrays are read and written like dense ones."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided
from numpy.testing import assert_array_equal

from .binding import allocate, api, check, lend, raw
from .graphs import TANGLE, VEE, Graph, read
from .kernels import EDGE, SOURCE, UNMAPPED, floats, unwritten
from .layouts import LAYOUTS, LaidOut

VALUES = np.arange(24).reshape(2, 3, 4)


@pytest.fixture(params=LAYOUTS)
def layout(request):
    return request.param


def to_bytes(array, like):
    copy = np.empty(like.shape, like.dtype)
    check(raw.DGLArrayCopyToBytes(array, copy.ctypes.data, copy.nbytes))
    return copy


def test_every_second_element():
    assert api.GraphFindEdges(TANGLE.build(), np.arange(6)[::2])[2] == [0, 2, 4]


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32, np.int64])
def test_copies_from_and_to_bytes(layout, dtype):
    values = VALUES.astype(dtype)
    laid_out = LaidOut(np.zeros_like(values), layout)
    check(raw.DGLArrayCopyFromBytes(laid_out.array, values.ctypes.data, values.nbytes))
    assert_array_equal(laid_out.view, values)
    assert laid_out.has_intact_filler()
    assert_array_equal(to_bytes(laid_out.array, values), values)


def test_copies_between_any_two_layouts_and_shapes(layout):
    source = LaidOut(VALUES, layout)
    for other in LAYOUTS:
        target = LaidOut(np.zeros((6, 4), np.int64), other)
        check(raw.DGLArrayCopyFromTo(source.array, target.array, None))
        assert_array_equal(target.view, VALUES.reshape(6, 4))
        assert target.has_intact_filler()


def test_a_copy_onto_the_same_memory():
    values = np.arange(6)
    check(raw.DGLArrayCopyFromTo(lend(values[::-1]), lend(values), None))
    check(raw.DGLArrayCopyFromTo(lend(values[:-1]), lend(values[1:]), None))
    assert values.tolist() == [5, 5, 4, 3, 2, 1]


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_ids(layout, dtype):
    sources, destinations, _ = (LaidOut(np.array(ids, dtype), layout).array for ids in TANGLE.listed(TANGLE.edge_ids))
    assert read(api.GraphCreate(sources, destinations, 1, TANGLE.size, True)) == TANGLE


def test_kernel_inputs_mappings_and_outputs(layout):
    graph, rng = TANGLE.build("narrow"), np.random.default_rng(0)
    data = [rng.normal(size=shape).astype(np.float32) for shape in [(5, 2, 3), (7, 2, 1), (4, 2, 3)]]
    mappings = [rng.integers(4, size=size, dtype=np.int32) for size in (5, 7, 5)]

    def run(place):
        """The result and both gradients."""
        left, right, arriving, *maps = (place(values).array for values in data + mappings)
        result, *gradients = (place(unwritten(rows, 2, 3)) for rows in (4, 5, 7))
        head = ("sum", "mul", graph, SOURCE, EDGE)
        api.KernelBinaryOpReduce(*head, left, right, result.array, *maps)
        api.KernelBackwardLhsBinaryOpReduce(*head, *maps, left, right, result.array, arriving, gradients[0].array)
        api.KernelBackwardRhsBinaryOpReduce(*head, *maps, left, right, result.array, arriving, gradients[1].array)
        return [result, *gradients]

    plain, odd = (run(lambda values, each=each: LaidOut(values, each)) for each in ("null strides", layout))
    for got, expected in zip(odd, plain, strict=True):
        assert np.isfinite(got.view).all() and got.has_intact_filler()
        assert_array_equal(got.view, expected.view)


def test_zero_strides_repeat_an_input():
    repeated = np.broadcast_to(floats([1, 2]), (3, 2))
    assert_array_equal(to_bytes(lend(repeated), repeated), repeated)
    assert api.GraphInDegrees(VEE.build(), np.broadcast_to(2, (3,))) == [2, 2, 2]
    result = unwritten(3, 2)
    api.KernelCopyReduce("sum", VEE.build(), SOURCE, repeated, result, UNMAPPED, UNMAPPED)
    assert result.tolist() == [[0, 0], [0, 0], [2, 4]]


def test_zero_strides_in_an_output_store_equal_rows_once():
    memory, ring = unwritten(3, 2), Graph(3, [(0, 1), (1, 2), (2, 0)]).build()
    result = as_strided(memory[1], (3, 2), (0, 4))
    api.KernelCopyReduce("sum", ring, SOURCE, floats([[1, 2]] * 3), result, UNMAPPED, UNMAPPED)
    assert_array_equal(memory, [[np.nan] * 2, [1, 2], [np.nan] * 2])


@pytest.mark.parametrize("stride", [0, -7, 2**62])
def test_strides_that_are_never_followed_do_not_matter(stride):
    row, copy = np.arange(3).reshape(1, 3), allocate([3], np.int64)
    check(raw.DGLArrayCopyFromTo(lend(row, strides=[stride, 1]), copy, None))
    assert copy.numpy().tolist() == [0, 1, 2]
    assert api.GraphInDegrees(VEE.build(), lend([2], strides=[stride])) == [2]
    assert api.GraphInDegrees(VEE.build(), lend([], strides=[stride], data=None)) == []

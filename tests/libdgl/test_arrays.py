"""Allocating, copying and freeing arrays."""

from ctypes import c_int64

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from .binding import ARRAY, Coded, allocate, api, check, lend, made_by, raw
from .dlpack import CPU, CUDA, Export
from .graphs import VEE
from .support import fails


@pytest.mark.parametrize("shape", [(), (0,), (5,), (2, 0, 3), (2, 3, 4), (1,) * 12], ids=str)
@pytest.mark.parametrize("dtype", [np.uint8, np.int32, np.int64, np.float16, np.float32, np.float64])
def test_a_new_array_describes_itself_and_holds_its_bytes(shape, dtype):
    array, values = allocate(shape, dtype), np.arange(np.prod(shape)).astype(dtype).reshape(shape)
    tensor = array.tensor
    assert (tensor.device_type, tensor.device_id, tensor.lanes, tensor.byte_offset) == (CPU, 0, 1, 0)
    assert tensor.data is not None and tensor.data % 64 == 0
    if values.size > 0:
        assert tensor.strides[: tensor.ndim] == [stride // values.itemsize for stride in values.strides]
    check(raw.DGLArrayCopyFromBytes(array, values.ctypes.data, values.nbytes))
    assert_array_equal(array.numpy(), values, strict=True)
    copy = np.zeros_like(values)
    check(raw.DGLArrayCopyToBytes(array, copy.ctypes.data, copy.nbytes))
    assert_array_equal(copy, values)


def allocation(shape=(2, 3), ndim=2, code=2, bits=32, lanes=1, device=CPU):
    return shape and (c_int64 * len(shape))(*shape), ndim, code, bits, lanes, device, 0


@pytest.mark.parametrize(
    "changes",
    [
        *({"bits": bits} for bits in (0, 4, 12, 24, -32, 256 + 32)),
        *({"lanes": lanes} for lanes in (0, -1, 2**16 + 1)),
        *({"shape": shape} for shape in (None, (2, -3), (-2, -3), (2**32, 2**32), (2**31, 2**31), (2**30, 2**30))),
        {"ndim": -1},
        {"device": CUDA},
        {"device": 0},
    ],
    ids=str,
)
def test_impossible_arrays_are_refused(changes):
    with fails():
        made_by(raw.DGLArrayAlloc, *allocation(**changes))


def test_an_array_needs_a_place_for_its_handle():
    with fails():
        check(raw.DGLArrayAlloc(*allocation(), None))


@pytest.mark.parametrize("copy", [raw.DGLArrayCopyFromBytes, raw.DGLArrayCopyToBytes], ids=["from", "to"])
def test_a_copy_of_bytes_needs_the_exact_size_and_a_buffer(copy):
    values, buffer = np.zeros(3), np.ones(4)
    for size in (0, 16, 32):
        with fails(size, 24):
            check(copy(lend(values), buffer.ctypes.data, size))
    for array, address in [(lend(values), None), (None, buffer.ctypes.data)]:
        with fails():
            check(copy(array, address, 24))
    assert not values.any() and buffer.all()


def test_a_copy_between_arrays_compares_only_their_sizes_in_bytes():
    values, same_size, larger = np.arange(4), allocate((2, 4), np.float32), np.zeros(5)
    check(raw.DGLArrayCopyFromTo(lend(values), same_size, None))
    assert same_size.numpy().tobytes() == values.tobytes()
    with fails(32, 40):
        check(raw.DGLArrayCopyFromTo(lend(values), lend(larger), None))
    assert not larger.any()
    for pair in [(None, same_size), (same_size, None)]:
        with fails():
            check(raw.DGLArrayCopyFromTo(*pair, None))


def test_copies_take_tensors_that_the_caller_made():
    values, first, second, result = np.arange(3), np.zeros(6, np.int64), np.zeros(3, np.int64), np.zeros(3, np.int64)
    one, other = Export(first[::2]), Export(second)
    check(raw.DGLArrayCopyFromBytes(one.address, values.ctypes.data, 24))
    check(raw.DGLArrayCopyFromTo(one.address, other.address, None))
    check(raw.DGLArrayCopyToBytes(other.address, result.ctypes.data, 24))
    assert (first.tolist(), result.tolist()) == ([0, 0, 1, 0, 2, 0], [0, 1, 2])


@pytest.mark.parametrize(
    "fields",
    [{"device_type": CUDA}, {"data": None}, {"shape": None}, {"shape": [-3]}, {"ndim": -1}, {"shape": [2**61 + 3]}],
    ids=str,
)
def test_copies_refuse_a_tensor_that_cannot_be_read(fields):
    bad, good, buffer = Export(np.arange(3), **fields), allocate([3], np.int64), np.zeros(3)
    for copy in (raw.DGLArrayCopyFromBytes, raw.DGLArrayCopyToBytes):
        with fails():
            check(copy(bad.address, buffer.ctypes.data, 24))
    for pair in [(bad.address, good), (good, bad.address)]:
        with fails():
            check(raw.DGLArrayCopyFromTo(*pair, None))


def test_other_uses_need_a_handle_that_the_library_made():
    graph, own, freed = VEE.build(), Export(np.arange(3)), allocate([3], np.int64)
    freed_address = freed.address
    freed.free()
    for address in (own.address, freed_address, graph, 8):
        with fails():
            check(raw.DGLArrayFree(address))
        with fails():
            made_by(raw.DGLArrayToDLPack, address)
        with fails():
            api.GraphInDegrees(graph, Coded(ARRAY, address))
    assert own.deletions == 0 and api.GraphNumEdges(graph) == 2


def test_freeing_null_is_harmless():
    assert raw.DGLArrayFree(None) == 0


def test_an_empty_array_needs_no_buffer():
    empty = allocate([0, 3])
    assert raw.DGLArrayCopyFromBytes(empty, None, 0) == raw.DGLArrayCopyToBytes(empty, None, 0) == 0

"""Tensors cross in both directions without a copy, and each deleter runs exactly once."""

import threading

import numpy as np
import pytest

from .binding import Array, adopt, allocate, api, call, check, made_by, raw
from .dlpack import Deleter, Export, ManagedTensor
from .graphs import VEE
from .support import PATIENCE, fails, in_background, on_another_thread


@pytest.fixture
def loan():
    return Export(np.arange(3), is_watched=True)


def export(array):
    return made_by(raw.DGLArrayToDLPack, array)


def description(tensor):
    start, rank = tensor.data + tensor.byte_offset, tensor.ndim
    return start, tensor.device_type, tensor.code, tensor.bits, tensor.lanes, tensor.shape[:rank], tensor.strides[:rank]


def test_a_tensor_is_the_same_memory_on_the_way_in_and_out():
    loan = Export(np.zeros((4, 6), np.float32)[::-1, 1::2], byte_offset=4)
    array = adopt(loan)
    exported = ManagedTensor.from_address(address := export(array))
    assert description(loan.managed.tensor) == description(array.tensor) == description(exported.tensor)
    raw.DGLDLManagedTensorCallDeleter(address)


def test_an_export_spells_out_its_strides():
    for array in [allocate((2, 3)), adopt(Export(np.zeros((2, 3)), strides=None))]:
        exported = ManagedTensor.from_address(address := export(array))
        assert exported.tensor.strides and exported.tensor.strides[:2] == [3, 1]
        exported.deleter(address)


def test_the_deleter_runs_when_the_array_is_freed_and_not_again(loan):
    array = adopt(loan)
    address = array.address
    assert api.GraphInDegrees(VEE.build(), array) == [0, 0, 2]
    with fails():
        api.GraphFindEdges(VEE.build(), array)
    assert loan.deletions == 0
    array.free()
    assert loan.deletions == 1
    with fails():
        check(raw.DGLArrayFree(address))
    assert loan.deletions == 1


@pytest.mark.parametrize("last", range(3))
def test_the_deleter_waits_for_the_handle_and_every_export(loan, last):
    array = adopt(loan)
    first, second = export(array), export(array)
    releases = [
        array.free,
        lambda: raw.DGLDLManagedTensorCallDeleter(first),
        lambda: ManagedTensor.from_address(second).deleter(second),
    ]
    releases.append(releases.pop(last))
    for release in releases:
        assert loan.deletions == 0
        release()
    assert loan.deletions == 1


def test_an_export_can_be_imported_again(loan):
    array = adopt(loan)
    again = Array(made_by(raw.DGLArrayFromDLPack, export(array)))
    array.free()
    assert (again.numpy().tolist(), loan.deletions) == ([0, 1, 2], 0)
    again.free()
    assert loan.deletions == 1


def test_an_exported_result_outlives_its_array_vector_and_graph():
    graph = VEE.build()
    vector = call("GraphEdges", graph, "")
    array = vector(1)
    exported = ManagedTensor.from_address(address := export(array))
    array.free(), vector.free(), api.GraphFree(graph)
    assert exported.tensor.view().tolist() == [2, 2]
    exported.deleter(address)


def test_the_deleter_runs_on_the_thread_that_lets_go_last(loan):
    address = export(adopt(loan))

    def release():
        raw.DGLDLManagedTensorCallDeleter(address)
        return threading.get_ident()

    assert [on_another_thread(release)] == loan.deleting_threads


def test_threads_that_race_to_let_go_run_each_deleter_once():
    loans = [Export(np.arange(3), is_watched=True) for _ in range(200)]
    arrays = list(map(adopt, loans))
    shares = [list(map(export, arrays)) for _ in range(3)]
    releases = [in_background(list, map(raw.DGLDLManagedTensorCallDeleter, share)) for share in shares]
    for array in arrays:
        array.free()
    for release in releases:
        release.result(PATIENCE)
    assert {loan.deletions for loan in loans} == {1}


def test_a_deleter_may_call_the_library(loan):
    other = adopt(Export(np.arange(3)))
    loan.managed.deleter = Deleter(lambda _: other.free())
    on_another_thread(adopt(loan).free)
    assert other.address is None


def test_a_deleter_may_be_null(loan):
    loan.managed.deleter = Deleter()
    adopt(loan).free()
    raw.DGLDLManagedTensorCallDeleter(loan.address)
    raw.DGLDLManagedTensorCallDeleter(None)
    assert loan.deletions == 0


def test_a_failed_import_leaves_the_tensor_with_the_caller(loan):
    with fails():
        check(raw.DGLArrayFromDLPack(loan.address, None))
    assert loan.deletions == 0
    raw.DGLDLManagedTensorCallDeleter(loan.address)
    assert loan.deletions == 1


@pytest.mark.parametrize("fields", [{"data": None}, {"shape": None}, {"shape": [-3]}, {"ndim": -1}], ids=str)
def test_a_tensor_that_cannot_be_read_is_not_imported(fields):
    loan = Export(np.arange(3), is_watched=True, **fields)
    with fails():
        adopt(loan)
    assert loan.deletions == 0


def test_null_pointers(loan):
    array = adopt(loan)
    for symbol in (raw.DGLArrayFromDLPack, raw.DGLArrayToDLPack):
        with fails():
            made_by(symbol, None)
    with fails():
        check(raw.DGLArrayToDLPack(array, None))
    array.free()
    assert loan.deletions == 1

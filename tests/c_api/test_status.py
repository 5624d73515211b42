"""Status codes, messages, outputs of failed calls and the two-call protocol."""

import ctypes
from concurrent.futures import ThreadPoolExecutor

import pytest
from binding import ERROR, OK, api, dim, message, raw, vector
from builders import make, run, start
from support import fails, table


def in_new_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


def provoke():
    assert raw.dynetDeleteDim(None) == ERROR
    return message()


def test_message_outlives_successes_until_the_next_failure_or_a_reset():
    first = provoke()
    assert first not in ("", "OK")
    dim(3)
    assert message() == first
    with fails():
        api.ResizeDim(dim(3), 9)
    assert message() != first
    api.ResetStatus()
    assert message() == "OK"


def test_each_thread_has_its_own_message():
    own = provoke()
    assert in_new_thread(message) == "OK"
    in_new_thread(api.ResetStatus)
    assert message() == own
    api.ResetStatus()
    assert in_new_thread(provoke) == own
    assert message() == "OK"


def test_failed_call_leaves_its_output_alone(graph, model):
    two, three, builder = vector(graph, [1, 2]), vector(graph, [1, 2, 3]), start(make("gru", model), graph)
    calls = [
        (raw.dynetApplyAdd, [two, three], ctypes.c_void_p),
        (raw.dynetTransposeDim, [dim(2, 3, 4)], ctypes.c_void_p),
        (raw.dynetGetExpressionGradient, [two], ctypes.c_void_p),
        (raw.dynetGetGlobalDevice, [b"none"], ctypes.c_void_p),
        (raw.dynetAddSubcollectionToParameterCollection, [model, b"a/b"], ctypes.c_void_p),
        (raw.dynetAddRNNBuilderInput, [builder, two], ctypes.c_void_p),
        (raw.dynetEvaluateTensorAsScalar, [api.GetExpressionValue(two)], ctypes.c_float),
        (raw.dynetGetRNNBuilderParentStatePointer, [builder, 50], ctypes.c_int32),
        (raw.dynetGetDimRows, [None], ctypes.c_uint32),
    ]
    for function, arguments, kind in calls:
        output = kind(77)
        assert (function(*arguments, output), output.value) == (ERROR, 77), function.__name__


def test_null_output_fails_before_the_call_has_any_effect(graph, model, node_count):
    builder, x = start(make("gru", model), graph), vector(graph, [1, 2, 3, 4])
    before = node_count(graph), api.GetParameterCollectionParameterCount(model)
    assert raw.dynetApplyTanh(x, None) == ERROR
    assert raw.dynetAddRNNBuilderInput(builder, x, None) == ERROR
    assert raw.dynetAddParametersToParameterCollection(model, dim(2), None, None, None, None) == ERROR
    assert raw.dynetCreateGRUBuilder(1, 2, 2, model, None) == ERROR
    assert (node_count(graph), api.GetParameterCollectionParameterCount(model)) == before
    assert api.GetRNNBuilderStatePointer(builder) == -1


TWO_CALLS = {
    "GetMessage": (ctypes.c_char, len("OK") + 1, []),
    "RepresentDimAsString": (ctypes.c_char, len("{3,4}") + 1, ["dim"]),
    "RepresentTensorAsString": (ctypes.c_char, len("1\n2\n3") + 1, ["tensor"]),
    "EvaluateTensorAsArray": (ctypes.c_float, 3, ["tensor"]),
    "GetLookupParameterValues": (ctypes.c_void_p, 2, ["table"]),
    "GetRNNBuilderFinalHiddenState": (ctypes.c_void_p, 2, ["builder"]),
    "GetRNNBuilderFinalCellState": (ctypes.c_void_p, 4, ["builder"]),
    "GetRNNBuilderHiddenState": (ctypes.c_void_p, 2, ["builder", "state"]),
    "GetRNNBuilderCellState": (ctypes.c_void_p, 4, ["builder", "state"]),
}


@pytest.mark.parametrize("name", TWO_CALLS)
def test_two_call_protocol(name, graph, model):
    kind, length, needs = TWO_CALLS[name]
    builder, tensor = start(make("vanilla", model), graph), api.GetExpressionValue(vector(graph, [1, 2, 3]))
    run(builder, graph, 1)
    known = {"dim": dim(3, 4), "tensor": tensor, "table": table(model, [[1], [2]]), "builder": builder, "state": 0}
    width = ctypes.sizeof(kind)

    def call(buffer, size):
        api.ResetStatus()
        return getattr(raw, f"dynet{name}")(*[known[need] for need in needs], buffer, size)

    size = ctypes.c_size_t(999)
    assert (call(None, size), size.value) == (OK, length)
    for capacity in (0, length - 1, length, length + 2):
        filler = b"\x55" * width * (length + 2)
        buffer, size = (kind * (length + 2)).from_buffer_copy(filler), ctypes.c_size_t(capacity)
        assert (call(buffer, size), size.value) == (OK if capacity >= length else ERROR, capacity)
        written = width * length if capacity >= length else 0
        assert bytes(buffer)[written:] == filler[written:]
        assert not written or bytes(buffer)[written - width : written] != filler[:width]
    assert call(buffer, None) == call(None, None) == ERROR


def test_arrays_and_strings_are_copied_during_the_call(graph):
    extents, data, shape, x = (ctypes.c_uint32 * 1)(2), (ctypes.c_float * 2)(1, 2), ctypes.c_void_p(), ctypes.c_void_p()
    assert raw.dynetCreateDimWithDimensions(extents, 1, shape) == OK
    extents[0] = 9
    assert raw.dynetApplyInput(graph, shape, data, 2, None, x) == OK
    data[0] = 9
    api.SetDimDimensionSize(shape, 0, 5)
    assert api.EvaluateTensorAsArray(api.GetExpressionValue(x)) == [1, 2]

"""Functions that the caller writes: their arguments, results, errors, registration and finalizers."""

import uuid
from ctypes import c_int, c_int64

import numpy as np
import pytest

from .binding import (
    ARRAY,
    CONTEXT,
    FUNCTION,
    INT,
    Callback,
    Coded,
    Finalizer,
    Function,
    Handle,
    adopt,
    api,
    check,
    decode,
    encode,
    fetch,
    made_by,
    raw,
    registered_names,
)
from .dlpack import Export
from .graphs import VEE
from .support import fails, on_another_thread

# The registry may call these until the process ends.
TRAMPOLINES = []


def from_c(callback, finalize=None, resource=None):
    TRAMPOLINES.extend([Callback(callback), Finalizer(finalize) if finalize else Finalizer()])
    return Function(made_by(raw.DGLFuncCreateFromCFunc, TRAMPOLINES[-2], resource, TRAMPOLINES[-1]))


def own(code, bits):
    value = c_int64(bits)
    if code in (ARRAY, FUNCTION):
        check(raw.DGLCbArgToReturn(value, code))
    return decode(code, value.value)


def set_result(place, value, count=1):
    kept = []
    code, bits = encode(value, kept)
    return raw.DGLCFuncSetReturn(place, c_int64(bits), c_int(code), count)


def from_python(function, **finalizing):
    def callback(values, codes, count, place, _):
        try:
            return set_result(place, function(*map(own, codes[:count], values[:count])))
        except Exception as error:
            raw.DGLAPISetLastError(str(error).encode())
            return -1

    return from_c(callback, **finalizing)


def register(name, function, override=False):
    check(raw.DGLFuncRegisterGlobal(name.encode(), function, override))


@pytest.fixture
def name():
    return f"test.{uuid.uuid4().hex}"


VALUES = [0, -(2**63), 2.5, None, "", "größe", b"", b"a\0\xff", Handle(24), Coded(CONTEXT, 1)]


@pytest.mark.parametrize("value", VALUES, ids=repr)
def test_a_value_goes_in_and_comes_back(value):
    echoed = from_python(lambda value: value)(value)
    assert (type(echoed), echoed) == (type(value), value)


def test_a_callback_gets_all_arguments_and_its_resource():
    seen = []
    function = from_c(lambda *given: seen.append((given[2], given[4])) or 0, resource=40)
    assert function() is None and function(*VALUES) is None
    assert seen == [(0, 40), (len(VALUES), 40)]


def test_the_last_result_that_is_set_counts_and_earlier_ones_are_released():
    loan = Export(np.arange(3), is_watched=True)
    function = from_c(lambda *given: set_result(given[3], adopt(loan)) or set_result(given[3], "second"))
    assert (function(), loan.deletions) == ("second", 1)


def test_an_array_argument_is_only_lent():
    loan = Export(np.arange(3), is_watched=True)
    array = adopt(loan)
    from_c(lambda *_: 0)(array)
    assert loan.deletions == 0
    array.free()
    assert loan.deletions == 1


def test_a_callback_can_keep_and_return_an_array():
    loan, kept = Export(np.arange(3), is_watched=True), []
    returned = from_python(lambda array: kept.append(array) or array)(adopt(loan))
    for array in (kept.pop(), returned):
        assert (loan.deletions, array.numpy().tolist()) == (0, [0, 1, 2])
        array.free()
    assert loan.deletions == 1


def test_a_callback_can_keep_and_return_a_function():
    finalized, kept = [], []
    inner = from_python(lambda x: x + 1, finalize=finalized.append, resource=8)
    returned = from_python(lambda function: kept.append(function) or function)(inner)
    for function in (inner, kept.pop(), returned):
        assert (finalized, function(1)) == ([], 2)
        function.free()
    assert finalized == [8]


def test_keeping_a_number_leaves_it_as_it_is():
    value = c_int64(7)
    assert (raw.DGLCbArgToReturn(value, INT), value.value) == (0, 7)


@pytest.mark.parametrize("value, code", [(None, ARRAY), (c_int64(8), ARRAY), (c_int64(8), FUNCTION)])
def test_only_a_real_handle_can_be_kept(value, code):
    with fails():
        check(raw.DGLCbArgToReturn(value, code))


@pytest.mark.parametrize("value, count", [(1, 0), (1, 2), (Coded(ARRAY, 8), 1), (Coded(FUNCTION, 8), 1)])
def test_a_result_is_exactly_one_real_value(value, count):
    with fails():
        from_c(lambda *given: set_result(given[3], value, count))()


def test_a_result_needs_a_place_and_a_function_needs_a_callback():
    with fails():
        check(set_result(None, 1))
    with fails():
        made_by(raw.DGLFuncCreateFromCFunc, Callback(), None, Finalizer())


def test_the_message_of_a_failing_callback_reaches_the_outermost_caller():
    inner = from_python(lambda node: api.GraphInDegree(VEE.build(), node))
    outer = from_python(lambda node: inner(node))
    assert outer(2) == 2
    with fails("GraphInDegree", 7):
        outer(7)


def test_a_failing_callback_releases_its_result():
    loan = Export(np.arange(3), is_watched=True)
    raw.DGLAPISetLastError(b"gave up")
    with fails("gave up"):
        from_c(lambda *given: set_result(given[3], adopt(loan)) or 5)()
    assert loan.deletions == 1


def test_a_registered_function_outlives_its_handle_until_it_is_replaced(name):
    finalized = []
    register(name, from_python(lambda: 1, finalize=finalized.append, resource=8))
    with fails(name):
        register(name, from_python(lambda: 2, finalize=finalized.append, resource=16))
    earlier = fetch(name)
    register(name, from_python(lambda: 3), override=True)
    assert (earlier(), fetch(name)(), registered_names().count(name)) == (1, 3, 1)
    assert finalized == [16]
    on_another_thread(earlier.free)
    assert finalized == [16, 8]


def test_a_built_in_name_is_taken():
    with fails("dyngrad.version"):
        register("dyngrad.version", from_python(lambda: "other"))
    assert fetch("dyngrad.version")() == api.version()


def test_a_callback_and_a_finalizer_may_use_the_registry(name):
    seen = []
    register(name, from_python(lambda: 1, finalize=lambda _: seen.append(fetch(name)())))
    on_another_thread(from_python(lambda: register(name, from_python(lambda: 2), override=True)))
    assert seen == [2]


def test_a_callback_that_frees_itself_is_finalized_after_it_returns():
    events = []
    function = from_python(lambda: function.free() or events.append("ran"), finalize=lambda _: events.append("ended"))
    on_another_thread(function)
    assert events == ["ran", "ended"]

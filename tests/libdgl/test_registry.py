"""Finding and calling functions, vectors of results, and the last error."""

import tomllib
from ctypes import c_int, c_int64

import pytest

from .binding import ROOT, SYMBOLS, allocate, api, call, check, fetch, made_by, plain, raw, registered_names
from .graphs import TANGLE, VEE
from .signatures import SIGNATURES
from .support import fails, in_fresh_process, on_another_thread

CREATE = "graph_index._CAPI_DGLGraphCreateMutable"


def test_the_first_listing_has_every_name_once():
    assert in_fresh_process("print(*sorted(registered_names()))").split() == sorted(SIGNATURES)
    assert (len(SYMBOLS), sum(not name.startswith("dyngrad.") for name in SIGNATURES)) == (20, 87)


def test_the_version_is_that_of_the_workspace():
    assert api.version() == tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]["version"]


@pytest.mark.parametrize("name", ["", "graph_index", "_CAPI_DGLGraphCreate", "module._Enabled"])
def test_an_unknown_name_gives_null(name):
    assert fetch(name) is None


def test_freeing_a_handle_neither_unregisters_nor_frees_another():
    first, second = fetch(CREATE), fetch(CREATE)
    first.free()
    assert api.GraphNumVertices(second(False)) == 0
    second.free()
    assert CREATE in registered_names() and api.GraphNumVertices(fetch(CREATE)(False)) == 0


def call_without_arguments(address):
    check(raw.DGLFuncCall(address, None, None, 0, c_int64(), c_int()))


def test_a_function_handle_must_be_a_live_function():
    array, graph, function = allocate([1]), VEE.build(), fetch("dyngrad.version")
    freed = function.address
    call_without_arguments(freed)
    function.free()
    for address in (freed, array.address, graph, 8):
        with fails():
            call_without_arguments(address)
        with fails():
            check(raw.DGLFuncFree(address))
        with fails():
            check(raw.DGLFuncRegisterGlobal(b"test.refused", address, 0))
    with fails():
        call_without_arguments(None)
    assert raw.DGLFuncFree(None) == 0
    assert fetch("test.refused") is None


def test_null_pointers_and_negative_counts():
    function, value, code = fetch(CREATE), c_int64(), c_int()
    for symbol, *arguments in [
        (raw.DGLFuncCall, function, None, code, 1, value, code),
        (raw.DGLFuncCall, function, value, None, 1, value, code),
        (raw.DGLFuncCall, function, value, code, -1, value, code),
        (raw.DGLFuncCall, function, value, code, 1, None, code),
        (raw.DGLFuncCall, function, value, code, 1, value, None),
        (raw.DGLFuncGetGlobal, CREATE.encode(), None),
        (raw.DGLFuncListGlobalNames, None, None),
        (raw.DGLFuncListGlobalNames, code, None),
        (raw.DGLFuncRegisterGlobal, None, function, 0),
        (raw.DGLFuncRegisterGlobal, b"test.refused", None, 0),
    ]:
        with fails():
            check(symbol(*arguments))
    with fails():
        made_by(raw.DGLFuncGetGlobal, None)


def test_a_vector_gives_its_items_in_any_order_and_they_outlive_it():
    vector, positions = call("GraphEdges", VEE.build(), ""), [2, 0, 1, 1, 0]
    arrays = list(map(vector, positions))
    vector(1).free()
    vector.free()
    assert list(map(plain, arrays)) == [VEE.listed([0, 1])[position] for position in positions]


@pytest.mark.parametrize("arguments", [[3], [-1], [2**32], [], [0.0], ["0"]], ids=str)
def test_a_vector_needs_one_of_its_positions(arguments):
    with fails():
        call("GraphEdges", VEE.build(), "")(*arguments)


def test_a_message_names_the_function_the_id_and_the_bound():
    with fails("_CAPI_DGLGraphInDegree", "node 7", "out of range", 5):
        api.GraphInDegree(TANGLE.build(), 7)


def test_the_last_error_is_a_copy_that_success_leaves_alone():
    raw.DGLAPISetLastError(" ".join(["größe", "7"]).encode())
    assert api.GraphNumEdges(VEE.build()) == 2
    assert raw.DGLGetLastError().decode() == "größe 7"


def test_each_thread_has_its_own_last_error():
    def replace():
        before = raw.DGLGetLastError()
        raw.DGLAPISetLastError(b"there")
        return before, raw.DGLGetLastError()

    raw.DGLAPISetLastError(b"here")
    assert on_another_thread(replace) == (b"", b"there")
    assert raw.DGLGetLastError() == b"here"


def test_the_last_error_is_never_null():
    raw.DGLAPISetLastError(None)
    assert raw.DGLGetLastError() is not None

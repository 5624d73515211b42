"""Every function refuses every kind of wrong argument in every place, and changes nothing."""

import contextlib
import ctypes
import re

import numpy as np
import pytest

from .arguments import HANDLES, ID_LISTS, INTEGERS, NEEDS_PEER, PAIRS, ROLES, TEXTS, valid
from .binding import (
    ARRAY,
    BARE_TENSOR,
    BYTES,
    FUNCTIONS,
    TEXT,
    UINT,
    Coded,
    Handle,
    allocate,
    api,
    lend,
    plain,
)
from .dlpack import CUDA
from .graphs import VEE, read
from .support import fails

GRAPH_ROLES = {"graph", "readonly", "mutable"}
ARRAY_ROLES = {*ID_LISTS, "map", "data", "out", "shaped"}
TEXT_ROLES = {*TEXTS, "new_name", "shared_name"}
FREEING = {freeing for _, freeing in HANDLES.values()}
MADE_UP = [8, 2**40 + 8, -8]
SCRAP = ctypes.create_string_buffer(64)


@pytest.fixture(autouse=True)
def brief_time_out(monkeypatch):
    """A wrong call that gets through then fails soon, and does not wait for a peer."""
    monkeypatch.setenv("DYNGRAD_DGL_TIMEOUT", "1")


def having(roles):
    return pytest.mark.parametrize("name", [name for name in ROLES if set(ROLES[name]) & set(roles)])


def places(name, roles):
    return [(place, role) for place, role in enumerate(ROLES[name]) if role in roles]


def invoke(name, arguments):
    """Unlike `call`, this is not recorded: a function should have tests of its own to count as used."""
    return FUNCTIONS[name](*arguments)


@contextlib.contextmanager
def valid_arguments(name):
    arguments = list(map(valid, ROLES[name]))
    with contextlib.ExitStack() as cleanup:
        for place, _ in places(name, ["shared_name"]):
            shared = invoke("ImmutableGraphCopyToSharedMem", [PAIRS.build(), "in", arguments[place]])
            cleanup.callback(api.GraphFree, shared)
        yield arguments


def succeed(name, arguments):
    result = plain(invoke(name, arguments))
    if "new_name" in ROLES[name]:
        api.GraphFree(result)
    return result


def check_refused(name, roles, wrong_values, *, names_the_place=True):
    """Puts each of `wrong_values(role, value)` in each place that has one of the roles."""
    with valid_arguments(name) as arguments:
        # Lent first, so that no array takes the address of one that a test has just freed.
        lent = [lend(value) if isinstance(value, np.ndarray) else value for value in arguments]
        for place, role in places(name, roles):
            for wrong in wrong_values(role, arguments[place]):
                with fails(name, *[f"argument {place + 1}"] * names_the_place, note=(place, role, wrong)):
                    invoke(name, [*lent[:place], wrong, *lent[place + 1 :]])
        for place, _ in places(name, GRAPH_ROLES):
            assert read(arguments[place]) == PAIRS
        for place, _ in places(name, ["out"]):
            assert np.isnan(arguments[place]).all()


@pytest.mark.parametrize("name", [name for name in ROLES if name not in NEEDS_PEER])
def test_the_valid_call_succeeds_and_extra_arguments_are_ignored(name):
    with valid_arguments(name) as arguments, valid_arguments(name) as others:
        assert type(succeed(name, arguments)) is type(succeed(name, [*others, 7, "more"]))


@pytest.mark.parametrize("name", [name for name in ROLES if ROLES[name]])
def test_too_few_arguments(name):
    with valid_arguments(name) as arguments:
        for count in range(len(arguments)):
            with fails(name, "argument"):
                invoke(name, arguments[:count])


@pytest.mark.parametrize("name", [name for name in ROLES if ROLES[name]])
def test_wrong_type_codes(name):
    array, function = allocate([2], np.int64), FUNCTIONS["version"]

    def wrong_values(role, _):
        is_pointer = role in HANDLES or role == "members"
        yield from [function, Coded(8, 0), Coded(99, 0), Coded(-1, 0)]
        yield from [] if role in {*INTEGERS, "port", "chance"} else [1]
        yield from [] if role == "chance" else [1.0]
        yield from [] if role in TEXT_ROLES else ["1", b"1"]
        yield from [] if role in ARRAY_ROLES else [array]
        yield from [] if is_pointer else [None, Handle(8), Coded(BARE_TENSOR, array.address), Coded(UINT, 1)]

    check_refused(name, ROLES[name], wrong_values)


@having(HANDLES)
def test_wrong_handles(name):
    array, others = allocate([1]), {role: valid(role) for role in HANDLES}

    def wrong_values(role, _):
        freeing = HANDLES[role][1]
        yield from [handle for other, handle in others.items() if HANDLES[other][1] != freeing]
        yield from map(Handle, [*MADE_UP, ctypes.addressof(SCRAP), array.address, FUNCTIONS[name].address])
        yield from [] if name in FREEING else [None, Handle(0)]
        invoke(freeing, [freed := valid(role)])
        yield freed

    check_refused(name, HANDLES, wrong_values, names_the_place=name not in FREEING)


@pytest.mark.parametrize("name", sorted(FREEING))
def test_freeing_null_is_harmless(name):
    assert invoke(name, [None]) is invoke(name, [Handle(0)]) is None


def test_a_freed_graph_does_not_come_back_as_a_later_one():
    api.GraphFree(freed := VEE.build())
    later = [VEE.build() for _ in range(50)]
    with fails():
        api.GraphNumEdges(freed)
    assert freed not in later


@having(["mutable", "readonly"])
def test_the_other_kind_of_graph(name):
    def wrong_values(role, _):
        return [valid("mutable" if role == "readonly" else "readonly")]

    check_refused(name, ["mutable", "readonly"], wrong_values, names_the_place=False)


@having(ARRAY_ROLES)
def test_wrong_arrays(name):
    def wrong_values(role, values):
        yield from [Coded(ARRAY, address) for address in [0, *MADE_UP, ctypes.addressof(SCRAP)]]
        freed = lend(values)
        address = freed.address
        freed.free()
        yield Coded(ARRAY, address)
        if role != "shaped":
            yield from [lend(values, device_type=CUDA), lend(values, lanes=2)]
            dtypes = "f2 f8 i4" if role in ("data", "out") else "f4 f8 u8 u4 i2 u1"
            yield from [np.zeros(values.shape, dtype) for dtype in dtypes.split()]
        if role in {*ID_LISTS, "map"}:
            yield from [values.reshape(1, -1), values.reshape(-1, 1)]
        if role in ID_LISTS:
            yield np.array(0)

    # A kernel's messages call its arrays by name.
    check_refused(name, ARRAY_ROLES, wrong_values, names_the_place=not name.startswith("Kernel"))


@having(TEXT_ROLES)
def test_wrong_strings(name):
    check_refused(name, TEXT_ROLES, lambda _, text: [Coded(TEXT, 0), Coded(BYTES, 0), text.encode() + b"\xff"])


# The other functions that take ids give handles, or need a peer.
ANSWERING_WITH_IDS = [
    name
    for name in ROLES
    if "ids" in ROLES[name] and name not in NEEDS_PEER and not re.search("Create|Sampling|AddEdges|Subgraph$", name)
]


@pytest.mark.parametrize("name", ANSWERING_WITH_IDS)
def test_ids_may_have_either_width_on_a_graph_of_either_width(name, kind):
    def answer(dtype):
        api.set_seed(1)
        replaced = {"graph": PAIRS.build(kind), "ids": valid("ids").astype(dtype)}
        return succeed(name, [replaced[role] if role in replaced else valid(role) for role in ROLES[name]])

    assert answer(np.int32) == answer(np.int64)


def test_the_conversions_that_are_allowed():
    graph = VEE.build()
    assert api.GraphEdges(graph, b"srcdst") == api.GraphEdges(graph, "srcdst")
    assert api.GraphNumEdges(Coded(BARE_TENSOR, graph)) == 2
    assert api.RandomWalkWithRestart(graph, [0], 1, 1, 0, 0) == ([1], [1], [2])
    for true in (-1, 2, 2**32):
        assert api.GraphGetAdj(graph, true, "csr") == api.GraphGetAdj(graph, True, "csr")

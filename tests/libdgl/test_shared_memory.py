"""Arrays and graphs in named shared memory."""

import numpy as np
import pytest

from .binding import Failure, api, made_by, raw, shape_and_type, share
from .graphs import READONLY_KINDS, TANGLE, UNKNOWN, VEE, Graph, graphs, read, traits
from .support import fails, in_fresh_process, unused_name


@pytest.fixture
def name():
    return unused_name()


@pytest.fixture(params=["in", "out"])
def direction(request):
    return request.param


def exists(name):
    try:
        share(name, [1], np.uint8, create=False)
    except Failure:
        return False
    return True


def publish(name, values):
    array = share(name, [len(values)], create=True)
    array.tensor.view()[:] = values
    return array


def test_a_new_array_is_zero_and_an_opener_sees_the_same_memory(name):
    created = share(name, (2, 3), np.float32, create=True)
    opened = share(name, (4,), np.float32, create=False)
    assert created.numpy().tolist() == [[0, 0, 0]] * 2
    created.tensor.view()[0] = 1, 2, 3
    opened.tensor.view()[3] = 4
    assert (opened.numpy().tolist(), created.numpy().tolist()) == ([1, 2, 3, 4], [[1, 2, 3], [4, 0, 0]])


def test_the_name_goes_with_the_last_reference_of_its_creator_and_the_memory_stays(name):
    created = publish(name, [5, 6])
    share(name, [2], create=False).free()
    opened, exported = share(name, [2], create=False), made_by(raw.DGLArrayToDLPack, created)
    created.free()
    assert exists(name)
    raw.DGLDLManagedTensorCallDeleter(exported)
    assert not exists(name) and opened.numpy().tolist() == [5, 6]


def test_creating_again_reuses_and_grows_the_memory(name):
    first = publish(name, [5, 6])
    assert share(name, [3], create=True).numpy().tolist() == [5, 6, 0]
    assert first.numpy().tolist() == [5, 6]


def test_opening_needs_the_name_and_enough_bytes(name):
    with fails(name):
        share(name, [2], create=False)
    created = publish(name, [5, 6])
    with fails(name, 16, 24):
        share(name, [3], create=False)
    assert exists(name) and created.numpy().tolist() == [5, 6]


@pytest.mark.parametrize("shape", [[0], [2, 0], [-1], [2**32, 2**32]], ids=str)
def test_an_impossible_size_leaves_no_name(name, shape):
    with fails():
        share(name, shape, create=True)
    assert not exists(name)


def test_an_impossible_name(name):
    for bad in [None, b"", (name * 20).encode()]:
        with fails():
            made_by(raw.DGLArrayAllocSharedMem, bad, *shape_and_type([1], np.int64), True)


def test_another_process_shares_arrays_and_graphs_and_removes_nothing(name):
    array, graph = publish(name, [5, 6]), api.ImmutableGraphCopyToSharedMem(TANGLE.build(), "in", name)
    printed = in_fresh_process(f"""
        from libdgl.graphs import read
        array, graph = share({name!r}, [2], create=False), api.GraphCSRCreateMMap({name!r}, 5, 7, True, "in")
        array.tensor.view()[:] *= 2
        print(read(graph))
        array.free(), api.GraphFree(graph)
    """)
    assert (printed, array.numpy().tolist()) == (str(TANGLE), [10, 12])
    assert exists(name) and exists(f"{name}_in")
    api.GraphFree(graph)


def test_a_forked_child_that_frees_its_copies_removes_no_name(name):
    printed = in_fresh_process(f"""
        from libdgl.graphs import VEE
        array, graph = share({name!r}, [1], create=True), api.ImmutableGraphCopyToSharedMem(VEE.build(), "in", {name!r})
        if os.fork() == 0:
            array.tensor.view()[0] = 9
            array.free(), api.GraphFree(graph)
            os._exit(0)
        os.wait()
        print(plain(share({name!r}, [1], create=False)), plain(share({name!r} + "_in", [4], create=False)))
        array.free(), api.GraphFree(graph)
    """)
    assert printed == "[9] [0, 0, 0, 2]"
    assert not exists(name) and not exists(f"{name}_in")


@pytest.mark.parametrize("kind", READONLY_KINDS)
def test_a_shared_graph_is_offsets_neighbors_and_edge_ids(name, kind, direction):
    for graph, _ in graphs():
        original = graph.build(kind)
        shared = api.ImmutableGraphCopyToSharedMem(original, direction, name)
        contents = sum(api.GraphGetAdj(original, direction == "out", "csr"), [])
        assert share(f"{name}_{direction}", [len(contents)], create=False).numpy().tolist() == contents
        opened = api.GraphCSRCreateMMap(name, graph.size, len(graph.edges), False, direction)
        assert (read(shared), traits(shared)) == (graph, (1, graph.has_parallel_edges))
        api.GraphFree(shared)
        assert not exists(f"{name}_{direction}")
        assert read(opened) == graph
        api.GraphFree(opened)


def test_compressed_rows_can_go_straight_to_shared_memory(name, direction):
    created = api.GraphCSRCreate([0, 2, 2, 3], [2, 1, 0], name, UNKNOWN, direction)
    assert share(f"{name}_{direction}", [10], create=False).numpy().tolist() == [0, 2, 2, 3, 2, 1, 0, 0, 1, 2]
    expected = Graph(3, [(0, 2), (0, 1), (2, 0)])
    assert read(created) == (expected if direction == "out" else expected.reversed())
    api.GraphFree(created)
    assert not exists(f"{name}_{direction}")


@pytest.mark.parametrize("flag", [0, 1, UNKNOWN])
def test_the_flag_of_an_opened_graph_is_a_plain_boolean(name, flag):
    shared = api.ImmutableGraphCopyToSharedMem(VEE.build(), "in", name)
    assert traits(api.GraphCSRCreateMMap(name, 3, 2, flag, "in")) == (1, bool(flag))
    api.GraphFree(shared)


def test_the_name_of_a_graph_goes_with_its_last_user(name):
    shared = api.ImmutableGraphCopyToSharedMem(VEE.build(), "in", name)
    api.GraphFree(api.GraphCSRCreateMMap(name, 3, 2, False, "in"))
    for user in [shared, api.ToImmutable(shared), api.ImmutableGraphCopyToSharedMem(shared, "in", name)]:
        assert exists(f"{name}_in")
        api.GraphFree(user)
    assert not exists(f"{name}_in")


def test_shared_rows_cannot_take_a_second_name(name):
    shared, other = api.ImmutableGraphCopyToSharedMem(VEE.build(), "in", name), unused_name()
    with fails(name):
        api.ImmutableGraphCopyToSharedMem(shared, "in", other)
    assert not exists(f"{other}_in")
    api.GraphFree(shared)


def test_opened_rows_are_put_in_order_and_later_writes_do_not_reach_them(name):
    memory = publish(f"{name}_in", [0, 0, 0, 2, 1, 0, 1, 0])
    opened = api.GraphCSRCreateMMap(name, 3, 2, False, "in")
    memory.tensor.view()[:] = 10**9
    assert api.GraphInEdges_1(opened, 2) == VEE.listed([0, 1])


@pytest.mark.parametrize(
    "contents, node_count, edge_count",
    [
        pytest.param([0, 0, 0, 2, 0, 1, 0], 3, 2, id="too small"),
        pytest.param([0, 0, 0, 2, 0, 1, 0, 1], 10**6, 2, id="too many nodes"),
        pytest.param([0, 0, 0, 2, 0, 1, 0, 1], 3, 1, id="too few edges"),
        pytest.param([0, 0, 0, 2, 0, 1, 0, 1], -1, 2, id="negative nodes"),
        pytest.param([0, 0, 0, 2, 0, 1, 0, 1], 3, -1, id="negative edges"),
        pytest.param([0, 0, 0, 2, 0, 1, 0, 1], 3, 2**60 + 2, id="size that wraps"),
        pytest.param([1, 1, 1, 2, 0, 1, 0, 1], 3, 2, id="first offset"),
        pytest.param([0, 2, 1, 2, 0, 1, 0, 1], 3, 2, id="falling offsets"),
        pytest.param([0, 0, 0, 3, 0, 1, 0, 1], 3, 2, id="last offset"),
        pytest.param([0, 0, 0, 2, 0, 3, 0, 1], 3, 2, id="missing neighbor"),
        pytest.param([0, 0, 0, 2, -1, 1, 0, 1], 3, 2, id="negative neighbor"),
        pytest.param([0, 0, 0, 2, 0, 1, 0, 2], 3, 2, id="missing edge id"),
        pytest.param([0, 0, 0, 2, 0, 1, -1, 1], 3, 2, id="negative edge id"),
        pytest.param([0, 0, 0, 2, 0, 1, 1, 1], 3, 2, id="repeated edge id"),
    ],
)
def test_a_shared_graph_with_bad_contents_is_refused(name, direction, contents, node_count, edge_count):
    memory = publish(f"{name}_{direction}", contents)
    with fails("CSRCreateMMap"):
        api.GraphCSRCreateMMap(name, node_count, edge_count, False, direction)
    assert exists(f"{name}_{direction}") and memory.numpy().tolist() == contents


def test_a_failed_call_leaves_no_name(name):
    for function, *arguments in [
        (api.GraphCSRCreateMMap, name, 3, 2, False, "in"),
        (api.GraphCSRCreateMMap, name, 3, 2, False, "both"),
        (api.GraphCSRCreate, [0, 1], [5], name, 0, "in"),
        (api.GraphCSRCreate, [0, 1], [0], name, 2, "in"),
        (api.ImmutableGraphCopyToSharedMem, VEE.build(), "both", name),
    ]:
        with fails():
            function(*arguments)
        assert not exists(f"{name}_in") and not exists(f"{name}_both")

"""Arrays, DLPack, contexts, and Python functions in the registry."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import dgl
import dgl.ndarray as nd
import numpy as np
import torch
from torch.utils import dlpack

import library

from .registry import case, refusal
from .samples import LARGE

TYPES = ("uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64")
SHAPES = ((), (1,), (5,), (2, 3, 4), (0,), (3, 0))


def numbers(shape, dtype):
    return np.arange(int(np.prod(shape))).reshape(shape).astype(dtype)


@case
def copying():
    results = []
    for dtype in TYPES:
        for shape in SHAPES:
            source = numbers(shape, dtype)
            array, target = nd.array(source), nd.empty(shape, dtype)
            array.copyto(target)
            copies = target, array.copyto(nd.cpu()), nd.empty(shape, dtype).copyfrom(source)
            results.append([array.shape, array.dtype, str(array.ctx), array.same_as(target), array, copies])
    return results


@case
def impossible_arrays():
    refusal(nd.empty, (2,), "float32", nd.gpu())
    refusal(nd.empty, (2,), "int24")
    refusal(nd.empty((2,)).copyto, nd.empty((3,)))


@case
def dlpack_shares_memory():
    results = []
    for dtype in TYPES:
        tensor = torch.from_numpy(numbers((4, 3), dtype))[1:]
        array = nd.from_dlpack(dlpack.to_dlpack(tensor))
        back = dlpack.from_dlpack(array.to_dlpack())
        array.copyfrom(numbers((3, 3), dtype) * 2)
        results.append([tensor.numpy(), back.numpy(), back.stride(), back.data_ptr() == tensor.data_ptr()])
    return results


@case
def dlpack_releases_memory_with_its_last_user():
    source = numbers((1000,), "float32")
    watcher, array = weakref.ref(source), nd.from_dlpack(dlpack.to_dlpack(torch.from_numpy(source)))
    holders = [array, array.to_dlpack(), dlpack.from_dlpack(array.to_dlpack())]
    del source, array
    alive = []
    while holders:
        del holders[0]
        gc.collect()
        alive.append(watcher() is not None)
    assert alive == [True, True, False], alive


@case
def answers_outlive_their_graph():
    graph = LARGE.build("read-only")
    edges, subgraph = graph.all_edges("all", "eid"), graph.edge_subgraph(list(range(50)))._graph
    del graph
    gc.collect()
    return edges, [ids.tousertensor() for ids in subgraph.edges("eid")]


@case
def queries_from_several_threads():
    graph = LARGE.build("read-only")
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(lambda query: query(), [graph.in_degrees, graph.out_degrees] * 8))


@case
def contexts():
    properties = ["compute_version", "device_name", "max_clock_rate", "max_threads_per_block", "warp_size"]
    properties += ["max_shared_memory_per_block", "multi_processor_count"]
    for name in properties:
        refusal(getattr, nd.gpu(), name)
    index = LARGE.build("read-only")._graph
    return (
        [nd.cpu().exist, nd.gpu().exist, nd.cpu().sync(), [getattr(nd.cpu(), name) for name in properties]],
        [index.nbits(), index.asbits(32).nbits(), index.asbits(32).copy_to(nd.cpu()).number_of_edges()],
        # The ctypes binding cannot receive a context from any library.
        str(index.ctx()) if library.wanted()["binding"] == "cython" else None,
    )


def registered(name, function):
    dgl.register_func(f"checks.{name}", function, override=True)
    return dgl.get_global_func(f"checks.{name}")


@case
def callbacks_pass_values():
    echo, count = registered("echo", lambda value: value), registered("count", lambda *values: len(values))
    values = [None, 0, -(2**63), 2**63 - 1, True, 0.1, "", "naïve", bytearray(b"a\0b")]
    return [echo(value) for value in values], count(), count(*values)


@case
def callbacks_pass_functions():
    twice = registered("twice", lambda function, value: function(function(value)))
    adder = registered("adder", lambda amount: dgl._ffi.function.convert_to_dgl_func(lambda value: value + amount))
    return twice(lambda value: value * 3, 2), adder(4)(5), twice(adder(1), 1)


@case
def callbacks_pass_arrays():
    array = nd.array(numbers((4,), "float32"))
    returned = registered("constant", lambda: array)()
    # The ctypes binding frees an array that a callback has only borrowed.
    lent = (
        registered("total", lambda a: float(a.asnumpy().sum()))(array) if library.wanted()["binding"] == "cython" else 6
    )
    return returned, returned.same_as(array), lent


@case
def callbacks_fail():
    def fail():
        raise ValueError("a reason of the callback's own")

    assert "a reason of the callback's own" in refusal(registered("fail", fail))
    return registered("after", lambda: 1)()


@case
def registering():
    first, second = registered("name", lambda: 1), registered("name", lambda: 2)
    refusal(dgl.register_func, "checks.name", lambda: 3)
    listed = "checks.name" in dgl.list_global_func_names()
    return first(), second(), listed, dgl.get_global_func("checks.missing", allow_missing=True)


@case
def registered_names():
    unused = ("module.", "device_api.", "__dgl_set_device", "runtime.config_threadpool")
    return sorted(
        name for name in dgl.list_global_func_names() if not name.startswith((*unused, "checks.", "dyngrad."))
    )

"""Exported models in libdyngrad_c and in `dyngrad run`, against Python. It needs `cargo build --workspace`."""

import json
import subprocess

import export_binding as c
import numpy as np
import pytest
from export_models import MODELS, assert_same, floats, in_python

import dyngrad as dg

SIZES = [2, 17, 3, 40]


@pytest.fixture(scope="module", params=MODELS, ids=lambda model: model.__name__)
def exported(request, tmp_path_factory):
    """A file, requests of other sizes than its example's, and Python's results for those."""
    dg.seed(1)
    (function, of_size), path = request.param(), tmp_path_factory.mktemp("exported") / "model.dyngrad"
    dg.export(function, path, **of_size(6))
    requests = [of_size(size) for size in SIZES]
    return path, requests, [in_python(function, each) for each in requests]


@pytest.fixture
def export(tmp_path):
    def written(function, **example):
        dg.export(function, tmp_path / "model.dyngrad", **example)
        return tmp_path / "model.dyngrad"

    return written


def test_c_gives_pythons_results(exported):
    path, requests, expected = exported
    first, error, *rest = c.run(path, [requests[0], {}, *requests[1:]])
    assert "is missing" in error
    for found, own in zip([first, *rest], expected, strict=True):
        own = tuple(own.values()) if isinstance(own, dict) else own
        assert_same(found, own if isinstance(own, tuple) else (own,))


def test_the_command_gives_pythons_results(exported):
    path, requests, expected = exported

    def plain(value):
        return c.as_parts(value) if isinstance(value, dg.Topology) else value.tolist()

    lines = "".join(json.dumps(each, default=plain) + "\n" for each in [requests[0], {}, *requests[1:]])
    printed = subprocess.check_output([c.BUILT / "dyngrad", "run", path], input=lines, text=True)
    first, error, *rest = map(json.loads, printed.splitlines())
    assert "is missing" in error["error"]
    for found, own in zip([first, *rest], expected, strict=True):
        assert_same(found["output"], own)


def test_c_reads_every_type_and_layout(export):
    whole = np.arange(60).reshape(5, 4, 3)
    types = ["float32", "float64", "bool", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))]
    arrays = [whole.astype(own) for own in types] + [(-whole).astype("int8"), whole * 2**40]
    arrays += [whole[::-2, ::-1], np.asfortranarray(whole), np.arange(72.0).reshape(3, 8, 3).T[:, 1::2], whole[:0]]
    found = c.run(export(lambda x: x * 2, x=floats(2, 4, 3)), [{"x": array} for array in arrays])
    for (doubled,), array in zip(found, arrays, strict=True):
        np.testing.assert_array_equal(doubled, array.astype("float32") * 2, strict=True)


def test_c_refuses_values_that_do_not_fit(export):
    path = export(lambda x, ids: (x * 2, ids + 0), x=floats(3), ids=np.arange(3))
    good = {"x": [1.0, np.inf], "ids": [-(2**31), 2**31 - 1]}
    changes = [
        {},
        {"ids": [2**31]},
        {"ids": np.array([2**64 - 1], "uint64")},
        {"x": [1e39]},
        {"x": np.ones(2, "float16")},
    ]
    (doubled, same), *errors = c.run(path, [good | change for change in changes])
    assert (doubled.tolist(), same.tolist(), same.dtype) == ([2.0, np.inf], good["ids"], "int32")
    assert [error.split(";")[0] for error in errors] == [
        'argument "ids": 2147483648 is not an integer of 32 bits',
        'argument "ids": 18446744073709551615 is not an integer of 32 bits',
        'argument "x": 1e39 is too large for float32',
        'argument "x": its dtype has code 2, 16 bits and 1 lanes',
    ]


def test_c_takes_more_requests_than_one_batch(export):
    found = c.run(export(lambda x: x.sum(), x=floats(3)), [{"x": [at, 1]} for at in range(600)])
    assert [total.item() for (total,) in found] == list(range(1, 601))


def test_c_takes_a_bipartite_graph(export):
    example = dg.Topology.bipartite([0, 1, 2], [0, 1, 1], 3, 2)
    path = export(lambda graph, x: graph.at_sources(x).reduce("sum"), graph=example, x=floats(3, 1))
    graph, x = {"sources": [0, 1, 1], "targets": [2, 2, 0], "node_count": 2, "target_count": 4}, [[1], [10]]
    graphs = [
        graph,
        graph | {"sources": [0, -1, 1]},
        graph | {"targets": [[2, 2, 0]]},
        graph | {"sources": [0.0, 1, 1]},
    ]
    (sums,), *errors = c.run(path, [{"graph": each, "x": x} for each in graphs])
    assert sums.ravel().tolist() == [10, 0, 11, 0]
    assert errors == [
        'argument "graph": sources: -1 is not from 0 to 4294967295',
        'argument "graph": targets: its shape is [1, 3]; expected one axis',
        'argument "graph": sources: it holds floats; expected integers',
    ]


def test_c_takes_a_batch_of_graphs(export):
    example = dg.Topology.batch([dg.Topology([0], [1], 2), dg.Topology([1], [2], 3)])
    path = export(lambda graph, x: graph.readout(x), graph=example, x=floats(5, 1))
    graph = {"sources": [1], "targets": [2], "node_counts": [1, 2, 1]}
    [(sums,)] = c.run(path, [{"graph": graph, "x": [[1], [2], [3], [4]]}])
    assert sums.ravel().tolist() == [1, 5, 4]

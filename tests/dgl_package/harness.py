"""Cases that use only DGL's public names, so that they run on DGL 2.1 and on our package, and their results as JSON."""

import gzip
import importlib
import json
from collections.abc import Mapping
from pathlib import Path

import dgl
import numpy as np
import scipy.sparse
import torch

HERE = Path(__file__).parent
FAMILIES = sorted(path.stem for path in HERE.glob("cases/*.py"))
_CASES = {}


def case(*variants):
    """Registers a function, to be called without arguments or else with each of the `variants`."""

    def register(function):
        for variant in variants or [()]:
            args = variant if isinstance(variant, tuple) else (variant,)
            name = "-".join([function.__name__, *map(str, args)])
            _CASES.setdefault(function.__module__.removeprefix("cases."), {})[name] = (function, args)
        return function

    return register


def cases_of(family):
    importlib.import_module(f"cases.{family}")
    return _CASES[family]


def reseed():
    _Draws.state = np.random.RandomState(0)
    torch.manual_seed(0)
    dgl.seed(0)


def run(function, args):
    reseed()
    return described(function(*args))


def recorded_path(family):
    return HERE / "recorded" / f"{family}.json.gz"


def recorded(family):
    return json.loads(gzip.decompress(recorded_path(family).read_bytes()))


class _Draws:
    """NumPy keeps this stream the same in all its versions, which PyTorch does not promise."""

    state = np.random.RandomState(0)


def normal(*shape, grad=False):
    return torch.tensor(_Draws.state.normal(size=shape), dtype=torch.float32, requires_grad=grad)


def integers(count, size):
    return torch.tensor(_Draws.state.randint(count, size=size))


def random_graph(nodes=7, edges=18, **options):
    """With self-loops, parallel edges, and a last node without edges. It has the features `x` and `w`."""
    g = dgl.graph((integers(nodes - 1, edges), integers(nodes - 1, edges)), num_nodes=nodes, **options)
    g.ndata["x"], g.edata["w"] = normal(nodes, 3), normal(edges, 3)
    return g


def typed_graph(**options):
    """Likewise, with three types of nodes and four of edges."""
    counts = {"user": 5, "item": 4, "tag": 3}
    relations = [
        ("user", "likes", "item"),
        ("user", "follows", "user"),
        ("tag", "marks", "item"),
        ("item", "has", "tag"),
    ]
    edges = {(u, name, v): (integers(counts[u], 7), integers(counts[v] - 1, 7)) for u, name, v in relations}
    g = dgl.heterograph(edges, counts, **options)
    g.ndata["x"] = {ntype: normal(count, 3) for ntype, count in counts.items()}
    g.edata["w"] = {relation: normal(7, 3) for relation in relations}
    return g


def with_weights(module):
    """Gives a module weights that follow from their names' order, and so are the same on both sides."""
    state = module.state_dict()
    names = sorted(name for name, _ in module.named_parameters(remove_duplicate=False))
    module.load_state_dict(state | {name: normal(*state[name].shape) / 2 for name in names})
    return module


def gradients(result, inputs, order=1):
    """The result, and its derivatives at the inputs up to an order."""
    found, outputs = [result], [result]
    for _ in range(order):
        loss = sum((each * normal(*each.shape)).sin().sum() for each in outputs)
        outputs = torch.autograd.grad(loss, inputs, create_graph=order > 1, allow_unused=True)
        outputs = [torch.zeros_like(x) if each is None else each for x, each in zip(inputs, outputs, strict=True)]
        found.append(outputs)
    return found


def in_order(g, by=None):
    """Each relation's edges and their features, sorted by their ends or `by` a feature, and the nodes' features."""
    found = {ntype: (g.num_nodes(ntype), dict(g.nodes[ntype].data)) for ntype in g.ntypes}
    for key in g.canonical_etypes:
        (u, v), data = g.edges(etype=key), g.edges[key].data
        order = (u * g.num_nodes() + v if by is None else data[by]).argsort()
        found[key] = u[order], v[order], {name: x[order] for name, x in data.items()}
    return found


def outcome(function, *args, **keywords):
    """A call's result, or whether it raises DGL's error."""
    try:
        return function(*args, **keywords)
    except dgl.DGLError:
        return "DGLError"


def described(value):
    if isinstance(value, torch.Tensor):
        dense = value.detach().to_dense() if value.is_sparse else value.detach()
        values = dense.flatten().tolist()
        values = [float(f"{each:.6g}") for each in values] if dense.is_floating_point() else values
        return {"dtype": str(value.dtype), "shape": list(value.shape), "values": values}
    if isinstance(value, dgl.DGLGraph):
        return described(_parts_of(value))
    if scipy.sparse.issparse(value):
        return [value.format, described(value.toarray())]
    if isinstance(value, np.ndarray):
        return described(torch.tensor(value))
    if isinstance(value, Mapping):
        return {str(key): described(value[key]) for key in sorted(value, key=str)}
    if isinstance(value, str | bool | int | float | None):
        return value
    if isinstance(value, np.generic):
        return value.item()
    return [described(each) for each in value] if hasattr(value, "__iter__") else str(value)


def _parts_of(g):
    sides = {"nodes": (g.ntypes, g.nodes)}
    if g.is_block:
        sides = {"sources": (g.srctypes, g.srcnodes), "destinations": (g.dsttypes, g.dstnodes)}
    parts = {side: [(it, len(view(it)), dict(view[it].data)) for it in types] for side, (types, view) in sides.items()}
    parts["edges"] = [(etype, g.edges(etype=etype), dict(g.edges[etype].data)) for etype in g.canonical_etypes]
    if not g.is_block and g.batch_size > 1:
        parts["members"] = [*map(g.batch_num_nodes, g.ntypes), *map(g.batch_num_edges, g.canonical_etypes)]
    return parts


def assert_agrees(found, expected, path="result"):
    if isinstance(expected, dict) and isinstance(found, dict):
        assert list(found) == list(expected), path
        for key in expected:
            if key == "values" and "float" in expected.get("dtype", ""):
                scale = np.abs(np.nan_to_num(expected[key], posinf=0, neginf=0)).max(initial=1)
                np.testing.assert_allclose(found[key], expected[key], 0, 2e-4 * scale, err_msg=path)
            elif key in ("values", "shape"):
                assert found[key] == expected[key], f"{path}.{key}"
            else:
                assert_agrees(found[key], expected[key], f"{path}.{key}")
    elif isinstance(expected, list) and isinstance(found, list):
        assert len(found) == len(expected), path
        for at, pair in enumerate(zip(found, expected, strict=True)):
            assert_agrees(*pair, f"{path}[{at}]")
    elif isinstance(expected, float):
        assert np.isclose(found, expected, 2e-4, 2e-4, equal_nan=True), path
    else:
        assert found == expected and type(found) is type(expected), f"{path}: {found!r} is not {expected!r}"

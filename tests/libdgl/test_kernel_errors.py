"""Calls that the kernels refuse. Each leaves its output as it was."""

import numpy as np
import pytest

from .binding import api, call
from .graphs import VEE
from .kernels import DESTINATION, EDGE, SOURCE, UNMAPPED, unwritten
from .support import fails

BINARY = "reducer operator graph target rhs_target"
# For each kernel, its parameters. It writes the one called "written".
KERNELS = {
    "KernelCopyReduce": "reducer graph target lhs written lhs_map out_map",
    "KernelBackwardCopyReduce": "reducer graph target lhs out arriving written lhs_map out_map",
    "KernelBinaryOpReduce": f"{BINARY} lhs rhs written lhs_map rhs_map out_map",
    "KernelBackwardLhsBinaryOpReduce": f"{BINARY} lhs_map rhs_map out_map lhs rhs out arriving written",
    "KernelBackwardRhsBinaryOpReduce": f"{BINARY} lhs_map rhs_map out_map lhs rhs out arriving written",
}


def ones(*shape):
    return np.ones(shape, np.float32)


def narrow(*rows):
    return np.array(rows, np.int32)


# What is wrong, the arguments that make it so, and words of the message.
MISTAKES = [
    ("mean", {"reducer": "mean"}, ["mean"]),
    ("unknown reducer", {"reducer": "median"}, ["median"]),
    ("unknown operator", {"operator": "pow"}, ["pow"]),
    ("unknown target", {"target": 3}, [3]),
    ("negative target", {"target": -1}, [-1]),
    ("unknown right target", {"rhs_target": 2**32 + 2}, [2**32 + 2]),
    ("equal targets", {"rhs_target": SOURCE}, []),
    ("too few sources", {"lhs": ones(1, 2)}, ["row", 1]),
    ("too few edges", {"rhs": ones(1, 2)}, ["row", 1]),
    ("too few rows to write", {"written": unwritten(1, 2)}, [1]),
    ("too few results", {"out": ones(2, 2), "arriving": ones(2, 2)}, ["row", 2]),
    ("too few arriving gradients", {"arriving": ones(2, 2)}, [2]),
    ("no broadcast", {"rhs": ones(3, 5)}, [2, 5]),
    ("wide input", {"lhs": ones(3, 5)}, [2, 5]),
    ("wide output", {"written": unwritten(3, 5)}, [2, 5]),
    ("narrow output", {"written": unwritten(3, 1)}, [2, 1]),
    ("wide result", {"out": ones(3, 5)}, [2, 5]),
    ("wide arriving gradient", {"arriving": ones(3, 5)}, [2, 5]),
    ("input without rows", {"lhs": ones()}, []),
    ("output without rows", {"written": unwritten()}, []),
    ("float64 edge weights", {"rhs": np.ones((3, 2))}, ["float64", "float32"]),
    ("short source mapping", {"lhs_map": narrow(0)}, [1]),
    ("short edge mapping", {"rhs_map": narrow(0)}, [1]),
    ("short output mapping", {"out_map": narrow(0, 0)}, [2]),
    ("empty mapping", {"lhs_map": narrow()}, [0]),
    ("source mapped past the end", {"lhs_map": narrow(0, 7, 0)}, [7, 3]),
    ("edge mapped past the end", {"rhs_map": narrow(0, 7)}, [7, 3]),
    ("output mapped past the end", {"out_map": narrow(0, 0, 7)}, [7, 3]),
    ("source mapped below 0", {"lhs_map": narrow(0, -4, 0)}, [-4]),
    ("output mapped below 0", {"out_map": narrow(0, 0, -4)}, [-4]),
    ("wide mapping on a narrow graph", {"lhs_map": [0, 1, 2]}, [32, 64]),
    ("narrow mapping on a wide graph", {"graph": "readonly", "out_map": narrow(0, 1, 2)}, [32, 64]),
    ("mapping that fits only when cut to 32 bits", {"graph": "readonly", "lhs_map": [0, 2**32 + 1, 2]}, [2**32 + 1]),
]


def cases():
    for name, parameters in KERNELS.items():
        for mistake, changes, words in MISTAKES:
            if set(changes) <= set(parameters.split()):
                yield pytest.param(name, changes, words, id=f"{name}: {mistake}")
        if "Copy" in name:
            yield pytest.param(name, {"target": DESTINATION}, [], id=f"{name}: destinations")


def arguments_for(name, changes):
    given = (
        {"reducer": "max", "operator": "mul", "graph": "narrow", "target": SOURCE, "rhs_target": EDGE}
        | dict.fromkeys(["lhs", "rhs", "out", "arriving"], ones(3, 2))
        | dict.fromkeys(["lhs_map", "rhs_map", "out_map"], UNMAPPED)
        | {"written": unwritten(3, 2)}
        | changes
    )
    given["graph"], given["written"] = VEE.build(given["graph"]), given["written"].copy()
    return [given[parameter] for parameter in KERNELS[name].split()], given["written"]


@pytest.mark.parametrize("name", KERNELS)
def test_without_a_mistake_the_call_writes_everything(name):
    arguments, written = arguments_for(name, {})
    assert call(name, *arguments) is None
    assert np.isfinite(written).all()


@pytest.mark.parametrize("name, changes, words", list(cases()))
def test_a_mistake_is_an_error_that_writes_nothing(name, changes, words):
    arguments, written = arguments_for(name, changes)
    with fails(name, *words):
        call(name, *arguments)
    assert np.isnan(written).all()


@pytest.mark.parametrize(
    "left, right", [((1, 2), (1, 3)), ((1, 0), (1, 2)), ((1, 2, 3), (1, 2)), ((), (1, 2))], ids=str
)
def test_shapes_that_do_not_broadcast(left, right):
    with fails("InferBinaryFeatureShape"):
        api.KernelInferBinaryFeatureShape(ones(*left), ones(*right))

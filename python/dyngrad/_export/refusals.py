"""What export says of a function that it cannot take."""

import linecache
import sys
from pathlib import Path
from types import FrameType
from typing import NamedTuple

import numpy as np

_LIBRARIES = tuple(f"{Path(file).parents[up]}{Path('/')}" for file, up in ((__file__, 1), (np.__file__, 0)))

VALUE = (
    "this line takes values into Python, which would keep the example's. Stay with dyngrad's operations: choose with "
    "dg.where, index with the expression itself, as in dg.array(table)[ids], and return expressions. Fix a "
    "setting with functools.partial"
)
MASK = "a mask in brackets depends on values. Write dg.where(mask, x, 0), or x.masked(mask)"
SIZE = (
    "this line takes an open size into Python, which would keep the example's. Write x.shape[0] for len(x), and give "
    "it only to arithmetic and to dyngrad's operations, as in dg.arange(x.shape[0]) or dg.maximum(x.shape[0], 1). For "
    "a loop, apply a layer to the whole array, or use dg.scan over a sequence and Topology.fold over a tree"
)
UNSTEADY = (
    "this line does not record the same each time, so it depends on a size, on Python's or NumPy's random numbers, or "
    "on state that changes. Pass what varies as an argument"
)
CAUGHT = "the function catches an error of this line, so what it does depends on the example. Choose with dg.where"
FOREIGN = (
    "this line uses an expression or a state that the function has not made, or that has left the step of a scan or a "
    "fold. Pass it as an argument, keep it as an array or a Parameter, or return it as a part of the step's state"
)
OWN_GRAPH = "export makes the graph itself. Leave out `with Graph()`, and return expressions"
NO_OPERATION = "an Operation is Python code, which the file cannot hold. Compose it of dyngrad's operations"

_WALKS = """predecessors successors in_edges out_edges in_degree out_degree incoming outgoing edge_ends
    topological_levels unbatch"""
ADVICE = {
    "SparseMatrix": "Write the product as Topology.aggregate with weights",
    "Substitution": "Pass the weights to the operations as arguments",
    "TypedTopology": "Pass a Topology for each relation, or use nn.Relations",
    **dict.fromkeys(
        (f"Topology.{query}" for query in _WALKS.split()),
        "Python cannot walk a graph that is an argument. Use Topology.fold for recursion, and messages for neighbours",
    ),
    "Topology.from_edges": "Write Topology(edges[:, 0], edges[:, 1])",
    "Expr.backward": "Return dg.grad(y, x)",
    "Expr.grad": "Return dg.grad(y, x)",
    "track": "Leave it out, since an exported model never changes",
}


class ExportError(ValueError):
    """A function that cannot be exported. The message has its line, and what to write instead."""


class Site(NamedTuple):
    """A call in the user's code."""

    file: str
    line: int
    # These two tell it from other calls on the line.
    frame: int
    instruction: int

    def refusal(self, cause: str) -> ExportError:
        code = linecache.getline(self.file, self.line).strip()
        return ExportError(f"export: {cause}\n  at {self.file}:{self.line}{f': {code}' if code else ''}")


def current_site() -> Site:
    frame: FrameType = sys._getframe(1)
    while frame.f_code.co_filename.startswith(_LIBRARIES) and frame.f_back:
        frame = frame.f_back
    return Site(frame.f_code.co_filename, frame.f_lineno, id(frame), frame.f_lasti)


def unsupported(name: str) -> str:
    advice = ADVICE.get(name) or ADVICE.get(name.partition(".")[0])
    return f"{name} cannot be exported. {advice or 'Call it before the function, and pass its result as an argument'}"

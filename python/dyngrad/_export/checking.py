"""Traces a function, and checks that the trace holds at other sizes too."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._native import ops
from .._native.core import Expr, Graph, Parameter
from .._native.topology import Neighbors, Topology
from . import examples, hooks, refusals
from .control import cause_of
from .examples import Example
from .layouts import Layout, flattened, layout_of
from .program import Block, Node, StoredLayer, merge
from .refusals import ExportError
from .stand_ins import Rows, Size
from .tracer import RANDOM, Tracer


@dataclass
class Traced:
    """The `body` has an input for each argument, and a list of nodes as its result."""

    body: Block
    layout: Layout
    output_names: list[str]
    # The given example comes first. Each has the outputs that Python computes for it.
    cases: list[tuple[Example, list[NDArray[Any]]]]

    @property
    def example(self) -> Example:
        return self.cases[0][0]

    def check(self, run: Callable[[Example], Sequence[NDArray[Any]]], tolerance: float = 1e-3) -> None:
        """Refuses an export whose outputs, from `run`, are not Python's."""
        is_random = any(node.name in RANDOM for node in self.body.walk())
        # Rounding to 8 bits makes the smallest difference a whole step.
        tolerance = 5e-2 if "int8" in self._weight_types() else tolerance
        for example, expected in self.cases:
            for name, found, wanted in zip(self.output_names, run(example), expected, strict=True):
                scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=1.0) * (found.dtype.kind == "f")
                if found.shape != wanted.shape and (found.size or wanted.size):
                    difference = f"has the shape {found.shape} in place of {wanted.shape}"
                elif not is_random and not np.allclose(found.flat, wanted.flat, 0, tolerance * scale, equal_nan=True):
                    difference = "has other values"
                else:
                    continue
                raise ExportError(
                    f"export: in the check against Python, {name} {difference}. The function may depend on state that "
                    "changes, or on something that export cannot follow, such as another thread"
                )

    def _weight_types(self) -> set[str]:
        args = [arg for node in self.body.walk() for arg in node.args.values()]
        args += [weight for arg in args if isinstance(arg, StoredLayer) for weight in arg.weights.values()]
        return {arg.weight_type for arg in args if isinstance(arg, Parameter)}


def traced(function: Callable[..., object], given: Mapping[str, object]) -> Traced:
    example = examples.converted(given)
    _check_signature(function, example)
    has_neighbors = any(isinstance(argument, Neighbors) for argument in example.values())
    with hooks.exclusively(), hooks.replaced([(Topology, "edge_vectors", _edge_vectors)] * has_neighbors):
        body, layout, names = _trace(function, example)

        def outputs(example: Example, **plain: object) -> list[NDArray[Any]]:
            with Graph(training=False, seed=0):
                result = function(**{name: examples.entered(value) for name, value in example.items()} | plain)
                return [_value(part) for _, part in flattened(layout_of_run(result), result)]

        def layout_of_run(result: object) -> Layout:
            try:
                list(flattened(layout, result))
            except LookupError:  # Tracing finds the line.
                return layout_of(result)
            return layout

        cases = [(example, outputs(example)), *examples.other_sizes(example, outputs)]
        lists = {name: np.asarray(example[name]).tolist() for name in given if isinstance(given[name], list | tuple)}
        if lists:
            _check_lists(list(lists), lambda: outputs(example, **lists), cases[0][1])
        for other, _ in cases[1:] or cases:
            if (difference := merge(body, _trace(function, other)[0])) is not None:
                raise (difference.site if isinstance(difference, Node) else refusals.current_site()).refusal(
                    cause_of(difference)
                )
    return Traced(body, layout, names, cases)


def _check_lists(names: list[str], run: Callable[[], list[NDArray[Any]]], expected: list[NDArray[Any]]) -> None:
    """`+` and `*` join and repeat lists, so a function may mean something else for the expressions that it gets."""
    try:
        found = run()
    except Exception:  # It is written for arrays.
        return
    pairs = zip(found, expected, strict=True)
    if not all(a.shape == b.shape and np.allclose(a, b, 1e-3, 1e-3, equal_nan=True) for a, b in pairs):
        raise ExportError(
            f"export: the function gives other results for {' and '.join(names)} as lists than as the arrays that it "
            "gets once exported. To join lists, write dg.concat([[101], ids]). If it is meant for arrays, give the "
            "example as arrays"
        )


def _check_signature(function: Callable[..., object], example: Example) -> None:
    if not callable(function):
        raise TypeError(f"export: expected a function or a model first, but found {type(function).__name__}")
    if any(kind.__module__.startswith("torch.") for kind in type(function).__mro__):
        raise TypeError("export: this is PyTorch's module; write it with dyngrad's layers, and call dg.load_pytorch")
    try:
        inspect.signature(function).bind(**example)
    except ValueError:  # It has no signature.
        return
    except TypeError as error:
        raise TypeError(f"export: the example gives {list(example)}, but the function says: {error}") from None


def _trace(function: Callable[..., object], example: Example) -> tuple[Block, Layout, list[str]]:
    tracer, found = Tracer(), {}

    def flat(*inputs: object) -> list[Expr]:
        result = function(**dict(zip(example, inputs, strict=True)))
        found["layout"] = layout_of(result)
        found["outputs"] = list(flattened(found["layout"], result))
        return [_as_expression(*output) for output in found["outputs"]]

    with Graph(training=False, seed=0):
        inputs = tuple(map(examples.entered, example.values()))
        try:
            with hooks.hooked():
                body, _ = tracer.trace(flat, inputs)
        except Exception as error:
            if not tracer.refusals:
                raise
            site, cause = tracer.refusals[0]
            if isinstance(error, ExportError) and error.args == site.refusal(cause).args:
                raise
            raise site.refusal(cause) from None
    for site, cause in tracer.refusals + [(site, refusals.CAUGHT) for site in tracer.failures]:
        raise site.refusal(cause)
    return body, found["layout"], [name for name, _ in found["outputs"]]


def _as_expression(name: str, output: Any) -> Expr:
    if isinstance(output, Rows | Expr):
        return ops.array(output) if isinstance(output, Rows | Parameter) else output
    kind = np.asarray(output.value if isinstance(output, Size) else output).dtype.kind
    if kind not in "biuf":
        raise TypeError(
            f"export: the function gives {name} as {type(output).__name__}; expected an expression, or a tuple, list "
            "or dict of them"
        )
    return ops.array(output, "int32" if kind in "iu" else None)


def _value(output: Any) -> NDArray[Any]:
    if isinstance(output, list):
        return np.array([_value(part) for part in output])
    return output.numpy() if isinstance(output, Expr) else np.asarray(output)


def _edge_vectors(topology: Topology, positions: Any, cell: Any = None) -> Expr:
    """A request gives a plain topology, even if the example is one of `Neighbors`."""
    if cell is not None:
        cause = "a topology that is an argument has no shifts. Call Topology.radius_graph in the function, or pass them"
        raise refusals.current_site().refusal(cause)
    return (topology.at_sources(positions) - topology.at_targets(positions)).to_edges()

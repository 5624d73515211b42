"""`export`, and running its file in Python."""

import json
from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from typing import Any, Never

from .._native.core import LoadedModel
from .checking import traced
from .examples import Example
from .layouts import nested
from .refusals import ExportError
from .writing import file_parts


def export(function: Callable[..., object], path: str | PathLike[str], /, *unnamed: Never, **example: object) -> None:
    """Writes a function and its weights to one file, which runs without Python: from Rust, C or `dyngrad run`.

    The example gives each argument by name: an array of floats, an array of integers, or a `Topology`. The function
    gets the arrays as expressions, in a graph for inference, and returns an expression, or a tuple, list or dict of
    them. First axes and the sizes of topologies may differ later.

    A function whose Python depends on values, or on such a size, raises `ExportError` with its line. Export calls it a
    few times, also at another size, and writes the file only if that gives Python's results.
    """
    if unnamed:
        raise TypeError("export: give the example's arguments by name, as in export(model, path, ids=[4, 7])")
    trace = traced(function, example)
    parts = file_parts(trace)
    model = LoadedModel(*parts)

    def run(request: Example) -> Any:
        (outputs,) = model.run([dict(request)])
        if isinstance(outputs, Exception):
            raise ExportError(f"export: in the check against Python, the exported function fails: {outputs}")
        return outputs

    trace.check(run)
    LoadedModel.save(path, *parts)


class ExportedModel:
    """A function that `export` has written, as `load_exported` gives it. Any number of threads can share one.

    `arguments` and `outputs` describe those by name, as in `{"ids": "int32 [?]"}`.
    """

    def __init__(self, native: LoadedModel) -> None:
        self._native, self._layout = native, json.loads(native.program)["layout"]
        arguments, outputs = native.ports()
        self.arguments: dict[str, str] = dict(arguments)
        self.outputs: dict[str, str] = dict(outputs)

    def __call__(self, /, *unnamed: Never, **arguments: object) -> Any:
        """The function's results, as NumPy arrays."""
        if unnamed:
            raise TypeError(f"give the arguments by name; they are {self.arguments}")
        (outcome,) = self.run_batch([arguments])
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def run_batch(self, requests: Iterable[Mapping[str, object]]) -> list[Any]:
        """The results for each dict of arguments, computed together. One that fails has its exception instead."""
        if isinstance(requests, Mapping):
            raise TypeError("run_batch: expected a list of requests, each a dict of arguments, but found one dict")
        outcomes = self._native.run([dict(request) for request in requests])
        return [each if isinstance(each, Exception) else nested(self._layout, iter(each)) for each in outcomes]

    def __repr__(self) -> str:
        arguments, outputs = (", ".join(map(": ".join, ports.items())) for ports in (self.arguments, self.outputs))
        return f"<ExportedModel ({arguments}) -> ({outputs})>"


def load_exported(path: str | PathLike[str], *, device: str | None = None) -> ExportedModel:
    """Reads a file of `export`'s. That runs no code from it. `device`, such as `"gpu"`, overrides `set_device`."""
    return ExportedModel(LoadedModel.load(path, device))

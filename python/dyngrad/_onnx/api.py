"""`export_onnx`."""

import importlib
from collections.abc import Callable
from os import PathLike

from .._export.checking import traced


def export_onnx(function: Callable[..., object], path: str | PathLike[str], /, **example: object) -> None:
    """Writes a function and its weights as an ONNX model. It needs `pip install "dyngrad[onnx]"`.

    It takes what `export` does, except folds. Arrays are inputs of `float32` or `int64` under their arguments' names,
    and a topology `g` is the inputs `g_sources`, `g_targets` and `g_node_count`. First axes and the sizes of topologies
    may differ later.

    What ONNX cannot hold raises `ExportError` with its line. The file is written only if ONNX Runtime gives Python's
    results with it, for the example and at another size.
    """
    for package in ("onnx", "onnxruntime"):
        try:
            importlib.import_module(package)
        except ImportError as error:
            raise ImportError(f'export_onnx needs {package}: pip install "dyngrad[onnx]"', name=package) from error
    from .files import checked_model, write_atomically

    write_atomically(path, checked_model(traced(function, example)))

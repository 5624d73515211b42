"""Neural networks whose shape follows the data: write the model for one example, and it is batched for you."""

from . import data, init, metrics, nn, optim, topology
from ._cell import cell
from ._compose import compose
from ._export import ExportedModel, ExportError, export, load_exported
from ._from_pytorch import LoadReport, load_pytorch
from ._map import map
from ._module import Module
from ._native import __version__
from ._native import ops as _ops
from ._native.core import (
    Expr,
    Graph,
    Level,
    Messages,
    Parameter,
    ProfileEntry,
    Profiler,
    SparseMatrix,
    device_name,
    seed,
    set_device,
    set_thread_count,
)
from ._native.ops import *  # noqa: F403
from ._onnx import export_onnx
from ._operation import Operation
from ._quantize import quantize
from ._scan import scan
from ._substitute import substitute
from ._trainer import Trainer
from .topology import NeighborSampler, Topology, TypedTopology

__all__ = [
    "ExportError", "ExportedModel", "Expr", "Graph", "Level", "LoadReport", "Messages", "Module", "NeighborSampler",
    "Operation", "Parameter", "ProfileEntry", "Profiler", "SparseMatrix", "Topology", "Trainer", "TypedTopology",
    "__version__", "cell", "compose", "data", "device_name", "export", "export_onnx", "init", "load_exported",
    "load_pytorch", "map", "metrics", "nn", "optim", "quantize", "scan", "seed", "set_device", "set_thread_count",
    "substitute", "topology",
]  # fmt: skip
__all__ += _ops.__all__

# Pickles then hold the public names, and the files here can change.
Module.__module__ = Operation.__module__ = Trainer.__module__ = __name__
cell.__module__ = compose.__module__ = map.__module__ = scan.__module__ = __name__
ExportError.__module__ = ExportedModel.__module__ = export.__module__ = load_exported.__module__ = __name__
export_onnx.__module__ = __name__
LoadReport.__module__ = load_pytorch.__module__ = quantize.__module__ = substitute.__module__ = __name__

"""DGL's interface for PyTorch, on dyngrad's graphs and kernels. This is not DGL's own release."""

from . import backend, data, distributed, frame, function, graphbolt, init, ops, random, sparse, udf, utils
from .base import ALL, EID, ETYPE, NID, NTYPE, DGLError, is_all
from .data.graph_serialize import load_graphs, save_graphs
from .frame import LazyFeature
from .heterograph import DGLGraph, DGLHeteroGraph, combine_frames
from .random import seed
from .udf import EdgeBatch, NodeBatch
from .utils import apply_each

# These come last, since `batch` and `heterograph` name functions here, and not their modules.
# isort: split
from .batch import *
from .convert import *
from .ops import edge_softmax
from .readout import *

__version__ = "2.1.0+dyngrad"
backend_name = "pytorch"
Graph = DGLGraph

DGLGraph.to_networkx = to_networkx  # type: ignore[attr-defined]

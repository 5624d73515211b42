"""The bases of data sets, and their files. DGL's ready data sets are left out."""

from argparse import ArgumentParser
from typing import Any

from .._left_out import leave_out_modules, left_out
from . import dgl_dataset, graph_serialize, tensor_serialize, utils
from .dgl_dataset import DGLBuiltinDataset, DGLDataset
from .utils import *

_ADVICE = "Build its graphs in a DGLDataset of your own, or save them with DGL's own release and use dgl.load_graphs"
leave_out_modules(
    __name__, "adapter citation_graph gnn_benchmark knowledge_graph ppi qm9 qm9_edge rdf reddit tree tu", _ADVICE
)


def register_data_args(parser: ArgumentParser) -> None:
    parser.add_argument("--dataset", type=str, required=False, help="the name of the data set")


def __getattr__(name: str) -> Any:
    if name.endswith("Dataset") or name == "load_data":
        return left_out(f"{__name__}.{name}", _ADVICE)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

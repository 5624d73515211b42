"""Layers for PyTorch."""

from typing import Any as _Any

from ..._left_out import leave_out_modules as _leave_out_modules
from ..._left_out import left_out as _left_out
from . import conv, explain, factory, glob, hetero, linear, link, softmax, utils
from .conv import *
from .explain import *
from .factory import *
from .glob import *
from .hetero import *
from .linear import *
from .link import *
from .softmax import *
from .utils import *

_LEFT_OUT = """
BiasedMHA CuGraphGATConv CuGraphRelGraphConv CuGraphSAGEConv DGNConv DeepWalk DegreeEncoder DenseChebConv DenseGraphConv
DenseSAGEConv EGTLayer GraphormerLayer GroupRevRes HeteroGNNExplainer HeteroPGExplainer HeteroSubgraphX LapPosEncoder
MetaPath2Vec NodeEmbedding PGExplainer PNAConv PathEncoder SetTransformerDecoder SetTransformerEncoder SpatialEncoder
SpatialEncoder3d SubgraphX TWIRLSConv TWIRLSUnfoldingAndAttention
""".split()

_ADVICE = "Write it as a torch.nn.Module, with update_all for any messages"
_leave_out_modules(__name__, "gt network_emb sparse_emb", _ADVICE)


def __getattr__(name: str) -> _Any:
    if name in _LEFT_OUT:
        return _left_out(f"dgl.nn.{name}", _ADVICE)
    raise AttributeError(f"module 'dgl.nn' has no attribute {name!r}")

"""Layers. Their parameters are named and shaped as in Rust, and a setting such as `dropout` can be set later."""

from .._native.layers import Relations, State
from ._dense import BatchNorm, Embedding, LayerNorm, Linear, MultiHeadAttention
from ._graphs import DirectedMpnn, Gat, GatedGraph, Gcn, Gin, Gine, GraphSage, RelationalGcn
from ._outputs import Crf, FactoredSoftmax
from ._recurrent import BiRnn, CoupledLstm, FastLstm, Gru, Lstm, Rnn, SimpleRnn, TreeLstm

__all__ = [
    "BatchNorm", "BiRnn", "CoupledLstm", "Crf", "DirectedMpnn", "Embedding", "FactoredSoftmax", "FastLstm", "Gat",
    "GatedGraph", "Gcn", "Gin", "Gine", "GraphSage", "Gru", "LayerNorm", "Linear", "Lstm", "MultiHeadAttention",
    "RelationalGcn", "Relations", "Rnn", "SimpleRnn", "State", "TreeLstm",
]  # fmt: skip

# Pickles then hold the public names, and the files here can change.
for _name in __all__:
    if _name not in ("Relations", "State"):
        globals()[_name].__module__ = __name__

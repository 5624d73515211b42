"""Layers. Their parameters are named and shaped as in Rust, and a setting such as `dropout` can be set later."""

from .._native.layers import Relations, State
from . import _generated
from ._dense import Embedding, Linear
from ._generated import *  # noqa: F403
from ._per_relation import PerRelation
from ._pooling import TopKPooling
from ._recurrent import BiRnn, Rnn, TreeLstm

__all__ = ["BiRnn", "Embedding", "Linear", "PerRelation", "Relations", "Rnn", "State", "TopKPooling", "TreeLstm"]
__all__ += _generated.__all__

# Pickles then hold the public names, and the files here can change.
for _name in __all__:
    if _name not in ("Relations", "State"):
        globals()[_name].__module__ = __name__

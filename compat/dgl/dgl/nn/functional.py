"""The functions that layers are made of."""

from ..ops import edge_softmax

__all__ = ["edge_softmax"]

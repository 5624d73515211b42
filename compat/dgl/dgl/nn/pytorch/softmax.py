"""DGL's older place for `edge_softmax`."""

from ...ops import edge_softmax

__all__ = ["edge_softmax"]

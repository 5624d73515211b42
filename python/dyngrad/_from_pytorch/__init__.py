"""Loads the weights of PyTorch's and PyG's layers into ours."""

from .load import LoadReport, load_pytorch

__all__ = ["LoadReport", "load_pytorch"]

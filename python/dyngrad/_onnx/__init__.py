"""Export to ONNX: the calls that `_export` has traced, lowered to ONNX's operators.

`core` has symbolic arrays, with their gradients and loops, and `calls` writes each call of the library with those.
`lowering` runs a trace on them, and `writing` makes the model. Only `api` is imported before the first export.
"""

from .api import export_onnx

__all__ = ["export_onnx"]

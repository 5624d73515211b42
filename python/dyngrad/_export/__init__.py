"""Export: a function's calls of the library, as a program that runs without Python.

The function runs on its example as usual, while `hooks` passes each call of the extension to a `tracer`, by the
`rules`. `checking` does so again at other sizes, and `writing` makes the file's parts of the `program`.
"""

from .api import ExportedModel, export, load_exported
from .refusals import ExportError

__all__ = ["ExportError", "ExportedModel", "export", "load_exported"]

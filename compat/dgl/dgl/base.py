"""The error, and the names that DGL reserves."""

import warnings

ALL = "__ALL__"
NID = EID = "_ID"
NTYPE = ETYPE = "_TYPE"


class DGLError(Exception):
    """A bad call. The message names its cause."""


class DGLWarning(UserWarning):
    """A call that works, but perhaps not as it was meant to."""


def is_all(arg: object) -> bool:
    """Whether an argument stands for all nodes or all edges."""
    return isinstance(arg, str) and arg == ALL


def dgl_warning(message: str, category: type[Warning] = DGLWarning, stacklevel: int = 2) -> None:
    warnings.warn(message, category, stacklevel + 1)

"""Functions of this thread's whole graph."""

import os
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._native import Expression, cg, forward

__all__ = ["cg_checkpoint", "cg_revert", "cg_version", "dump_cg", "npvalues", "print_text_graphviz", "values"]


def cg_version() -> int:
    return cg().version()


def cg_checkpoint() -> None:
    cg().checkpoint()


def cg_revert() -> None:
    cg().revert()


def print_text_graphviz() -> None:
    cg().print_graphviz()


def dump_cg(
    filename: str | os.PathLike[str] = "",
    show_values: bool = True,
    show_gradients: bool = True,
    nan_check_only: bool = False,
) -> None:
    cg().dump(filename, show_values, show_gradients, nan_check_only)


def _computed(expressions: Iterable[Expression], recalculate: bool) -> list[Expression]:
    expressions = list(expressions)
    forward(expressions, recalculate)
    return expressions


def values(exps: Iterable[Expression], recalculate: bool = False) -> list[Any]:
    """Each expression's `value`, computed together."""
    return [expression.value() for expression in _computed(exps, recalculate)]


def npvalues(exps: Iterable[Expression], recalculate: bool = False) -> list[NDArray[np.float64]]:
    """Each expression's `npvalue`, computed together."""
    return [expression.npvalue() for expression in _computed(exps, recalculate)]

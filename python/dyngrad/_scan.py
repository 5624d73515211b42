"""`scan`."""

from collections.abc import Callable
from typing import overload

from ._native import core
from ._native.core import Expr
from ._types import Operand


@overload
def scan(  # type: ignore[overload-overlap]
    step: Callable[..., object], inputs: Operand, state: tuple[Operand, ...], *, reverse: bool = False
) -> tuple[Expr, ...]: ...
@overload
def scan(step: Callable[..., object], inputs: Operand, state: Operand, *, reverse: bool = False) -> Expr: ...
def scan(
    step: Callable[..., object], inputs: Operand, state: Operand, *, reverse: bool = False
) -> Expr | tuple[Expr, ...]:
    """Does `state = step(row, state)` for each row of `inputs`, and gives all the new states, stacked.

    Either may be a tuple, as in `h, c = step(x, y, h, c)`. With `reverse` it starts from the last row, and the results
    are still in the order of the rows.

    If `step` is a `cell` over vectors, the whole scan is one node, whatever its length. Scans of any lengths batch.
    """
    if isinstance(state, list) and any(hasattr(part, "shape") and part.shape for part in state):
        raise TypeError("scan: the state is a list of arrays; give its parts as a tuple, or stack them")
    is_cell = isinstance(getattr(step, "__func__", step), core.CellBase)
    sequences, parts = (each if isinstance(each, tuple) else (each,) for each in (inputs, state))
    results = core.scan(step, sequences, parts, reverse, is_cell)
    return tuple(results) if isinstance(state, tuple) else results[0]

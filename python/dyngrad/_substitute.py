"""`substitute`."""

import contextlib
from collections.abc import Iterator, Mapping

from ._module import Model
from ._native.core import Substitution
from ._search import named_parameters
from ._types import Operand


@contextlib.contextmanager
def substitute(model: Model, weights: Mapping[str, Operand]) -> Iterator[None]:
    """Within this block, the current graph uses each of the `weights` in place of the model's parameter of that name.

    That holds in every layer and cell. Gradients go through those expressions, and the parameters keep their values.
    """
    parameters = named_parameters(model)
    if unknown := [name for name in weights if name not in parameters]:
        raise ValueError(f"substitute: the model has no parameter {unknown[0]!r}; it has {list(parameters)}")
    substitution = Substitution([parameters[name] for name in weights], list(weights.values()))
    try:
        yield
    finally:
        substitution.end()

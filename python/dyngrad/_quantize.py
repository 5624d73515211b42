"""`quantize`."""

from typing import Literal, TypeVar

from ._copying import with_parameters
from ._module import Model
from ._native.core import Parameter

M = TypeVar("M", bound=Model)


def quantize(model: M, weight_type: Literal["int8", "bfloat16", "float32"]) -> M:
    """A copy of the model for inference, whose matrices and tables have a quarter or half of their size.

    It is called as the model was, and all its parameters are frozen. `"float32"` gives a copy that is not frozen, and
    can be trained again.
    """
    if not isinstance(weight_type, str):
        raise TypeError(f"quantize: the type is {weight_type!r}; expected 'int8', 'bfloat16' or 'float32'")
    return with_parameters(model, lambda parameter: _copied(parameter, weight_type))


def _copied(parameter: Parameter, weight_type: str) -> Parameter:
    return Parameter(
        parameter.numpy(),
        table=parameter.table,
        frozen=weight_type != "float32",
        statistic=parameter.statistic,
        name=parameter.name,
        weight_type=weight_type,
    )

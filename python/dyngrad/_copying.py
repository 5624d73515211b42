"""Copies a model around other parameters."""

import copy
from collections.abc import Callable
from types import CellType, FunctionType, ModuleType
from typing import Any, TypeVar

from ._native.core import Parameter
from ._search import named_parameters, search

M = TypeVar("M")


def with_parameters(model: M, replace: Callable[[Parameter], Parameter]) -> M:
    """A deep copy in which each parameter is replaced. Unlike `copy.deepcopy`, it copies what closures hold too."""
    parameters, parts = search(model)
    memo: dict[int, Any] = {id(each): replace(each) for each in parameters.values()}
    functions = [part for part in parts if isinstance(part, FunctionType)]
    # These start empty, since what they hold may lead back to them.
    variables = {id(each): (each, CellType()) for function in functions for each in function.__closure__ or ()}
    for function in functions:
        if function.__closure__ or function.__defaults__ or function.__kwdefaults__:
            closure = tuple(variables[id(each)][1] for each in function.__closure__ or ())
            memo[id(function)] = FunctionType(function.__code__, function.__globals__, function.__name__, None, closure)
            vars(memo[id(function)]).update(vars(function))
    for function in (function for function in functions if id(function) in memo):
        for name in ("__defaults__", "__kwdefaults__", "__qualname__"):
            setattr(memo[id(function)], name, copy.deepcopy(getattr(function, name), memo))
    for old, new in variables.values():
        try:
            contents = old.cell_contents
        except ValueError:  # It has not been assigned.
            continue
        new.cell_contents = contents if isinstance(contents, ModuleType) else copy.deepcopy(contents, memo)
    result = copy.deepcopy(model, memo)
    old_ids = {id(each) for each in parameters.values()}
    if shared := [name for name, each in named_parameters(result).items() if id(each) in old_ids]:
        raise ValueError(f"a copy of the model would share its parameter {shared[0]!r}; keep that in an attribute")
    return result

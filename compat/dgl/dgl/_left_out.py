"""Stands in for DGL's names that this package lacks. They can be imported, and using one says what to use instead."""

import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any, NoReturn

from .base import DGLError


class _LeftOut(type):
    message: str
    advice: str

    def __call__(cls, *args: object, **keywords: object) -> NoReturn:
        raise DGLError(cls.message)

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return left_out(f"{cls.__qualname__}.{name}", cls.advice)


def left_out(name: str, advice: str) -> Any:
    """A class, so that it also does for an annotation or a base."""
    message = f"{name} is left out of dyngrad's dgl. {advice}"
    return _LeftOut(name.rpartition(".")[2], (), {"message": message, "advice": advice, "__qualname__": name})


def all_left_out(module: str, advice: str) -> Callable[[str], Any]:
    """A module's `__getattr__`."""

    def find(name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return left_out(f"{module}.{name}", advice)

    return find


def leave_out_modules(package: str, names: str, advice: str) -> None:
    """Lets these modules of a package be imported too."""
    for name in names.split():
        module = sys.modules[f"{package}.{name}"] = ModuleType(f"{package}.{name}")
        vars(module)["__getattr__"] = all_left_out(module.__name__, advice)
        setattr(sys.modules[package], name, module)

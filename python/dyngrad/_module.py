"""`Module`."""

from collections.abc import Mapping, Sequence
from os import PathLike
from types import MemberDescriptorType
from typing import Self, TypeAlias

from ._native.core import Expr, Parameter
from ._native.model import Collection
from ._search import ModuleBase, named_parameters


class Module(ModuleBase):
    """A part of a model, which finds the parameters in its attributes.

    Assign parameters and other modules in `__init__`, alone or inside containers, cells, closures or other objects.
    There is no base constructor to call, and no method to override: give it `__call__`, or whatever methods suit it.

    A parameter's name is the path to it, such as `layers/0/weight`. Files match parameters by these names, in Rust
    too. Modules also pickle and deep-copy.
    """

    def parameters(self) -> dict[str, Parameter]:
        """All parameters by name, in the order they were assigned. One that is shared has only its first name."""
        return dict(named_parameters(self))

    def save(self, path: str | PathLike[str]) -> None:
        """Writes the weights to a safetensors file, atomically."""
        _collection(self).save(path)

    def load(self, path: str | PathLike[str]) -> Self:
        """Reads weights, or those of a checkpoint. Unless names and shapes all match, nothing changes."""
        _collection(self).load(path)
        return self

    def save_dynet(self, path: str | PathLike[str]) -> None:
        """Writes the weights as a model file of DyNet's."""
        _collection(self).save_dynet(path)

    def load_dynet(self, path: str | PathLike[str]) -> Self:
        """Reads a model file of DyNet's, whose parameters are matched by their order."""
        _collection(self).load_dynet(path)
        return self

    def copy_from(self, source: "Module") -> Self:
        """Takes the weights of a module with the same names and shapes."""
        _collection(self).copy_from(_collection(source))
        return self

    def freeze(self, frozen: bool = True) -> Self:
        """Stops training all the parameters, or with `False` resumes it."""
        for parameter in self.parameters().values():
            parameter.frozen = frozen
        return self

    def clear_gradients(self) -> None:
        """Drops the gradients that have added up. A trainer's step does this too."""
        for parameter in self.parameters().values():
            parameter.grad = None

    def gradient_norm(self) -> float:
        """The joint L2 norm of the gradients, which is what a trainer clips."""
        return _collection(self).gradient_norm()

    def __setattr__(self, name: str, value: object) -> None:
        if isinstance(_held(self, name), Parameter) and not isinstance(value, Parameter | Module | None):
            advice = "give the result another name" if isinstance(value, Expr) else f"use {name}.set(values)"
            raise TypeError(f"{name} is a Parameter, which {type(value).__name__} cannot replace; {advice}")
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} with {sum(each.size for each in self.parameters().values()):,} weights>"


Model: TypeAlias = Module | Parameter | Sequence["Model"] | Mapping[str, "Model"]


def _held(module: Module, name: str) -> object:
    """The value in an attribute or a slot. No property is run."""
    is_slot = isinstance(getattr(type(module), name, None), MemberDescriptorType)
    return getattr(module, name, None) if is_slot else vars(module).get(name)


def _collection(model: Module) -> Collection:
    return Collection(named_parameters(model))

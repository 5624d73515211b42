"""`Module`, and the search for parameters."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from os import PathLike
from types import SimpleNamespace
from typing import Self, TypeAlias

from ._native.core import Expr, Parameter, outdate_traces
from ._native.model import Collection


class Module:
    """A part of a model, which finds the parameters in its attributes.

    Assign parameters and other modules in `__init__`, alone or in lists, tuples and dicts. There is no base
    constructor to call, and no method to override: give it `__call__`, or whatever methods suit it.

    A parameter's name is the path to it, such as `layers/0/weight`. Files match parameters by these names, in Rust
    too. Modules also pickle and deep-copy.
    """

    def parameters(self) -> dict[str, Parameter]:
        """All parameters by name, in the order they were assigned. One that is shared has only its first name."""
        return named_parameters(self)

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
        if isinstance(vars(self).get(name), Parameter) and not isinstance(value, Parameter | Module | None):
            advice = "give the result another name" if isinstance(value, Expr) else f"use {name}.set(values)"
            raise TypeError(f"{name} is a Parameter, which {type(value).__name__} cannot replace; {advice}")
        super().__setattr__(name, value)
        outdate_traces()

    def __delattr__(self, name: str) -> None:
        super().__delattr__(name)
        outdate_traces()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} with {sum(each.size for each in self.parameters().values()):,} weights>"


Model: TypeAlias = Module | Parameter | Sequence["Model"] | Mapping[str, "Model"]

_SEQUENCES = (list, tuple, deque)
_SEARCHED = (Module, Parameter, dict, SimpleNamespace, Set, *_SEQUENCES)


def named_parameters(model: object) -> dict[str, Parameter]:
    """The parameters within `model`, depth first."""
    found: dict[str, Parameter] = {}
    seen: set[int] = set()
    pending: list[tuple[str, Iterator[tuple[object, object]]]] = [
        ("", iter([("parameter", model)]) if isinstance(model, Parameter) else _parts(model))
    ]
    seen.update([] if isinstance(model, Parameter) else [id(model)])
    while pending:
        prefix, parts = pending[-1]
        for key, part in parts:
            if not isinstance(part, _SEARCHED) or id(part) in seen:
                continue
            seen.add(id(part))
            name = f"{prefix}{key}"
            if isinstance(part, Parameter):
                if found.setdefault(name, part) is not part:
                    raise ValueError(f"two parameters have the name {name!r}")
            elif isinstance(part, Set):
                if any(isinstance(member, Module | Parameter) for member in part):
                    raise TypeError(f"{name} is a set, whose parameters would have no lasting names; use a list")
            else:
                pending.append((f"{name}/", _parts(part)))
                break
        else:
            pending.pop()
    return found


def _parts(whole: object) -> Iterator[tuple[object, object]]:
    parts: Iterable[tuple[object, object]]
    if isinstance(whole, Module | SimpleNamespace):
        parts = vars(whole).items()
    elif isinstance(whole, dict):
        parts = whole.items()
    elif isinstance(whole, _SEQUENCES):
        parts = enumerate(whole)
    else:
        raise TypeError(f"expected a Module, a Parameter, or a list or dict of them, but found {type(whole).__name__}")
    return iter(parts)


def _collection(model: Module) -> Collection:
    return Collection(named_parameters(model))

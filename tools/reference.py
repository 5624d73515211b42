"""docs/python-reference.md, from the docstrings of the package."""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import dyngrad
import dyngrad.ase
from dyngrad._native import ops

DISALLOW_INSTANTIATION = 1 << 7

INTRODUCTION = """\
# Python reference

<!-- Written by tools/generate.py from the docstrings. Do not edit. -->

[The guide](python.md) says how these fit together, and [`dyngrad.torch`](pytorch.md) has a page of its own.
The package has type stubs, so an editor shows the types."""


def signature(function: Any, *, is_method: bool = False) -> str:
    try:
        parameters = list(inspect.signature(function).parameters.values())[is_method:]
    except ValueError:
        return ""
    plain = [each.replace(annotation=each.empty) for each in parameters]
    return str(inspect.Signature(plain)).replace(", /", "").replace("=Ellipsis", "=...")


def item(name: str, target: Any) -> str:
    text = re.sub(r"\n(?=.)", "\n  ", inspect.getdoc(target) or "")
    if not text:
        raise ValueError(f"{name} has no docstring")
    return f"- **`{name}`** {text}"


def members(kind: type) -> Iterator[str]:
    for name, member in sorted(vars(kind).items()):
        is_listed_elsewhere = kind is dyngrad.Expr and name in ops.__all__
        if name == "__call__":
            yield item(f"self{signature(member, is_method=True)}", member)
        elif name.startswith("_") or is_listed_elsewhere:
            continue
        elif isinstance(member, property) or inspect.isgetsetdescriptor(member):
            yield item(name, member)
        elif isinstance(member, staticmethod | classmethod):
            yield item(f"{kind.__name__}.{name}{signature(getattr(kind, name))}", getattr(kind, name))
        elif callable(member):
            yield item(f"{name}{signature(member, is_method=True)}", member)


def section(module: ModuleType) -> Iterator[str]:
    yield f"## `{module.__name__}`"
    yield inspect.getdoc(module) or ""
    public = {name: getattr(module, name) for name in sorted(module.__all__)}
    if module is dyngrad:
        public = {name: value for name, value in public.items() if name not in ops.__all__}
    elif module is dyngrad.topology:
        public = {name: value for name, value in public.items() if name not in dyngrad.__all__}
    yield "\n".join(item(name + signature(value), value) for name, value in public.items() if inspect.isroutine(value))
    for name, kind in public.items():
        if inspect.isclass(kind):
            bases = [base.__name__ for base in kind.__bases__ if public.get(base.__name__) is base]
            # Only the package makes instances of such a class.
            is_result = kind.__flags__ & DISALLOW_INSTANTIATION or kind is dyngrad.ase.Prediction
            arguments = "" if is_result else signature(kind)
            yield f"### `{name}{'' if arguments == '()' else arguments}`"
            yield "".join(f"Extends `{base}`. " for base in bases) + (inspect.getdoc(kind) or "")
            yield "\n".join(members(kind))


def page() -> Iterator[str]:
    yield INTRODUCTION
    yield from section(dyngrad)
    yield "## Operations"
    yield "These are functions of `dyngrad`. Each whose first argument is `x` or `queries` is also a method of `Expr`."
    yield "\n".join(item(name + signature(getattr(ops, name)), getattr(ops, name)) for name in sorted(ops.__all__))
    for module in (
        dyngrad.nn,
        dyngrad.optim,
        dyngrad.metrics,
        dyngrad.init,
        dyngrad.topology,
        dyngrad.data,
        dyngrad.ase,
    ):
        yield from section(module)


def files() -> dict[Path, str]:
    return {Path(__file__).resolve().parents[1] / "docs/python-reference.md": "\n\n".join(filter(None, page())) + "\n"}

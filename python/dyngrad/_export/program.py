"""A traced function: calls of the library, in blocks."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._native.core import Parameter
from .refusals import Site


@dataclass(eq=False)
class StoredLayer:
    """One of the layers that the Rust library computes, as it was when it was called."""

    class_name: str
    settings: dict[str, Any]
    weights: dict[str, Parameter]


@dataclass(eq=False)
class Node:
    """A call and its result, or an input of a block.

    An argument is a `Node`, `None`, a number, a text, `...`, a list or a slice of arguments, or a constant: a
    `Parameter`, an array of `float32` or `int32`, a `Topology` or a `StoredLayer`.
    """

    name: str
    args: dict[str, Any]
    site: Site
    # Whether it depends on the function's arguments, or is random.
    is_variable: bool
    blocks: list["Block"] = field(default_factory=list)
    # Of an expression. An axis whose length differed between the examples has `None`.
    dtype: str | None = None
    shape: tuple[int | None, ...] = ()

    def uses(self) -> Iterator["Node"]:
        """The nodes that it reads, with those that its blocks read."""
        yield from nodes_in(list(self.args.values()))
        for block in self.blocks:
            yield from nodes_in(block.result)
            for node in block.nodes:
                yield from node.uses()


@dataclass(eq=False)
class Block:
    """A function: the exported one, or the step of a scan or a fold."""

    inputs: list[Node] = field(default_factory=list)
    nodes: list[Node] = field(default_factory=list)
    result: Any = None
    # In a fold: what the function has asked of its level, and the answers.
    when: dict[str, int] = field(default_factory=dict)

    def prune(self) -> None:
        """Drops the nodes that nothing needs. Those that check a size stay."""
        needed, kept = set(nodes_in(self.result)), []
        for node in reversed(self.nodes):
            if node in needed or node.name == "expect":
                needed.update(node.uses())
                kept.append(node)
        self.nodes = kept[::-1]

    def walk(self) -> Iterator[Node]:
        """Its calls, and those of the blocks within it."""
        for node in self.nodes:
            yield node
            for block in node.blocks:
                yield from block.walk()


def nodes_in(arg: object) -> Iterator[Node]:
    if isinstance(arg, Node):
        yield arg
    elif isinstance(arg, list | slice):
        for part in _parts(arg):
            yield from nodes_in(part)


def _parts(arg: list[Any] | slice) -> list[Any]:
    return [arg.start, arg.stop, arg.step] if isinstance(arg, slice) else arg


def merge(kept: Block, other: Block, pairs: dict[Node, Node] | None = None) -> Node | Block | None:
    """Opens the axes of `kept` whose lengths differ in `other`. If the two differ otherwise, it gives where."""
    pairs = {} if pairs is None else pairs
    for own, theirs in zip(kept.inputs + kept.nodes, other.inputs + other.nodes, strict=False):
        is_alike = (own.name, own.dtype, len(own.shape)) == (theirs.name, theirs.dtype, len(theirs.shape))
        if not is_alike or not _is_same(own.args, theirs.args, pairs):
            return theirs if theirs.name == "expect" and own.name != "expect" else own
        for first in own.blocks:
            for second in (block for block in theirs.blocks if block.when == first.when):
                if (difference := merge(first, second, pairs)) is not None:
                    return own if isinstance(difference, Block) else difference
        own.shape = tuple(a if a == b else None for a, b in zip(own.shape, theirs.shape, strict=True))
        pairs[own] = theirs
    if extra := kept.nodes[len(other.nodes) :] + other.nodes[len(kept.nodes) :]:
        return extra[0]
    return None if _is_same(kept.result, other.result, pairs) else kept


def _is_same(a: Any, b: Any, pairs: dict[Node, Node]) -> bool:
    if isinstance(a, Node):
        return pairs.get(a, a) is b
    if a is b or type(a) is not type(b):
        return a is b
    if isinstance(a, StoredLayer):
        return _is_same(vars(a), vars(b), pairs)
    if isinstance(a, dict):
        return a.keys() == b.keys() and all(_is_same(a[key], b[key], pairs) for key in a)
    if isinstance(a, list | slice):
        a, b = _parts(a), _parts(b)
        return len(a) == len(b) and all(_is_same(*pair, pairs) for pair in zip(a, b, strict=True))
    if isinstance(a, Parameter):
        return _is_same(a.numpy(), b.numpy(), pairs)
    if isinstance(a, np.ndarray | float):
        return np.array_equal(a, b, equal_nan=True)
    return bool(a == b)

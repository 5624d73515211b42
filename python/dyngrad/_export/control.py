"""Traces scans and folds. Each call of their function makes a block, and calls of one kind must make the same."""

from collections.abc import Callable
from typing import Any

from . import refusals
from .program import Block, Node, merge
from .tracer import Tracer, prepared


def _collecting(tracer: Tracer, function: Callable[..., Any], blocks: list[Block]) -> Callable[..., Any]:
    def traced(*inputs: object) -> Any:
        block, result = tracer.trace(function, inputs)
        earlier = next((each for each in blocks if each.when == block.when), None)
        if earlier is None:
            blocks.append(block)
        elif (difference := merge(earlier, block)) is not None:
            site = difference.site if isinstance(difference, Node) else refusals.current_site()
            tracer.refusals.append((site, cause_of(difference)))
            raise site.refusal(cause_of(difference))
        return result

    return traced


def cause_of(difference: Node | Block) -> str:
    return refusals.SIZE if isinstance(difference, Node) and difference.name == "expect" else refusals.UNSTEADY


def scan(
    tracer: Tracer, name: str, function: Any, step: Any, sequences: Any, state: Any, reverse: bool, _: bool
) -> Any:
    blocks: list[Block] = []
    args = {"sequences": prepared(sequences), "state": prepared(state), "reverse": bool(reverse)}
    results = tracer.call(function, _collecting(tracer, step, blocks), *args.values(), False)
    if not blocks:
        raise tracer.refuse("the example's sequence is empty, so the step of the scan never ran. Give it a row")
    return tracer.record(name, args, results, blocks)


def fold(
    tracer: Tracer,
    name: str,
    method: Any,
    topology: Any,
    function: Any,
    *,
    types: Any = None,
    down: bool = False,
    widths: Any = None,
) -> Any:
    blocks: list[Block] = []
    options = {"types": prepared(types), "down": down, "widths": prepared(widths)}
    states = tracer.call(method, topology, _collecting(tracer, function, blocks), **options)
    if all("has_children" in block.when and not block.when["has_children"] for block in blocks):
        raise tracer.refuse("the example's graph has no edges, so the fold has met no children. Give it some")
    return tracer.record(name, {"self": topology, **options}, states, blocks)


def ask_level(tracer: Tracer, name: str, getter: Any, level: object) -> Any:
    """Python may branch on the answer, so the block is only for levels that give the same."""
    answer = tracer.block_of(level).when[name.removeprefix("Level.")] = getter(level)
    return answer

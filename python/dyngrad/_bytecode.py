"""What a function's code reads from outside itself, found without running it."""

import dis
import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import CodeType
from typing import Literal, NamedTuple

_ATTRIBUTE_LOADS = ("LOAD_ATTR", "LOAD_METHOD")
_CONSTANT_LOADS = ("LOAD_CONST", "LOAD_SMALL_INT")
_RETURNS = ("RETURN_VALUE", "RETURN_CONST", "YIELD_VALUE")
_ENDS = ("RETURN_VALUE", "RETURN_CONST", "RAISE_VARARGS", "RERAISE", "JUMP_FORWARD", "JUMP_BACKWARD")
TEXT_METHODS = ("__format__", "__str__", "__repr__")
_FAULTS = {
    "PUSH_EXC_INFO": "has a try or a with",
    "MATCH_CLASS": "matches a class",
    "IMPORT_NAME": "imports a module",
    "LOAD_BUILD_CLASS": "defines a class",
}


class Item(NamedTuple):
    """A subscript that is a constant."""

    key: object


class Chain(NamedTuple):
    """A variable and the attributes and items that are taken from it, such as `self.layers[0]`.

    The variable is a global, one of an enclosing function, or the first argument.
    """

    scope: Literal["global", "enclosing", "first"]
    name: str
    path: tuple[str | Item, ...]


@dataclass
class Reads:
    """All that a function may read, along any branch."""

    # A dict, for a set that keeps its order.
    chains: dict[Chain, None] = field(default_factory=dict)
    # Those that are taken from anything else: arguments, items of lists, results of calls.
    attributes: dict[str, None] = field(default_factory=dict)
    reassigns_first: bool = False
    assigned_attributes: set[str] = field(default_factory=set)
    # What it does that no check at a call could cover.
    fault: str | None = None


@functools.lru_cache(maxsize=1024)
def reads_of(code: CodeType) -> Reads:
    """The reads of a function, and of the functions and comprehensions within it."""
    reads = Reads()
    scopes: dict[str, Literal["enclosing", "first"]] = dict.fromkeys(code.co_freevars, "enclosing")
    if code.co_argcount:
        scopes[code.co_varnames[0]] = "first"
    _scan(code, scopes, reads)
    return reads


def _scan(code: CodeType, scopes: dict[str, Literal["enclosing", "first"]], reads: Reads) -> None:
    instructions = _instructions(code)
    followed = 0
    for position, instruction in enumerate(instructions):
        name, value = instruction.opname, instruction.argval
        if position < followed:
            continue
        for scope, variable, is_last in _variables(code, instruction, scopes, reads):
            path, followed = _path(instructions, position + 1) if is_last else ((), followed)
            reads.chains[Chain(scope, variable, path)] = None
        if name in (*_ATTRIBUTE_LOADS, "LOAD_SUPER_ATTR"):
            reads.attributes[value] = None
            # Its text may name any attribute.
            reads.fault = reads.fault or ("uses str.format" if value in ("format", "format_map") else None)
        elif name in _FAULTS:
            reads.fault = reads.fault or _FAULTS[name]
        elif instruction.opcode in dis.hasname and name != "LOAD_GLOBAL":
            reads.assigned_attributes.update([value] if name == "STORE_ATTR" else [])
            reads.fault = reads.fault or f"{'changes' if name.startswith(('STORE', 'DELETE')) else 'uses'} {value}"
        elif name.startswith(("FORMAT", "CONVERT_VALUE")) or instruction.argrepr in ("%", "%=") or value == "str":
            reads.attributes.update(dict.fromkeys(TEXT_METHODS))
        elif name == "IS_OP" and instructions[position - 1].opname.startswith(("LOAD_FAST", "LOAD_DEREF")):
            reads.fault = reads.fault or "asks whether two variables are one object"
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            _scan(inner, {name: scopes[name] for name in inner.co_freevars if name in scopes}, reads)


def _instructions(code: CodeType) -> list[dis.Instruction]:
    """Those from which the function may return. What it does on its way to raising never gets into a trace."""
    instructions = list(dis.get_instructions(code))
    comes_from: dict[int, list[int]] = {each.offset: [] for each in instructions}
    for each, following in itertools.zip_longest(instructions, instructions[1:]):
        if each.opcode in dis.hasjrel:
            comes_from[each.argval].append(each.offset)
        if following and not each.opname.startswith(_ENDS):
            comes_from[following.offset].append(each.offset)
    pending = [each.offset for each in instructions if each.opname.startswith(_RETURNS)]
    returning = set()
    while pending:
        returning.add(offset := pending.pop())
        pending += comes_from.pop(offset, [])
    # The prefix of a long argument matters only if a jump lands on it.
    kept = [each for each in instructions if each.opname != "EXTENDED_ARG" or each.is_jump_target]
    return [each for each in kept if each.offset in returning]


def _variables(
    code: CodeType, instruction: dis.Instruction, scopes: dict[str, Literal["enclosing", "first"]], reads: Reads
) -> Iterator[tuple[Literal["global", "enclosing", "first"], str, bool]]:
    """The outside variables that an instruction loads, each with whether it is left on top of the stack."""
    if instruction.opname == "LOAD_GLOBAL":
        yield "global", instruction.argval, True
    if instruction.opcode not in dis.haslocal and instruction.opcode not in dis.hasfree:
        return
    # One instruction may do the work of two, as STORE_FAST_LOAD_FAST does.
    names = instruction.argval if isinstance(instruction.argval, tuple) else (instruction.argval,)
    verbs = [word for word in instruction.opname.split("_") if word in ("LOAD", "STORE", "DELETE")]
    for position, (verb, name) in enumerate(zip(verbs, names, strict=False)):
        is_cell = "DEREF" not in instruction.opname and name in code.co_cellvars + code.co_freevars
        if name not in scopes or (is_cell and verb == "LOAD"):
            continue
        if verb == "LOAD":
            yield scopes[name], name, position == len(names) - 1
        elif scopes[name] == "enclosing":
            reads.fault = reads.fault or f"changes {name}"
        else:
            reads.reassigns_first = True


def _path(instructions: list[dis.Instruction], position: int) -> tuple[tuple[str | Item, ...], int]:
    """The attributes and items that are taken from here on, and the position after them."""
    path: list[str | Item] = []
    while position + 1 < len(instructions) and not instructions[position].is_jump_target:
        first, second = instructions[position : position + 2]
        is_subscript = second.opname == "BINARY_SUBSCR" or (second.opname, second.argrepr) == ("BINARY_OP", "[]")
        if first.opname in _ATTRIBUTE_LOADS:
            path.append(first.argval)
            position += 1
        elif first.opname in _CONSTANT_LOADS and type(first.argval) in (int, str) and is_subscript:
            if second.is_jump_target:
                break
            path.append(Item(first.argval))
            position += 2
        else:
            break
    return tuple(path), position

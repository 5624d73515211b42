"""Finds what the files of a Rust crate import from one another."""

import re
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

Module = tuple[str, ...]

NOT_CODE = re.compile(
    r"""//[^\n]*|\br(#*)".*?"\1|"(?:\\.|[^"\\])*"|'\\?"'|^#\[cfg\(test\)\]\nmod \w+ \{.*?^\}""", re.S | re.M
)
PATH = re.compile(r"(?<![\w:])(?:\w+::)+(?:\w+|\{[^;]*\}(?=;)|\*)")


def expanded(tree: str) -> Iterator[Module]:
    """The paths in `a::{b, c::{d, e}}`."""
    prefixes: list[Module] = [()]
    path: Module = ()
    for token in re.findall(r"\w+|[{},]", re.sub(r" as \w+", "", tree)) + [","]:
        if token == "{":
            prefixes.append(prefixes[-1] + path)
        elif token in ",}" and path:
            yield prefixes[-1] + path
        if token == "}":
            prefixes.pop()
        path = () if token in "{}," else (*path, token)


def imports(module: Module, text: str, modules: set[Module]) -> Iterator[Module]:
    """The innermost module of each path in a file."""
    scope = {"crate": (), "self": module, "super": module[:-1]}
    scope |= {child[-1]: child for child in modules if child and child[:-1] == module}
    for tree in PATH.findall(NOT_CODE.sub("", text)):
        for first, *rest in expanded(tree):
            if first not in scope:
                continue
            reached, names_a_module = scope[first], True
            for name in rest:
                inner = {"super": reached[:-1], "self": reached}.get(name, (*reached, name))
                if not (names_a_module := inner in modules):
                    break
                reached = inner
            if names_a_module and reached:
                scope.setdefault(reached[-1], reached)
            yield reached


def modules(source: Path) -> dict[Module, Path]:
    files = {}
    for file in source.rglob("*.rs"):
        parts = file.relative_to(source).with_suffix("").parts
        files[parts[:-1] if parts[-1] in ("lib", "main", "mod") else parts] = file
    assert files, f"{source} has no Rust"
    return files

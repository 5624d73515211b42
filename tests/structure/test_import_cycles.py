"""The files of a crate import one another in one direction only. A re-export counts as an import."""

import re
from collections.abc import Iterator
from pathlib import Path

import networkx
import pytest

ROOT = Path(__file__).resolve().parents[2]
CRATES = ["compat/dynet-c", "compat/dynet-python", "crates/dyngrad-cli"]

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


def cycles(source: Path) -> list[list[str]]:
    """The sets of files that all lead to one another."""
    files = {}
    for file in source.rglob("*.rs"):
        parts = file.relative_to(source).with_suffix("").parts
        files[parts[:-1] if parts[-1] in ("lib", "main", "mod") else parts] = file
    assert files, f"{source} has no Rust"
    graph = networkx.DiGraph()
    for module, file in files.items():
        graph.add_edges_from((file, files[used]) for used in imports(module, file.read_text("utf-8"), set(files)))
    knots = [knot for knot in networkx.strongly_connected_components(graph) if len(knot) > 1]
    return sorted(sorted(file.relative_to(source).as_posix() for file in knot) for knot in knots)


@pytest.mark.parametrize("crate", CRATES)
def test_no_file_is_in_an_import_cycle(crate):
    assert cycles(ROOT / crate / "src") == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("use crate::{a::{self, A}, c::C};", ["a.rs", "b/inner.rs", "b/mod.rs"]),
        ("fn f() { super::super::a::g() }", ["a.rs", "b/inner.rs", "b/mod.rs"]),
        ("macro_rules! m { () => { $crate::a::A } }", ["a.rs", "b/inner.rs", "b/mod.rs"]),
        ("use super::Reexported;", ["b/inner.rs", "b/mod.rs"]),
        ('// crate::a::A\nconst S: &str = "crate::a::A";\n#[cfg(test)]\nmod tests {\n    use super::*;\n}', None),
    ],
)
def test_a_cycle_is_found_however_it_is_spelt(tmp_path, text, expected):
    (tmp_path / "b").mkdir()
    files = {
        "lib": "mod a; mod b; mod c;",
        "a": "use crate::b::B;",
        "b/mod": "pub use inner::B;",
        "b/inner": text,
        "c": "",
    }
    for name, contents in files.items():
        (tmp_path / f"{name}.rs").write_text(contents)
    assert cycles(tmp_path) == ([expected] if expected else [])

"""The files of a crate import one another in one direction only. A re-export counts as an import."""

from pathlib import Path

import networkx
import pytest
from rust_imports import ROOT, imports, modules

CRATES = [
    "compat/dynet-c",
    "compat/dynet-python",
    "crates/dyngrad-c",
    "crates/dyngrad-cli",
    "crates/dyngrad-codegen",
    "crates/dyngrad-python",
]


def cycles(source: Path) -> list[list[str]]:
    """The sets of files that all lead to one another."""
    files = modules(source)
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

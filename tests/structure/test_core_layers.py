"""A module of `dyngrad` imports only those that the manual's diagram shows below it, so none is in a cycle."""

import re

import pytest
from rust_imports import NOT_CODE, PATH, ROOT, expanded, imports, modules

SOURCE = ROOT / "crates/dyngrad/src"


def layers():
    """From the top down."""
    section = (ROOT / "docs/architecture.md").read_text("utf-8").split("## Layers")[1]
    return re.findall(r"^(\w+)(?:/|\.rs) ", section.split("```")[1], re.M)


def upward_imports(source, order):
    files = modules(source)
    # `crate::Graph` is an import of the module that `lib.rs` has it from.
    exports = re.findall(r"^pub use ([^;]*);", files[()].read_text("utf-8"), re.M)
    home = {path[-1]: path[0] for tree in exports for path in expanded(tree)}
    found = []
    for module, file in files.items():
        if not module:
            continue
        text = file.read_text("utf-8")
        used = {reached[0] for reached in imports(module, text, set(files)) if reached}
        for path in (path for tree in PATH.findall(NOT_CODE.sub("", text)) for path in expanded(tree)):
            for root in [("crate",), ("super",) * len(module)]:
                if path[: len(root)] == root:
                    # A path that ends at the root is a glob, or another name for the whole crate.
                    name = path[len(root) :][:1]
                    used |= {home.get(name[0])} - {None} if name and name != ("self",) else {order[0]}
        above = order[: order.index(module[0])]
        found += [f"{file.relative_to(source).as_posix()} uses {layer}" for layer in above if layer in used]
    return sorted(found)


def test_the_diagram_has_every_module_once():
    assert sorted(layers()) == sorted({module[0] for module in modules(SOURCE) if module})


def test_no_import_points_up():
    assert upward_imports(SOURCE, layers()) == []


@pytest.mark.parametrize(
    ("text", "points_up"),
    [
        ("use crate::top::Top;", True),
        ("use crate::{Low, Top};", True),
        ("fn f() -> crate::Top { todo!() }", True),
        ("use super::super::Top;", True),
        ("use super::super::top::f;", True),
        ("use crate::*;", True),
        ("/// See [`Top`](crate::Top).\nuse crate::Low;", False),
    ],
)
def test_an_upward_import_is_found_however_it_is_spelt(tmp_path, text, points_up):
    (tmp_path / "low").mkdir()
    files = {
        "lib": "pub use low::Low;\npub use top::{Top, f};",
        "top": "use crate::Low;",
        "low/mod": "",
        "low/inner": text,
    }
    for name, contents in files.items():
        (tmp_path / f"{name}.rs").write_text(contents)
    assert upward_imports(tmp_path, ["top", "low"]) == ["low/inner.rs uses top"] * points_up

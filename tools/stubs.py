"""The stubs of `dyngrad._native`: what PyO3's introspection finds in the extension, with its gaps filled."""

import ast
import importlib
import inspect
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from dyngrad import _native

ROOT = Path(__file__).resolve().parents[1]
FOLDER = ROOT / "python/dyngrad/_native"
HEADER = """\
# Written by tools/generate.py from the extension. Do not edit.
# mypy: disable-error-code="assignment, misc, override"
# ruff: noqa: E501
"""

# Its imports are the names that an annotation in the extension may use.
OVERRIDES = ast.parse((ROOT / "tools/overrides.pyi").read_text(encoding="utf-8"))

# PyO3 says that an operator takes any object.
OTHER_OPERANDS = {"Expr": "Operand", "Messages": "Messages", "SparseMatrix": "Operand"}
# No program calls these by name.
LEFT_OUT = {"__getnewargs__", "__init_subclass__", "__reduce__", "__repr__", "__str__", "_forget", "_restore"}


def introspected() -> dict[str, str]:
    """PyO3's stub of each part of the extension, by name."""
    with tempfile.TemporaryDirectory() as folder:
        program = Path(sys.executable).with_name("pyo3-introspection")
        subprocess.run([program, str(_native.__file__), "_native", folder], check=True)
        return {path.stem: path.read_text(encoding="utf-8") for path in Path(folder).glob("[!_]*.pyi")}


def unquoted(annotation: ast.expr | None) -> ast.expr:
    if isinstance(annotation, ast.Constant) and isinstance(annotation.value, str):
        return ast.parse(annotation.value, mode="eval").body
    return annotation or ast.Name("Any")


def complete_function(function: ast.FunctionDef, found: Any, owner: str | None) -> None:
    """Takes the docstring and the defaults from the function that was `found` at run time."""
    args = function.args
    positional = args.posonlyargs + args.args
    for arg in filter(None, [*positional, args.vararg, *args.kwonlyargs, args.kwarg]):
        if arg.arg not in ("self", "cls"):
            arg.annotation = unquoted(arg.annotation)
            if arg.arg == "other" and ast.unparse(arg.annotation) == "object" and owner in OTHER_OPERANDS:
                arg.annotation = ast.Name(OTHER_OPERANDS[owner])
    function.returns = ast.Name("Self") if function.name in ("__new__", "__enter__") else unquoted(function.returns)
    for arg, default in zip(
        (positional + args.kwonlyargs)[::-1], (args.defaults + args.kw_defaults)[::-1], strict=False
    ):
        if isinstance(default, ast.Constant) and default.value is ...:
            default.value = inspect.signature(found).parameters[arg.arg].default
    complete_docstring(function, owner)


def complete_docstring(node: ast.FunctionDef | ast.ClassDef, owner: str | None) -> None:
    if text := ast.get_docstring(node):
        # Python reads what comes before these dashes as the signature.
        text, indent = text.rpartition("\n--\n")[2].strip(), "    " * (2 if owner else 1)
        node.body[0] = ast.Expr(ast.Constant((text + "\n" * ("\n" in text)).replace("\n", f"\n{indent}")))


def complete_class(node: ast.ClassDef, found: type) -> None:
    classes = (each for each in OVERRIDES.body if isinstance(each, ast.ClassDef))
    override = next((each for each in classes if each.name == node.name), None)
    overrides = override.body if override else []
    node.decorator_list = override and override.decorator_list or node.decorator_list
    dropped = LEFT_OUT | set(map(name_of, overrides))
    node.body = [member for member in node.body if name_of(member) not in dropped]
    for member in node.body:
        if isinstance(member, ast.FunctionDef):
            complete_function(member, found if member.name == "__new__" else getattr(found, member.name), node.name)
    node.body += overrides
    complete_docstring(node, None)


def name_of(member: ast.stmt) -> str:
    return ast.unparse(member.target) if isinstance(member, ast.AnnAssign) else getattr(member, "name", "docstring")


def stub(name: str, text: str) -> str:
    text = re.sub(r"Supports(GetItem\[int, |LenAndGetItem\[)", "Sequence[", text)
    text = text.replace(" as SupportsIndex2", "").replace("SupportsIndex2", "SupportsIndex")
    tree, module = ast.parse(text), importlib.import_module(f"dyngrad._native.{name}")
    for node in tree.body:
        if isinstance(node, ast.ClassDef):
            complete_class(node, getattr(module, node.name))
        elif isinstance(node, ast.FunctionDef):
            complete_function(node, getattr(module, node.name), None)
    taken = {alias.name for node in tree.body if isinstance(node, ast.ImportFrom) for alias in node.names}
    taken |= set(module.__all__)
    imports = [
        f"from {node.module} import {alias.name}\n"
        for node in OVERRIDES.body
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
        if alias.name not in taken
    ]
    return HEADER + "".join(imports) + ast.unparse(tree)


def tidied(path: Path, text: str) -> str:
    """Formatted, and without the imports that it does not use."""
    for command in (["check", "--fix-only", "--quiet"], ["format"]):
        ruff = [sys.executable, "-m", "ruff", *command, "--stdin-filename", str(path)]
        text = subprocess.check_output(ruff, input=text, cwd=ROOT, encoding="utf-8")
    return text


def files() -> dict[Path, str]:
    stubs = {FOLDER / f"{name}.pyi": stub(name, text) for name, text in introspected().items()}
    return {path: tidied(path, text) for path, text in stubs.items()}

"""Runs the Python examples of the manual."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
RUN_INPUT = "import sys; exec(compile(sys.stdin.buffer.read(), sys.argv.pop(), 'exec'))"


def code_of(page):
    """The page with all but its Python blocks blanked, so that lines keep their numbers."""
    lines, indent = [], None
    for line in page.read_text(encoding="utf-8").splitlines():
        if line.strip() == "```":
            indent = None
        lines.append("" if indent is None else line[indent:])
        if line.strip() == "```python":
            indent = line.index("`")
    return "\n".join(lines)


def run_page(page, folder):
    """In a process of its own, as a reader would, so that no page depends on another's seed or settings."""
    command = [sys.executable, "-c", RUN_INPUT, page]
    return subprocess.run(command, input=code_of(page), cwd=folder, capture_output=True, encoding="utf-8")


# The page on PyTorch runs with the other tests that need it.
PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if page.name != "pytorch.md"]


@pytest.mark.parametrize("page", [page for page in PAGES if code_of(page).strip()], ids=lambda page: page.name)
def test_page(page, tmp_path):
    outcome = run_page(page, tmp_path)
    assert outcome.returncode == 0, outcome.stderr


def test_a_failure_names_the_line_of_the_page(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("```python\nx = 1\n```\n```text\nx = 2\n```\n- An item\n  ```python\n  assert x == 2\n  ```\n")
    outcome = run_page(page, tmp_path)
    assert outcome.returncode == 1
    assert 'page.md", line 9' in outcome.stderr and "AssertionError" in outcome.stderr

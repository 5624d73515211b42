"""Compares the public names of the Rust crate and of the command with snapshots. Build both, and the docs, first."""

import argparse
import difflib
import html
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).resolve().parent
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", HERE.parents[1] / "target"))

DECLARATION = re.compile(r'<pre class="rust item-decl">(.*?)</pre>|<h([34]) class="code-header">(.*?)</h\2>', re.DOTALL)
# What follows these headings comes from the standard library, or repeats another page.
FOREIGN = re.compile(r'<h2 id="(?:blanket-implementations|implementors|deref-methods)')
# The standard library's lists of these grow between releases.
UNSTABLE_MARKERS = re.compile(r"\b(Freeze|Unpin|UnsafeUnpin|StructuralPartialEq|(Ref)?UnwindSafe) for ")


def plain(markup: str) -> str:
    text = " ".join(html.unescape(re.sub(r"<[^>]*>", "", markup.replace('<div class="where">', " "))).split())
    return re.sub(r"Show \d+ \w+ ?| ?ⓘ", "", text).replace("( ", "(").replace(", )", ")").strip()


def rust_names() -> Iterator[str]:
    folder = TARGET / "doc/dyngrad"
    for page in sorted(folder.rglob("*.*.html")):
        item = "::".join([*page.relative_to(folder).parts[:-1], page.name.split(".")[1]])
        lines, is_inherent = set(), True
        for whole, level, part in DECLARATION.findall(FOREIGN.split(page.read_text(encoding="utf-8"))[0]):
            text = plain(whole or part)
            if level == "3":
                is_inherent = " for " not in text
            if whole or (level == "3") != is_inherent and not UNSTABLE_MARKERS.search(text):
                lines.add(f"{item}: {text}")
        yield from sorted(lines)


def command_names(*verbs: str) -> Iterator[str]:
    text = subprocess.run([TARGET / "debug/dyngrad", *verbs, "-h"], capture_output=True, text=True, check=True).stdout
    name = " ".join(["dyngrad", *verbs])
    yield from sorted(
        f"{name} {flag}" for flag in re.findall(r"^ +(?:-\w, )?(--[\w-]+(?: <\S+>)?)", text, re.MULTILINE)
    )
    listed = re.search(r"^Commands:\n(.*?)\n\n", text, re.MULTILINE | re.DOTALL)
    for verb in re.findall(r"^  (\w+)", listed[1] if listed else "", re.MULTILINE):
        if verb != "help":
            yield from command_names(*verbs, verb)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--update", action="store_true", help="write the snapshots anew")
    update, changes = parser.parse_args().update, []
    for name, lines in {"rust.txt": list(rust_names()), "command.txt": list(command_names())}.items():
        if update:
            (HERE / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        known = (HERE / name).read_text(encoding="utf-8").splitlines()
        changes += difflib.unified_diff(known, lines, f"tests/api/{name}", "now", n=0, lineterm="")
    if changes:
        print(*changes, "Removing or changing a name breaks programs. For an addition, run with --update.", sep="\n")
    return 1 if changes else 0


if __name__ == "__main__":
    sys.exit(main())

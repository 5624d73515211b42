"""Writes every generated file anew: bindings, stubs, the reference, the manual's tables and the API snapshots."""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TARGET = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")
LIBRARY = {"darwin": "lib_native.dylib", "win32": "_native.dll"}.get(sys.platform, "lib_native.so")
EXTENSION = "_native.pyd" if sys.platform == "win32" else "_native.abi3.so"


def run(*command: str) -> None:
    if subprocess.run(command, cwd=ROOT).returncode:
        sys.exit(f"{' '.join(command)} failed")


def renew_python() -> None:
    run("cargo", "run", "--quiet", "-p", "dyngrad-codegen")
    run("cargo", "build", "-p", "dyngrad-python")
    extension = ROOT / "python/dyngrad" / EXTENSION
    # A process that has loaded the old file would crash if that were overwritten.
    extension.unlink(missing_ok=True)
    shutil.copy(TARGET / "debug" / LIBRARY, extension)
    sys.path.insert(0, str(ROOT / "python"))
    # These import the package, which exists only now.
    import reference
    import stubs

    for path, text in (stubs.files() | reference.files()).items():
        path.write_text(text, encoding="utf-8", newline="\n")


def renew_snapshots() -> None:
    run("cargo", "doc", "--no-deps", "-p", "dyngrad", "--all-features")
    run("cargo", "build", "-p", "dyngrad-cli")
    run(sys.executable, "tests/api/snapshot.py", "--update")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-snapshots", action="store_true", help="skip tests/api, which needs all features built")
    options = parser.parse_args()
    renew_python()
    if not options.no_snapshots:
        renew_snapshots()

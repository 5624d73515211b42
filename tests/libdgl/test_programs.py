"""The header, and the C example built against it."""

import os
import re
import subprocess
import sys

import pytest

from .binding import LIBRARY, ROOT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs valgrind and ELF tools")

HEADER = ROOT / "include/dgl/runtime.h"
STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror", f"-I{ROOT / 'include'}"]


def run(*command, **variables):
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_header_declares_what_the_library_exports():
    declared = re.findall(r"^\w[\w *]*?\b(DGL\w+)\(", HEADER.read_text(), re.MULTILINE)
    exported = run("nm", "--dynamic", "--defined-only", "--format=just-symbols", LIBRARY).split()
    assert sorted(declared) == sorted(exported)
    assert len(declared) == 20


@pytest.mark.parametrize("compiler", [["cc", "-xc", "-std=c11"], ["c++", "-xc++", "-std=c++11"]], ids=["C", "C++"])
def test_the_headers_structs_have_dlpacks_layout(compiler, tmp_path):
    sizes = {"sizeof(DGLValue)": 8, "sizeof(DLTensor)": 48, "offsetof(DLTensor, dtype)": 20}
    sizes |= {"offsetof(DLTensor, strides)": 32, "offsetof(DLManagedTensor, deleter)": 56}
    checks = [f'static_assert({size} == {expected}, "");' for size, expected in sizes.items()]
    (tmp_path / "layout").write_text("\n".join(["#include <assert.h>", "#include <dgl/runtime.h>", *checks, ""]))
    run(*compiler, *STRICT, "-fsyntax-only", tmp_path / "layout")


def test_the_example_passes_messages_with_no_memory_error_and_no_leak(tmp_path):
    source, program, folder = ROOT / "compat/dgl-c/examples/messages.c", tmp_path / "messages", LIBRARY.parent
    run("cc", "-std=c99", "-g", *STRICT, source, f"-L{folder}", "-ldgl", "-o", program)
    printed = run("valgrind", "--leak-check=full", "--error-exitcode=1", program, LD_LIBRARY_PATH=str(folder))
    assert printed.splitlines() == [
        "into node 3: 2 0",
        "sums: [7 8] [0 0] [2.5 4] [9 10]",
        "gradient: [0 0] [0.5 0.5] [2 2] [1 1]",
    ]

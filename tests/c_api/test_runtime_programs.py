"""libdyngrad_c as `make install` leaves it, and programs built against it. It needs `cargo build --workspace`."""

import re
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from binding import ROOT
from installing import (
    STRICT,
    VALGRIND,
    VERSION,
    compile_program,
    configure,
    install,
    is_linked_dynamically,
    pkg_config,
    run,
)

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs valgrind and ELF tools")

EXAMPLE, CHECKS = ROOT / "crates/dyngrad-c/examples/graph.c", ROOT / "crates/dyngrad-c/tests/checks.c"
GAT, TAGGER = (ROOT / f"crates/dyngrad-runtime/tests/files/{name}-1.dyngrad" for name in ("gat", "tagger"))
PRINTED = """argument graph: topology
argument x: float32 [?, 7]
output output: float32 [?, 3]
node 0: 1.144 0.398 0.025
node 1: 0.379 0.228 -0.130
node 2: -0.444 0.063 -0.383
"""
COMPILERS = [["cc", "-xc", "-std=c99"], ["c++", "-xc++", "-std=c++11"]]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    install(f"PREFIX={folder}")
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def flags(prefix):
    return [*pkg_config(prefix / "lib", "dyngrad_c", "--cflags", "--libs"), f"-Wl,-rpath,{prefix}/lib"]


@pytest.fixture
def official(tmp_path):
    """A folder with DLPack's own header, which PyTorch has a copy of, as `dlpack/dlpack.h`."""
    torch = find_spec("torch") or pytest.skip("needs PyTorch's headers")
    (tmp_path / "dlpack").mkdir()
    shutil.copy(Path(torch.origin).parent / "include/ATen/dlpack.h", tmp_path / "dlpack")
    return tmp_path


def test_both_libraries_are_installed(prefix):
    assert [pkg_config(prefix / "lib", name, "--modversion") for name in ("dyngrad_c", "dynet_c")] == [[VERSION]] * 2


def test_the_library_exports_what_the_header_declares(prefix):
    declared = re.findall(r"^\w.*\b(dyngrad_\w+)\(", (prefix / "include/dyngrad.h").read_text(), re.MULTILINE)
    exported = run("nm", "-D", "--defined-only", "--format=just-symbols", prefix / "lib/libdyngrad_c.so")
    assert sorted(exported.split()) == sorted(declared)


def test_the_example_builds_with_pkg_config_and_leaves_nothing_behind(flags, tmp_path):
    program = compile_program(EXAMPLE, tmp_path, flags)
    assert is_linked_dynamically(program, "dyngrad_c")
    assert run(*VALGRIND, "-q", program, GAT) == PRINTED


def test_the_example_builds_with_both_of_cmakes_targets(prefix, tmp_path):
    lines = ["project(client C)", f"find_package(dyngrad_c {VERSION} EXACT REQUIRED)"]
    for target in ("dyngrad_c", "dyngrad_c_static"):
        lines.append(f'add_executable(with_{target} "{EXAMPLE}")')
        lines.append(f"target_link_libraries(with_{target} dyngrad_c::{target})")
    configure(tmp_path, prefix, "\n".join(lines))
    run("cmake", "--build", tmp_path / "build")
    for target in ("dyngrad_c", "dyngrad_c_static"):
        assert is_linked_dynamically(tmp_path / f"build/with_{target}", "dyngrad_c") == (target == "dyngrad_c")
        assert run(tmp_path / f"build/with_{target}", GAT) == PRINTED


def test_bad_calls_threads_and_kept_outputs_leave_nothing_behind(flags, tmp_path):
    program = compile_program(CHECKS, tmp_path, [*flags, "-pthread", "-lm"])
    assert run(*VALGRIND, "-q", program, TAGGER) == "passed\n"


def test_the_layout_is_that_of_dlpacks_own_header(flags, official):
    program = compile_program(CHECKS, official, [*flags, "-pthread", "-lm", "-include", official / "dlpack/dlpack.h"])
    assert run(program, TAGGER) == "passed\n"


@pytest.mark.parametrize("compiler", COMPILERS, ids=["c", "c++"])
@pytest.mark.parametrize("order", [["dyngrad.h"], ["dyngrad.h", "dlpack/dlpack.h"], ["dlpack/dlpack.h", "dyngrad.h"]])
def test_the_header_links_alone_and_beside_dlpacks(flags, tmp_path, request, compiler, order):
    folders = [f"-I{request.getfixturevalue('official')}"] if len(order) > 1 else []
    includes = "".join(f"#include <{name}>\n" for name in order)
    (tmp_path / "main.c").write_text(includes + "int main(void) { return *dyngrad_last_error(); }\n")
    run(*compiler, *STRICT, *folders, "main.c", *flags, folder=tmp_path)
    run(tmp_path / "a.out")


def test_the_manuals_program_tags_a_sentence(flags, tmp_path):
    page = (ROOT / "docs/c-runtime.md").read_text()
    (tmp_path / "main.c").write_text(re.search(r"```c\n(.*?)```", page, re.DOTALL)[1])
    shutil.copy(TAGGER, tmp_path / "tagger.dyngrad")
    assert run(compile_program(tmp_path / "main.c", tmp_path, flags), folder=tmp_path).split() == ["3", "3", "3"]

"""`make install`, and the C examples built against what it installs. It needs `cargo build -p dynet-c`."""

import re
import shutil
import sys

import pytest
from binding import ROOT
from installing import VALGRIND, VERSION, compile_program, configure, install, is_linked_dynamically, pkg_config, run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs valgrind and ELF tools")

EXAMPLES = ROOT / "compat/dynet-c/examples"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    install("LIBRARIES=dynet_c", f"PREFIX={folder}")
    yield folder
    shutil.rmtree(folder)


def under_valgrind(prefix, folder, name, threads, *arguments, options=()):
    program = compile_program(
        EXAMPLES / f"{name}.c", folder, pkg_config(prefix / "lib", "dynet_c", "--cflags", "--libs")
    )
    assert is_linked_dynamically(program, "dynet_c")
    command = [*VALGRIND, *options, program, *arguments]
    return run(*command, folder=folder, LD_LIBRARY_PATH=prefix / "lib", DYNGRAD_THREADS=threads)


@pytest.mark.parametrize("name", sorted(path.stem for path in EXAMPLES.glob("*.c")))
def test_an_example_runs_with_no_memory_error_and_no_leak(prefix, tmp_path, name):
    under_valgrind(prefix, tmp_path, name, 1)


def test_a_worker_thread_adds_no_memory_error_and_no_leak(prefix, tmp_path):
    report = under_valgrind(prefix, tmp_path, "decoder", 2, "64", options=["--trace-syscalls=yes"])
    assert "sys_clone" in report, "the job is too small to start the worker"


def test_static_linking_needs_only_what_pkg_config_names(prefix, tmp_path):
    flags = pkg_config(prefix / "lib", "dynet_c", "--static", "--cflags", "--libs")
    flags[flags.index("-ldynet_c")] = "-l:libdynet_c.a"
    program = compile_program(EXAMPLES / "tree_lstm.c", tmp_path, flags)
    assert not is_linked_dynamically(program, "dynet_c")
    run(program, folder=tmp_path)


def test_destdir_stages_the_files_and_leaves_no_trace_in_them(tmp_path):
    install("LIBRARIES=dynet_c", f"DESTDIR={tmp_path}", "PREFIX=/opt/dynet", "LIBDIR=/opt/dynet/lib64")
    staged = tmp_path / "opt/dynet"
    headers = {f"include/dynet_c/{path.name}" for path in (ROOT / "include/dynet_c").iterdir()}
    texts = ["pkgconfig/dynet_c.pc", "cmake/dynet_c/dynet_c-config.cmake", "cmake/dynet_c/dynet_c-config-version.cmake"]
    libraries = {f"lib64/{name}" for name in ["libdynet_c.so", "libdynet_c.a", *texts]}
    assert {str(path.relative_to(staged)) for path in tmp_path.rglob("*") if path.is_file()} == headers | libraries
    assert not any(str(tmp_path) in (staged / "lib64" / name).read_text() for name in texts)
    assert "soname: [libdynet_c.so]" in run("readelf", "-d", staged / "lib64/libdynet_c.so")
    assert pkg_config(staged / "lib64", "dynet_c", "--modversion") == [VERSION]
    flags = pkg_config(staged / "lib64", "dynet_c", "--cflags", "--libs")
    assert flags == ["-I/opt/dynet/include", "-L/opt/dynet/lib64", "-ldynet_c"]
    shutil.rmtree(staged)


def test_cmake_builds_with_both_targets_from_a_moved_tree(tmp_path):
    install("LIBRARIES=dynet_c", f"PREFIX={tmp_path / 'installed'}")
    moved = (tmp_path / "installed").rename(tmp_path / "moved")
    lines = ["project(client C)", f"find_package(dynet_c {VERSION} EXACT REQUIRED)"]
    for target in ("dynet_c", "dynet_c_static"):
        lines.append(f'add_executable(with_{target} "{EXAMPLES}/checkpoint.c")')
        lines.append(f"target_link_libraries(with_{target} dynet_c::{target})")
    configure(tmp_path, moved, "\n".join(lines))
    run("cmake", "--build", tmp_path / "build")
    for target in ("dynet_c", "dynet_c_static"):
        assert is_linked_dynamically(tmp_path / f"build/with_{target}", "dynet_c") == (target == "dynet_c")
        run(tmp_path / f"build/with_{target}")
    shutil.rmtree(moved)


@pytest.mark.parametrize("wanted, found", [("", 1), ("0.0.1", 1), ("999", 0), (f"0.0.1...<{VERSION}", 0)])
def test_cmake_compares_versions(prefix, tmp_path, wanted, found):
    lines = f"project(client NONE)\nfind_package(dynet_c {wanted} QUIET)\nfile(WRITE found ${{dynet_c_FOUND}})"
    configure(tmp_path, prefix, lines)
    assert (tmp_path / "found").read_text() == str(found)


def test_the_manuals_program_learns_and_leaves_nothing_behind(prefix, tmp_path):
    (tmp_path / "main.c").write_text(re.search(r"```c\n(.*?)```", (ROOT / "docs/c-api.md").read_text(), re.DOTALL)[1])
    run("cc", "main.c", *pkg_config(prefix / "lib", "dynet_c", "--cflags", "--libs"), folder=tmp_path)
    assert "loss 0.0000" in run(*VALGRIND, "./a.out", folder=tmp_path, LD_LIBRARY_PATH=prefix / "lib")

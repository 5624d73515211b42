"""`make install`, and the C examples built against what it installs. It needs `cargo build -p dynet-c`."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest
from binding import LIBRARY, ROOT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs valgrind and ELF tools")

EXAMPLES = ROOT / "compat/dynet-c/examples"
VERSION = re.search(r'^version = "(.*)"$', (ROOT / "Cargo.toml").read_text(), re.MULTILINE)[1]
VALGRIND = ["valgrind", "--leak-check=full", "--error-exitcode=1", "--fair-sched=yes"]


def run(*command, folder=None, timeout=600, **variables):
    """Everything that a command prints. It must succeed."""
    environment = os.environ | {name: str(setting) for name, setting in variables.items()}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=timeout)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def install(*settings):
    run("make", "-C", ROOT, "install", f"BUILT={LIBRARY.resolve().parent}", "CARGO=false", *settings)


def pkg_config(libraries, *options):
    return shlex.split(run("pkg-config", *options, "dynet_c", PKG_CONFIG_PATH=libraries / "pkgconfig"))


def compile_example(name, folder, flags):
    strict = ["-std=c99", "-g", "-Wall", "-Wextra", "-pedantic", "-Werror"]
    run("cc", *strict, EXAMPLES / f"{name}.c", *flags, "-o", folder / name)
    return folder / name


def is_linked_dynamically(program):
    return "[libdynet_c.so]" in run("readelf", "-d", program)


def configure(folder, prefix, text):
    (folder / "CMakeLists.txt").write_text(f"cmake_minimum_required(VERSION 3.19)\n{text}\n")
    run("cmake", "-S", folder, "-B", folder / "build", f"-DCMAKE_PREFIX_PATH={prefix}")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    install(f"PREFIX={folder}")
    yield folder
    shutil.rmtree(folder)


def under_valgrind(prefix, folder, name, threads, *arguments, options=()):
    program = compile_example(name, folder, pkg_config(prefix / "lib", "--cflags", "--libs"))
    assert is_linked_dynamically(program)
    command = [*VALGRIND, *options, program, *arguments]
    return run(*command, folder=folder, LD_LIBRARY_PATH=prefix / "lib", DYNGRAD_THREADS=threads)


@pytest.mark.parametrize("name", sorted(path.stem for path in EXAMPLES.glob("*.c")))
def test_an_example_runs_with_no_memory_error_and_no_leak(prefix, tmp_path, name):
    under_valgrind(prefix, tmp_path, name, 1)


def test_a_worker_thread_adds_no_memory_error_and_no_leak(prefix, tmp_path):
    report = under_valgrind(prefix, tmp_path, "decoder", 2, "64", options=["--trace-syscalls=yes"])
    assert "sys_clone" in report, "the job is too small to start the worker"


def test_static_linking_needs_only_what_pkg_config_names(prefix, tmp_path):
    flags = pkg_config(prefix / "lib", "--static", "--cflags", "--libs")
    flags[flags.index("-ldynet_c")] = "-l:libdynet_c.a"
    program = compile_example("tree_lstm", tmp_path, flags)
    assert not is_linked_dynamically(program)
    run(program, folder=tmp_path)


def test_destdir_stages_the_files_and_leaves_no_trace_in_them(tmp_path):
    install(f"DESTDIR={tmp_path}", "PREFIX=/opt/dynet", "LIBDIR=/opt/dynet/lib64")
    staged = tmp_path / "opt/dynet"
    headers = {f"include/dynet_c/{path.name}" for path in (ROOT / "include/dynet_c").iterdir()}
    texts = ["pkgconfig/dynet_c.pc", "cmake/dynet_c/dynet_c-config.cmake", "cmake/dynet_c/dynet_c-config-version.cmake"]
    libraries = {f"lib64/{name}" for name in ["libdynet_c.so", "libdynet_c.a", *texts]}
    assert {str(path.relative_to(staged)) for path in tmp_path.rglob("*") if path.is_file()} == headers | libraries
    assert not any(str(tmp_path) in (staged / "lib64" / name).read_text() for name in texts)
    assert "soname: [libdynet_c.so]" in run("readelf", "-d", staged / "lib64/libdynet_c.so")
    assert pkg_config(staged / "lib64", "--modversion") == [VERSION]
    flags = pkg_config(staged / "lib64", "--cflags", "--libs")
    assert flags == ["-I/opt/dynet/include", "-L/opt/dynet/lib64", "-ldynet_c"]
    shutil.rmtree(staged)


def test_cmake_builds_with_both_targets_from_a_moved_tree(tmp_path):
    install(f"PREFIX={tmp_path / 'installed'}")
    moved = (tmp_path / "installed").rename(tmp_path / "moved")
    lines = ["project(client C)", f"find_package(dynet_c {VERSION} EXACT REQUIRED)"]
    for target in ("dynet_c", "dynet_c_static"):
        lines.append(f'add_executable(with_{target} "{EXAMPLES}/checkpoint.c")')
        lines.append(f"target_link_libraries(with_{target} dynet_c::{target})")
    configure(tmp_path, moved, "\n".join(lines))
    run("cmake", "--build", tmp_path / "build")
    for target in ("dynet_c", "dynet_c_static"):
        assert is_linked_dynamically(tmp_path / f"build/with_{target}") == (target == "dynet_c")
        run(tmp_path / f"build/with_{target}")
    shutil.rmtree(moved)


@pytest.mark.parametrize("wanted, found", [("", 1), ("0.0.1", 1), ("999", 0), (f"0.0.1...<{VERSION}", 0)])
def test_cmake_compares_versions(prefix, tmp_path, wanted, found):
    lines = f"project(client NONE)\nfind_package(dynet_c {wanted} QUIET)\nfile(WRITE found ${{dynet_c_FOUND}})"
    configure(tmp_path, prefix, lines)
    assert (tmp_path / "found").read_text() == str(found)


def test_the_manuals_program_learns_and_leaves_nothing_behind(prefix, tmp_path):
    (tmp_path / "main.c").write_text(re.search(r"```c\n(.*?)```", (ROOT / "docs/c-api.md").read_text(), re.DOTALL)[1])
    run("cc", "main.c", *pkg_config(prefix / "lib", "--cflags", "--libs"), folder=tmp_path)
    assert "loss 0.0000" in run(*VALGRIND, "./a.out", folder=tmp_path, LD_LIBRARY_PATH=prefix / "lib")

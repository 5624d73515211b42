"""`make install`, and building programs against what it installs."""

import os
import re
import shlex
import subprocess

from binding import LIBRARY, ROOT

VERSION = re.search(r'^version = "(.*)"$', (ROOT / "Cargo.toml").read_text(), re.MULTILINE)[1]
VALGRIND = ["valgrind", "--leak-check=full", "--error-exitcode=1", "--fair-sched=yes"]
STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror"]


def run(*command, folder=None, timeout=600, **variables):
    """Everything that a command prints. It must succeed."""
    environment = os.environ | {name: str(setting) for name, setting in variables.items()}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=timeout)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def install(*settings):
    run("make", "-C", ROOT, "install", f"BUILT={LIBRARY.resolve().parent}", "CARGO=false", *settings)


def pkg_config(libraries, name, *options):
    return shlex.split(run("pkg-config", *options, name, PKG_CONFIG_PATH=libraries / "pkgconfig"))


def compile_program(source, folder, flags):
    run("cc", "-std=c99", "-g", *STRICT, source, *flags, "-o", folder / source.stem)
    return folder / source.stem


def is_linked_dynamically(program, name):
    return f"[lib{name}.so]" in run("readelf", "-d", program)


def configure(folder, prefix, text):
    (folder / "CMakeLists.txt").write_text(f"cmake_minimum_required(VERSION 3.19)\n{text}\n")
    run("cmake", "-S", folder, "-B", folder / "build", f"-DCMAKE_PREFIX_PATH={prefix}")

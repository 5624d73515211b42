"""Starts a process on a chosen library and binding, and lets that process prove that it got them.

The proof matters because DGL falls back on its stock library without a word.
"""

import os
import socket
import subprocess
import sys
from pathlib import Path

LIBRARIES = ("stock", "ours")
BINDINGS = {"cython": "dgl._ffi._cy3.core", "ctypes": "dgl._ffi._ctypes.function"}


def start(module, *arguments, library, binding="cython", **options):
    """Runs a module of this folder on one thread. The options are those of `subprocess.Popen`."""
    environment = dict(
        os.environ,
        WANTED_LIBRARY=library,
        WANTED_BINDING=binding,
        DGLBACKEND="pytorch",
        OMP_NUM_THREADS="1",
        MKL_NUM_THREADS="1",
        OPENBLAS_NUM_THREADS="1",
        PYTHONWARNINGS="ignore:Initializer is not set",
        PYTHONPATH=str(Path(__file__).resolve().parent),
    )
    environment.pop("PYTHONOPTIMIZE", None)  # It would strip the assertions.
    environment.pop("DGL_FFI", None)
    if binding == "ctypes":
        environment["DGL_FFI"] = "ctypes"
    if library == "stock":
        environment.pop("DGL_LIBRARY_PATH", None)
    return subprocess.Popen([sys.executable, "-m", module, *map(str, arguments)], env=environment, **options)


def wanted():
    """What `start` chose for this process, as the options that choose the same for another."""
    return {"library": os.environ["WANTED_LIBRARY"], "binding": os.environ["WANTED_BINDING"]}


def on_stock():
    return wanted()["library"] == "stock"


def prove():
    """Fails unless this process runs on what `start` chose. Returns a line that says what that is."""
    import dgl

    folder = Path(dgl.__file__).parent if on_stock() else Path(os.environ["DGL_LIBRARY_PATH"])
    path = (folder / "libdgl.so").resolve()
    loaded = Path(dgl._ffi.base._LIB._name).resolve()
    assert loaded == path, f"DGL loaded {loaded}; expected {path}"

    regions = Path("/proc/self/maps").read_text().splitlines()
    mapped = {region.split(maxsplit=5)[5] for region in regions if "/libdgl.so" in region}
    assert mapped == {str(path)}, f"the process maps {sorted(mapped)}; expected only {path}"

    version = dgl.get_global_func("dyngrad.version", allow_missing=True)
    assert (version is None) == on_stock(), f"{path} is not the library that was wanted: {wanted()['library']}"

    binding = wanted()["binding"]
    in_use = dgl._ffi.function.Function.__base__.__module__
    assert in_use == BINDINGS[binding], f"DGL calls through {in_use}; expected {BINDINGS[binding]}"

    return f"{'stock' if on_stock() else f'dyngrad {version()}'} through {binding}: {path}"


def free_port():
    """A loopback port that the system picks. DGL has no way to listen on port 0 and say what it got."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]

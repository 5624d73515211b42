"""libdyngrad_c through ctypes. Arrays go in and out by NumPy's own DLPack, so nothing here knows its layout."""

import ctypes
import os
import sys
from ctypes import POINTER, c_char_p, c_int, c_int64, c_size_t, c_void_p, py_object
from pathlib import Path

import numpy as np

import dyngrad as dg

ROOT = Path(__file__).resolve().parents[2]
BUILT = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve() / "debug"
LIBRARY = BUILT / f"libdyngrad_c.{'dylib' if sys.platform == 'darwin' else 'so'}"


def structure(**fields):
    return type("Structure", (ctypes.Structure,), {"_fields_": list(fields.items())})


Topology = structure(sources=c_void_p, targets=c_void_p, node_count=c_int64, target_count=c_int64, node_counts=c_void_p)
Input = structure(name=c_char_p, array=c_void_p, topology=POINTER(Topology))
Request = structure(inputs=POINTER(Input), input_count=c_size_t)
Result = structure(error=c_char_p, outputs=POINTER(c_void_p), output_count=c_size_t)

library = ctypes.CDLL(LIBRARY)
library.dyngrad_load.restype, library.dyngrad_last_error.restype = c_void_p, c_char_p
library.dyngrad_run.argtypes = [c_void_p, POINTER(Request), c_size_t, POINTER(Result)]
library.dyngrad_free_results.argtypes = [POINTER(Result), c_size_t]
library.dyngrad_free_model.argtypes = [c_void_p]
capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, py_object, c_char_p)(("PyCapsule_GetPointer", ctypes.pythonapi))
new_capsule = ctypes.PYFUNCTYPE(py_object, c_void_p, c_char_p, c_void_p)(("PyCapsule_New", ctypes.pythonapi))
VERSIONED = b"dltensor_versioned"


class Output:
    """Hands a managed tensor to NumPy, which then calls its deleter."""

    def __init__(self, pointer):
        self.capsule = new_capsule(pointer, VERSIONED, None)

    def __dlpack__(self, **_):
        return self.capsule


def outcome(result):
    if result.error is not None:
        return result.error.decode()
    arrays = []
    for at in range(result.output_count):
        arrays.append(np.from_dlpack(Output(result.outputs[at])))
        result.outputs[at] = None
    return tuple(arrays)


def as_parts(topology):
    return {
        "sources": np.array(topology.sources),
        "targets": np.array(topology.targets),
        "node_count": topology.node_count,
    }


def run(path, requests):
    """For each dict of arguments, a tuple of arrays or the text of an error. A topology may be a dict of its parts."""
    capsules = []

    def tensor(array):
        capsules.append(np.asarray(array).__dlpack__())
        # An unversioned managed tensor starts with its DLTensor.
        return capsule_pointer(capsules[-1], b"dltensor")

    def argument(name, value):
        value = as_parts(value) if isinstance(value, dg.Topology) else value
        if not isinstance(value, dict):
            return Input(name.encode(), tensor(value))
        parts = {key: part if isinstance(part, int) else tensor(part) for key, part in value.items()}
        return Input(name.encode(), None, ctypes.pointer(Topology(**parts)))

    def request(arguments):
        return Request((Input * len(arguments))(*(argument(*pair) for pair in arguments.items())), len(arguments))

    model, count = library.dyngrad_load(os.fsencode(path), c_int(0)), len(requests)
    assert model, library.dyngrad_last_error()
    results = (Result * count)()
    status = library.dyngrad_run(model, (Request * count)(*map(request, requests)), count, results)
    outcomes = [outcome(result) for result in results]
    assert status == -any(isinstance(each, str) for each in outcomes)
    library.dyngrad_free_results(results, count)
    library.dyngrad_free_model(model)
    return outcomes

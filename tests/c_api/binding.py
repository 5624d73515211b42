"""libdynet_c through ctypes, with the signatures that its headers declare.

`raw.dynetName` is the C function. `api.Name` is the same with Python's manners: a list stands for an array and
its length, the output is returned, a two-call function gives its whole result, and an error raises `Failure`.
"""

import ctypes
import os
import re
import sys
from pathlib import Path
from types import SimpleNamespace

ROOT = Path(__file__).resolve().parents[2]
INCLUDE = ROOT / "include"
GOLDEN = ROOT / "compat/dynet-compat/tests/golden"
SUFFIX = "dylib" if sys.platform == "darwin" else "so"
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))
LIBRARY = Path(os.environ.get("DYNET_C_LIBRARY", TARGET / f"debug/libdynet_c.{SUFFIX}"))

OK, ERROR = 0, 0xFFFFFFFF
SCALARS = {
    "float": ctypes.c_float,
    "int32_t": ctypes.c_int32,
    "uint32_t": ctypes.c_uint32,
    "DYNET_C_BOOL": ctypes.c_uint32,
    "size_t": ctypes.c_size_t,
    "char": ctypes.c_char,
}


class Failure(Exception):
    """A call that did not return DYNET_C_OK, with its message."""


def declarations(text):
    """For each function that C text declares, its parameters as (type, name)."""
    found = re.findall(r"DYNET_C_STATUS\s+(dynet\w+)\s*\(([^)]*)\)", text)
    split = r"\s*([^,]*[ *])(\w+)\s*(?:,|$)"
    return {name: [(kind.strip(), own) for kind, own in re.findall(split, listed)] for name, listed in found}


DECLARED = declarations("".join(header.read_text() for header in sorted(INCLUDE.glob("dynet_c/*.h"))))


def c_type(kind):
    """The ctypes type for a C type. A handle is an integer, and NULL is None."""
    base, depth = kind.replace("const", "").replace("*", "").strip(), kind.count("*")
    made = SCALARS.get(base)
    if made is None or (base == "char" and depth > 0):
        made, depth = (ctypes.c_void_p if made is None else ctypes.c_char_p), depth - 1
    for _ in range(depth):
        made = ctypes.POINTER(made)
    return made


raw = ctypes.CDLL(str(LIBRARY))
for _name, _parameters in DECLARED.items():
    getattr(raw, _name).argtypes = [c_type(kind) for kind, _ in _parameters]
    getattr(raw, _name).restype = ctypes.c_uint32


def message():
    size = ctypes.c_size_t()
    raw.dynetGetMessage(None, size)
    text = ctypes.create_string_buffer(size.value)
    raw.dynetGetMessage(text, size)
    return text.value.decode()


def check(status):
    if status != OK:
        assert status == ERROR
        raise Failure(message())


def roles(parameters):
    """The inputs as (type, name, whether it is an array), the output's type if any, and whether it takes two calls."""
    inputs, output = list(parameters), None
    two_calls = bool(inputs) and inputs[-1] == ("size_t *", "size")
    if two_calls:
        inputs.pop()
    if inputs and (two_calls or inputs[-1][0].endswith("**") or inputs[-1][1] == "retval"):
        output = inputs.pop()[0]
    following = [kind for kind, _ in inputs[1:]] + [None]
    listed = [(kind, name, after == "size_t") for (kind, name), after in zip(inputs, following, strict=False)]
    return [item for item in listed if item[0] != "size_t"], output, two_calls


def convert(kind, is_array, value):
    if is_array:
        items = [] if value is None else list(value)
        return [None if value is None else (c_type(kind)._type_ * len(items))(*items), len(items)]
    return [os.fsencode(value) if kind == "const char *" and value is not None else value]


def wrap(function, parameters):
    inputs, output, two_calls = roles(parameters)

    def call(*values):
        pairs = zip(inputs, values, strict=True)
        arguments = [item for (kind, _, is_array), value in pairs for item in convert(kind, is_array, value)]
        if output is None:
            return check(function(*arguments))
        element = ctypes.c_char if output == "char *" else c_type(output)._type_
        if not two_calls:
            result = element()
            check(function(*arguments, result))
            return result.value
        size = ctypes.c_size_t()
        check(function(*arguments, None, size))
        results = (element * size.value)()
        check(function(*arguments, results, size))
        return results.value.decode() if output == "char *" else list(results)

    return call


api = SimpleNamespace(**{name[5:]: wrap(getattr(raw, name), listed) for name, listed in DECLARED.items()})


def dim(*extents, batch=1):
    return api.CreateDimWithDimensionsAndBatch(extents, batch)


def dim_text(expression):
    return api.RepresentDimAsString(api.GetExpressionDim(expression))


def value(expression):
    return api.EvaluateTensorAsArray(api.GetExpressionValue(expression))


def gradient(expression):
    return api.EvaluateTensorAsArray(api.GetExpressionGradient(expression))


def vector(graph, values):
    return api.ApplyInput(graph, dim(len(values)), values, None)


def parameter(model, values, *extents, name=None):
    initializer = api.CreateParameterInitFromVector(values)
    return api.AddParametersToParameterCollection(model, dim(*(extents or [len(values)])), initializer, name, None)

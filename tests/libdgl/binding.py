"""libdgl through ctypes.

`raw.DGLName` is a C function. `call(name, ...)` calls a registered function, and raises `Failure` on an error.
`api.Name` is the same under a short name, with plain results: a list for an id array, a tuple for a vector.
Among the arguments, a list stands for an int64 array, and a NumPy array is lent without a copy.
"""

import ctypes
import os
import re
import struct
from collections import namedtuple
from ctypes import CFUNCTYPE, POINTER, c_bool, c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from .dlpack import DTYPE_CODES, Export, Tensor
from .signatures import SIGNATURES

ROOT = Path(__file__).resolve().parents[2]
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))
LIBRARY = Path(os.environ.get("DGL_LIBRARY", TARGET / "debug/libdgl.so"))

INT, UINT, DOUBLE, POINTER_CODE, NOTHING, DTYPE, CONTEXT, BARE_TENSOR = range(8)
FUNCTION, TEXT, BYTES, ARRAY = range(10, 14)

Callback = CFUNCTYPE(c_int, POINTER(c_int64), POINTER(c_int), c_int, c_void_p, c_void_p)
Finalizer = CFUNCTYPE(None, c_void_p)
Out, Values, Codes = POINTER(c_void_p), POINTER(c_int64), POINTER(c_int)

SYMBOLS = {
    "DGLGetLastError": (c_char_p, []),
    "DGLAPISetLastError": (None, [c_char_p]),
    "DGLFuncListGlobalNames": (c_int, [POINTER(c_int), POINTER(POINTER(c_char_p))]),
    "DGLFuncGetGlobal": (c_int, [c_char_p, Out]),
    "DGLFuncRegisterGlobal": (c_int, [c_char_p, c_void_p, c_int]),
    "DGLFuncCall": (c_int, [c_void_p, Values, Codes, c_int, Values, Codes]),
    "DGLFuncFree": (c_int, [c_void_p]),
    "DGLFuncCreateFromCFunc": (c_int, [Callback, c_void_p, Finalizer, Out]),
    "DGLCFuncSetReturn": (c_int, [c_void_p, Values, Codes, c_int]),
    "DGLCbArgToReturn": (c_int, [Values, c_int]),
    "DGLArrayAlloc": (c_int, [Values, c_int, c_int, c_int, c_int, c_int, c_int, Out]),
    "DGLArrayAllocSharedMem": (c_int, [c_char_p, Values, c_int, c_int, c_int, c_int, c_bool, Out]),
    "DGLArrayFree": (c_int, [c_void_p]),
    "DGLArrayCopyFromBytes": (c_int, [c_void_p, c_void_p, c_size_t]),
    "DGLArrayCopyToBytes": (c_int, [c_void_p, c_void_p, c_size_t]),
    "DGLArrayCopyFromTo": (c_int, [c_void_p, c_void_p, c_void_p]),
    "DGLArrayFromDLPack": (c_int, [c_void_p, Out]),
    "DGLArrayToDLPack": (c_int, [c_void_p, Out]),
    "DGLDLManagedTensorCallDeleter": (None, [c_void_p]),
    "DGLSynchronize": (c_int, [c_int, c_int, c_void_p]),
}

# The symbols that were called, and the registered functions that succeeded.
USED = set()


def record(result, function, _):
    USED.add(function.__name__)
    return result


raw = ctypes.CDLL(str(LIBRARY))
for _name, (_result, _parameters) in SYMBOLS.items():
    _symbol = getattr(raw, _name)
    _symbol.restype, _symbol.argtypes, _symbol.errcheck = _result, _parameters, record


class Failure(Exception):
    """A call that returned -1, with its message."""


def check(status):
    if status != 0:
        assert status == -1
        raise Failure(raw.DGLGetLastError().decode())


def made_by(symbol, *arguments):
    """The pointer that a C function writes to its last parameter."""
    out = c_void_p()
    check(symbol(*arguments, out))
    return out.value


# A value as it travels: a type code and eight bytes.
Coded = namedtuple("Coded", "code bits")


class Handle(int):
    """An opaque pointer: a graph, a flow, a list of flows, a sender or a receiver."""


class Bytes(ctypes.Structure):
    _fields_ = [("data", c_void_p), ("size", c_size_t)]


class Owned:
    """One reference, which is dropped by `free` or with this object."""

    def __init__(self, address):
        self.address = address

    @property
    def _as_parameter_(self):
        return c_void_p(self.address)

    def free(self):
        address, self.address = self.address, None
        check(self.release(address))

    def __del__(self):
        if self.address:
            self.release(self.address)


class Array(Owned):
    code, release = ARRAY, raw.DGLArrayFree

    @property
    def tensor(self):
        return Tensor.from_address(self.address)

    def numpy(self):
        """A copy, read straight through the handle as the front end does."""
        return self.tensor.view().copy()


class Function(Owned):
    code, release = FUNCTION, raw.DGLFuncFree

    def __call__(self, *arguments):
        kept = []
        coded = [encode(argument, kept) for argument in arguments]
        values = (c_int64 * len(coded))(*(bits for _, bits in coded))
        codes = (c_int * len(coded))(*(code for code, _ in coded))
        result, code = c_int64(), c_int(-1)
        status = raw.DGLFuncCall(self, values, codes, len(coded), result, code)
        try:
            check(status)
            return decode(code.value, result.value)
        finally:
            # A traceback would keep the loans open.
            kept.clear()


def shape_and_type(shape, dtype):
    dtype = np.dtype(dtype)
    return (c_int64 * len(shape))(*shape), len(shape), DTYPE_CODES[dtype.kind], 8 * dtype.itemsize, 1


def allocate(shape, dtype=np.float32):
    return Array(made_by(raw.DGLArrayAlloc, *shape_and_type(shape, dtype), 1, 0))


def share(name, shape, dtype=np.int64, *, create):
    return Array(made_by(raw.DGLArrayAllocSharedMem, name.encode(), *shape_and_type(shape, dtype), create))


def adopt(loan):
    return Array(made_by(raw.DGLArrayFromDLPack, loan.address))


def lend(values, **fields):
    """An array over a NumPy array or a list of ids. See `Export` for the fields."""
    return adopt(Export(np.array(values, np.int64) if isinstance(values, list) else values, **fields))


def encode(value, kept):
    """The value's code and bits. What they point to is added to `kept`."""
    if isinstance(value, list | np.ndarray):
        value = lend(value)
    kept.append(value)
    match value:
        case Coded():
            return value
        case None:
            return Coded(NOTHING, 0)
        case Owned():
            return Coded(value.code, value.address or 0)
        case Handle():
            return Coded(POINTER_CODE, value)
        case int() | np.integer():
            return Coded(INT, int(value))
        case float():
            return Coded(DOUBLE, *struct.unpack("q", struct.pack("d", value)))
        case str():
            kept.append(ctypes.create_string_buffer(value.encode(errors="surrogateescape")))
            return Coded(TEXT, ctypes.addressof(kept[-1]))
        case bytes():
            kept.append(ctypes.create_string_buffer(value))
            kept.append(Bytes(ctypes.addressof(kept[-1]), len(value)))
            return Coded(BYTES, ctypes.addressof(kept[-1]))
        case ctypes.Array():
            return Coded(POINTER_CODE, ctypes.addressof(value))
    raise TypeError(value)


def read_bytes(address):
    found = Bytes.from_address(address)
    return ctypes.string_at(found.data, found.size)


DECODERS = {
    INT: int,
    DOUBLE: lambda bits: struct.unpack("d", struct.pack("q", bits))[0],
    POINTER_CODE: Handle,
    NOTHING: lambda _: None,
    CONTEXT: lambda bits: Coded(CONTEXT, bits),
    FUNCTION: Function,
    TEXT: lambda bits: ctypes.string_at(bits).decode(),
    BYTES: read_bytes,
    ARRAY: Array,
}


def decode(code, bits):
    return DECODERS[code](bits)


def registered_names():
    count, names = c_int(), POINTER(c_char_p)()
    check(raw.DGLFuncListGlobalNames(count, names))
    return [name.decode() for name in names[: count.value]]


def fetch(name):
    address = made_by(raw.DGLFuncGetGlobal, name.encode())
    return address and Function(address)


FULL_NAMES = {re.sub(r"^(.*\.)?(_CAPI_(DGL)?|_)?", "", name): name for name in SIGNATURES}
FUNCTIONS = {short: fetch(name) for short, name in FULL_NAMES.items()}


def call(name, *arguments):
    result = FUNCTIONS[name](*arguments)
    USED.add(FULL_NAMES[name])
    return result


def items(vector):
    """A vector does not tell its length, so this reads up to the first error."""
    for position in range(10):
        try:
            yield vector(position)
        except Failure:
            return


def plain(result):
    if isinstance(result, Function):
        return tuple(map(plain, items(result)))
    if isinstance(result, Array):
        ids = result.tensor.view()
        assert ids.dtype == np.int64
        return ids.tolist()
    return result


def plainly(name):
    return lambda *arguments: plain(call(name, *arguments))


api = SimpleNamespace(**{name: plainly(name) for name in FULL_NAMES})


def pointers(handles):
    return (c_void_p * len(handles))(*handles)

"""DLPack's two structs, and NumPy arrays dressed in them."""

import ctypes
import threading
from ctypes import CFUNCTYPE, POINTER, c_int32, c_int64, c_uint8, c_uint16, c_uint64, c_void_p

import numpy as np

DTYPE_CODES = {"i": 0, "u": 1, "f": 2}
CPU, CUDA = 1, 2

Deleter = CFUNCTYPE(None, c_void_p)


class Tensor(ctypes.Structure):
    _fields_ = [
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    ]

    def view(self):
        """The elements of a dense tensor, in place."""
        dtype, shape = np.dtype(f"{'iuf'[self.code]}{self.bits // 8}"), self.shape[: self.ndim]
        size = dtype.itemsize
        for extent in shape:
            size *= extent
        memory = (ctypes.c_char * size).from_address(self.data + self.byte_offset)
        return np.ndarray(shape, dtype, memory)


class ManagedTensor(ctypes.Structure):
    _fields_ = [("tensor", Tensor), ("context", c_void_p), ("deleter", Deleter)]


OPEN_LOANS = {}


@Deleter
def end_loan(address):
    loan = OPEN_LOANS[address]
    loan.deleting_threads.append(threading.get_ident())
    if not loan.is_watched:
        del OPEN_LOANS[address]


class Export:
    """A managed tensor over a NumPy array, alive until its deleter runs. `fields` replace those of the tensor.

    A loan that `is_watched` stays alive for good, so that a second run of the deleter is counted too.
    """

    def __init__(self, values, *, is_watched=False, byte_offset=0, **fields):
        self.values, self.is_watched, self.deleting_threads = values, is_watched, []
        described = {
            "data": values.__array_interface__["data"][0] - byte_offset,
            "device_type": CPU,
            "ndim": values.ndim,
            "code": DTYPE_CODES[values.dtype.kind],
            "bits": 8 * values.itemsize,
            "lanes": 1,
            "shape": values.shape,
            "strides": [stride // values.itemsize for stride in values.strides],
            "byte_offset": byte_offset,
        } | fields
        for name in ("shape", "strides"):
            if described[name] is not None:
                described[name] = (c_int64 * len(described[name]))(*described[name])
        self.managed = ManagedTensor(Tensor(**described), None, end_loan)
        self.address = ctypes.addressof(self.managed)
        OPEN_LOANS[self.address] = self

    @property
    def deletions(self):
        return len(self.deleting_threads)

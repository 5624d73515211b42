"""DGL's file of named tensors."""

from collections.abc import Mapping

from torch import Tensor

from ._files import FileName, Writer, reading, replacing

__all__ = ["load_tensors", "save_tensors"]

_TENSORS = 0xDD5A9FBE3FA2443F


def save_tensors(filename: FileName, tensor_dict: Mapping[str, Tensor]) -> bool:
    with replacing(filename) as file:
        writer = Writer(file)
        writer.numbers(_TENSORS, len(tensor_dict))
        writer.tensors(tensor_dict)
    return True


def load_tensors(filename: FileName, return_dgl_ndarray: bool = False) -> dict[str, Tensor]:
    with reading(filename) as reader:
        reader.expect(_TENSORS, "a file of tensors")
        reader.number()
        return reader.tensors()

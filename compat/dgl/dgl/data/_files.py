"""Writing a file whole or not at all, and the numbers, texts and arrays of DGL's binary files."""

import contextlib
import math
import os
import secrets
import struct
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias, TypeVar

import torch
from torch import Tensor

from ..base import DGLError

FileName: TypeAlias = str | os.PathLike[str]
T = TypeVar("T")

_ARRAY = 0xDD5E40F096B4A13F
# By DLPack's code and number of bits.
_DTYPES = {
    (0, 8): torch.int8, (0, 16): torch.int16, (0, 32): torch.int32, (0, 64): torch.int64, (1, 8): torch.uint8,
    (2, 16): torch.float16, (2, 32): torch.float32, (2, 64): torch.float64, (4, 16): torch.bfloat16,
}  # fmt: skip
# The format has no type for truths.
_CODES = {dtype: code for code, dtype in _DTYPES.items()} | {torch.bool: (1, 8)}
_MOST_AXES = 64


@contextlib.contextmanager
def replacing(filename: FileName) -> Iterator[BinaryIO]:
    """A file that takes the name only once it is whole. Its folder is made if need be, and a link is followed."""
    path = Path(filename).resolve()
    if path.is_dir():
        raise DGLError(f"{filename} is a folder; expected the name of a file")
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{secrets.token_hex(8)}")
    try:
        with partial.open("xb") as file:
            if path.exists():
                partial.chmod(path.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


class Writer:
    def __init__(self, file: BinaryIO) -> None:
        self.file = file

    def numbers(self, *values: int) -> None:
        self.file.write(struct.pack(f"<{len(values)}Q", *values))

    def each(self, items: Sequence[T], write: Callable[[T], object]) -> None:
        self.numbers(len(items))
        for item in items:
            write(item)

    def text(self, text: str) -> None:
        self.numbers(len(encoded := text.encode()))
        self.file.write(encoded)

    def array(self, tensor: Tensor) -> None:
        data = tensor.detach().cpu().contiguous().view(-1).view(torch.uint8).numpy() if tensor.numel() else b""
        self.file.write(struct.pack("<QQiiiBBH", _ARRAY, 0, 1, 0, tensor.dim(), *_CODES[tensor.dtype], 1))
        self.numbers(*tensor.shape, len(data))
        self.file.write(data)  # type: ignore[arg-type]

    def tensors(self, named: Mapping[str, Any]) -> None:
        self.numbers(len(named))
        for name, tensor in named.items():
            if not isinstance(name, str) or not isinstance(tensor, Tensor) or tensor.dtype not in _CODES:
                kind = tensor.dtype if isinstance(tensor, Tensor) else type(tensor).__name__
                raise DGLError(f"{name!r} is of {kind}; expected a text as its name, and a tensor of real numbers")
            self.text(name)
            self.array(tensor)


class Reader:
    """It reads nothing past `end`, and so takes no more memory than the file backs."""

    def __init__(self, file: BinaryIO) -> None:
        self.file, self.end = file, os.fstat(file.fileno()).st_size

    def _check_left(self, count: int) -> None:
        if count > self.end - self.file.tell():
            raise DGLError(f"it is cut short or damaged: at byte {self.file.tell()}, {count} more are needed")

    def seek(self, position: int) -> None:
        if not 0 <= position <= self.end:
            raise DGLError(f"it is cut short or damaged: it has no byte {position}")
        self.file.seek(position)

    def unpack(self, layout: str) -> tuple[Any, ...]:
        self._check_left(size := struct.calcsize(layout))
        return struct.unpack(layout, self.file.read(size))

    def number(self) -> int:
        return int(self.unpack("<Q")[0])

    def expect(self, mark: int, what: str) -> None:
        if self.number() != mark:
            raise DGLError(f"it is damaged, or of another kind: byte {self.file.tell() - 8} does not start {what}")

    def each(self, read: Callable[[], T]) -> list[T]:
        self._check_left(8 * (count := self.number()))
        return [read() for _ in range(count)]

    def text(self) -> str:
        self._check_left(length := self.number())
        return self.file.read(length).decode()

    def array(self) -> Tensor:
        self.expect(_ARRAY, "an array")
        *_, rank, code, bits, lanes = self.unpack("<QiiiBBH")
        if not 0 <= rank <= _MOST_AXES or (code, bits) not in _DTYPES or lanes != 1:
            raise DGLError(f"an array has {rank} axes and the type {(code, bits, lanes)}, which cannot be")
        *shape, size = self.unpack(f"<{rank + 1}Q")
        if size != math.prod(shape) * bits // 8 or math.prod(max(each, 1) for each in shape) >= 2**60:
            raise DGLError(f"an array of the shape {shape} has {size} bytes")
        self._check_left(size)
        tensor = torch.empty(shape, dtype=_DTYPES[code, bits], device="cpu")
        if size:
            self.file.readinto(tensor.view(-1).view(torch.uint8).numpy())  # type: ignore[attr-defined]
        return tensor

    def tensors(self) -> dict[str, Tensor]:
        return dict(self.each(lambda: (self.text(), self.array())))


@contextlib.contextmanager
def reading(filename: FileName) -> Iterator[Reader]:
    """Its errors name the file."""
    if not os.path.isfile(filename):
        raise DGLError(f"there is no file {filename}")
    with open(filename, "rb") as file:
        try:
            yield Reader(file)
        except (DGLError, MemoryError, UnicodeDecodeError) as error:
            raise DGLError(f"{filename}: {error}") from None

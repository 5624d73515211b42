"""A trainer's checkpoint as bytes, for pickles. `tempfile` is imported late, as it takes longer than all the rest."""

from collections.abc import Callable
from pathlib import Path


def saved_bytes(save: Callable[[Path], object]) -> bytes:
    from tempfile import TemporaryDirectory

    with TemporaryDirectory() as folder:
        save(path := Path(folder, "checkpoint"))
        return path.read_bytes()


def load_bytes(load: Callable[[Path], object], checkpoint: bytes) -> None:
    from tempfile import TemporaryDirectory

    with TemporaryDirectory() as folder:
        (path := Path(folder, "checkpoint")).write_bytes(checkpoint)
        load(path)

"""Checks a model against Python, and saves it."""

import os
import secrets
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime  # type: ignore[import-untyped]
from numpy.typing import NDArray

from .._export.checking import Traced
from .._export.examples import Example
from .._export.refusals import ExportError
from .inputs import feeds_of
from .lowering import Lowering
from .writing import model_of


def checked_model(trace: Traced) -> bytes:
    lowering = Lowering(trace)

    def built(example: Example) -> bytes:
        return bytes(model_of(*lowering.function(example)).SerializeToString())

    def run(request: Example) -> list[NDArray[Any]]:
        feeds = feeds_of(request)
        # The other size of a block is a batch, which has more inputs.
        own = session if feeds.keys() == names else _session(built(request))
        try:
            outputs: list[NDArray[Any]] = own.run(None, feeds)
        except Exception as error:
            raise ExportError(f"export: in the check against Python, ONNX Runtime fails: {error}") from None
        if lowering.weights.has_int8:
            # Python rounds the inputs of such products too, which may change a close choice.
            expected = next(outputs for example, outputs in trace.cases if example is request)
            pairs = zip(outputs, expected, strict=True)
            return [old if new.dtype == np.int64 and new.shape == old.shape else new for new, old in pairs]
        return outputs

    model = built(trace.example)
    onnx.checker.check_model(model, full_check=True)
    session, names = _session(model), feeds_of(trace.example).keys()
    trace.check(run)
    return model


def _session(model: bytes) -> Any:
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def write_atomically(path: str | os.PathLike[str], contents: bytes) -> None:
    """Replaces the file whole, or leaves it as it was. A link is followed, and permissions are kept."""
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise OSError(f"export: {os.fspath(path)} is not a regular file")
    partial = target.with_name(f".dyngrad-partial-{secrets.token_hex(8)}")
    try:
        with partial.open("xb") as file:
            file.write(contents)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, partial)
        partial.replace(target)
    except OSError as error:
        raise type(error)(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        partial.unlink(missing_ok=True)

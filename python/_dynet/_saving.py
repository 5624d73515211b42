"""Saves objects as `BASENAME.data`, with their parameters, and `BASENAME.meta`, with pickles of how to make them."""

import os
import pickle
from collections.abc import Iterable, Iterator
from typing import Any

from ._collection import ParameterCollection, Path
from ._native import LookupParameters, Parameters, _replace_together

__all__ = ["load", "load_generator", "save"]


def save(basename: Path, objects: Iterable[Any]) -> None:
    """Takes parameters, and objects that have `spec`, `from_spec` and `param_collection`."""
    import tempfile  # Importing it takes longer than all the rest.

    basename = os.fspath(basename)
    with tempfile.TemporaryDirectory(dir=os.path.dirname(basename) or ".") as folder:
        data, meta = os.path.join(folder, "data"), os.path.join(folder, "meta")
        open(data, "x").close()
        with open(meta, "xb") as file:
            for own in objects:
                if isinstance(own, Parameters | LookupParameters):
                    pickle.dump((type(own).__name__, own.name()), file)
                    own.save(data, append=True)
                else:
                    pickle.dump((type(own), own.spec, own.param_collection().name()), file)
                    own.param_collection().save(data, append=True)
        _replace_together([(data, basename + ".data"), (meta, basename + ".meta")])


def load_generator(basename: Path, params: ParameterCollection) -> Iterator[Any]:
    """Makes each saved object again in `params`. Like any pickle, the files must come from someone you trust."""
    basename = os.fspath(basename)
    data = basename + ".data"
    with open(basename + ".meta", "rb") as file:
        while file.peek(1):
            match pickle.load(file):
                case ("Parameters", name):
                    yield params.load_param(data, name)
                case ("LookupParameters", name):
                    yield params.load_lookup_param(data, name)
                case (kind, spec, name):
                    made = kind.from_spec(spec, params)
                    made.param_collection().populate(data, name)
                    yield made
                case other:
                    raise ValueError(f"{basename}.meta: {other!r} describes no saved object")


def load(basename: Path, params: ParameterCollection) -> list[Any]:
    return list(load_generator(basename, params))

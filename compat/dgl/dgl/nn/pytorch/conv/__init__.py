"""Graph convolutions. Features may be a pair, for the sources and the destinations, where sizes may."""

import sys as _sys

from .attention import *
from .geometric import *
from .relational import *
from .spatial import *
from .spectral import *

_PARTS = [
    _sys.modules[f"{__name__}.{name}"] for name in ("attention", "geometric", "relational", "spatial", "spectral")
]

# DGL has a module for each layer, which programs import and pickles name.
for _part in _PARTS:
    for _name in (name.lower() for name in _part.__all__ if name.endswith("Conv")):
        globals()[_name] = _sys.modules[f"{__name__}.{_name}"] = _part

"""Each call of the library as a formula of symbolic arrays. The Rust library says what they mean."""

from . import (  # noqa: F401
    arrays,
    attention,
    elements,
    geometry,
    graph_attention,
    graph_layers,
    layers,
    losses,
    messages,
    products,
    recurrent,
    sizes,
    statistics,
    transforms,
    trees,
)
from .table import LOWERINGS, REFUSED, lowered

__all__ = ["LOWERINGS", "REFUSED", "lowered"]

"""`TopKPooling`."""

from .._native import layers
from .._native.core import Expr, Parameter
from .._native.topology import Derived, Topology
from .._types import Operand
from ._layer import Layer


class TopKPooling(Layer[layers.TopKPooling]):
    """Top-k pooling (Gao and Ji, 2019; Cangea et al., 2018), which makes a graph smaller.

    Each node has the score `sᵢ = xᵢ · p / ‖p‖`. Of a graph's `n` nodes, the `⌈ratio · n⌉` with the highest scores stay,
    with the edges among them and the features `xᵢ tanh(sᵢ)`. `p` is the parameter `projection`.

    The new graph depends on the scores, so those are read. Calls for many graphs batch in a `map`, or as one call on a
    `Topology.batch`.
    """

    _kind = "top_k_pooling"
    _native_type = layers.TopKPooling
    projection: Parameter
    inputs: int
    ratio: float

    def __init__(self, inputs: int, ratio: float = 0.5) -> None:
        self._create(inputs=inputs, ratio=ratio)

    def __call__(self, topology: Topology, x: Operand) -> tuple[Derived, Expr]:
        """Maps a graph and `[nodes, inputs]` to the subgraph and its features.

        Its nodes come graph by graph, highest score first, and of equal scores the lowest id first. Its `parent_nodes`
        and `parent_edges` say which rows to take from other features.
        """
        return self._native.apply(topology, x)

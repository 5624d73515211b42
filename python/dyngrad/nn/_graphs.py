"""Layers over a topology. In the formulas, sums run over the edges from `j` to `i`. None adds self-loops."""

from .._native import layers
from .._native.core import Expr, Parameter, SparseMatrix
from .._native.layers import Relations
from .._native.topology import Derived, Topology
from .._types import Operand
from ._layer import Layer


class _GraphLayer(Layer[layers.GraphLayer]):
    _native_type = layers.GraphLayer


class Gcn(_GraphLayer):
    """Graph convolution: `yᵢ = Σⱼ xⱼ W / √(dⱼ dᵢ) + b`, where `dⱼ` counts the edges out of `j` and `dᵢ` those into `i`.

    For Kipf and Welling's model, use it on `topology.with_self_loops()`.
    """

    _kind = "gcn"
    weight: Parameter
    bias: Parameter

    def __init__(self, inputs: int, outputs: int) -> None:
        self._create(inputs=inputs, outputs=outputs)

    def __call__(self, topology: Topology, x: Operand | SparseMatrix, *, weights: Operand | None = None) -> Expr:
        """Maps `[sources, inputs]` to `[targets, outputs]`.

        With `weights` of `[edges]`, each edge counts so many times, in the degrees too. A degree below zero gives NaN.
        """
        if weights is None:
            return self._native.on_nodes(topology, x)
        return self._native.on_weighted(topology, x, weights)

    def sampled(self, whole: Topology, block: Derived, x: Operand | SparseMatrix) -> Expr:
        """A call on a `block` that was sampled from `whole`, with the degrees there. It is an unbiased estimate."""
        return self._native.on_sample(whole, block, x)


class GraphSage(_GraphLayer):
    """GraphSAGE with the mean: `yᵢ = xᵢ U + meanⱼ(xⱼ) W + b`."""

    _kind = "graph_sage"

    def __init__(self, inputs: int, outputs: int) -> None:
        self._create(inputs=inputs, outputs=outputs)

    def __call__(self, topology: Topology, x: Operand | SparseMatrix) -> Expr:
        """Maps `[sources, inputs]` to `[targets, outputs]`."""
        return self._native.on_nodes(topology, x)


class Gat(_GraphLayer):
    """Graph attention. `outputs` is the width of one head, and `dropout` drops the weights `α` and the `z` they weigh.

    ```text
    zⱼ  = xⱼ W
    αᵢⱼ = softmaxⱼ(leaky_relu(source · zⱼ + target · zᵢ, slope))
    yᵢ  = Σⱼ αᵢⱼ zⱼ + b
    ```
    """

    _kind = "gat"
    weight: Parameter
    source: Parameter
    target: Parameter
    bias: Parameter
    dropout: float
    slope: float

    def __init__(self, inputs: int, outputs: int, heads: int = 1, *, dropout: float = 0.0, slope: float = 0.2) -> None:
        self._create(inputs=inputs, outputs=outputs, heads=heads, dropout=dropout, slope=slope)

    def __call__(self, topology: Topology, x: Operand | SparseMatrix) -> Expr:
        """Maps `[sources, inputs]` to `[targets, heads · outputs]`."""
        return self._native.on_nodes(topology, x)


class Gin(_GraphLayer):
    """The graph isomorphism network: `yᵢ = MLP((1 + epsilon) xᵢ + Σⱼ xⱼ)`.

    The MLP is `Linear`, `BatchNorm`, ReLU and `Linear` again, so train it on a `Topology.batch`.
    """

    _kind = "gin"
    epsilon: float

    def __init__(self, inputs: int, outputs: int, *, epsilon: float = 0.0) -> None:
        self._create(inputs=inputs, outputs=outputs, epsilon=epsilon)

    def __call__(self, topology: Topology, x: Operand) -> Expr:
        """Maps `[sources, inputs]` to `[targets, outputs]`."""
        return self._native.on_nodes(topology, x)


class Gine(_GraphLayer):
    """`Gin` with edge features: `yᵢ = MLP((1 + epsilon) xᵢ + Σⱼ relu(xⱼ + eⱼᵢ W + b))`."""

    _kind = "gine"
    epsilon: float

    def __init__(self, inputs: int, edge_inputs: int, outputs: int, *, epsilon: float = 0.0) -> None:
        self._create(inputs=inputs, edge_inputs=edge_inputs, outputs=outputs, epsilon=epsilon)

    def __call__(self, topology: Topology, x: Operand, edges: Operand) -> Expr:
        """Maps `[sources, inputs]` and `[edges, edge_inputs]` to `[targets, outputs]`."""
        return self._native.on_edges(topology, x, edges)


class DirectedMpnn(_GraphLayer):
    """The directed message passing network for molecules. No state flows straight back along its edge's reverse.

    ```text
    h⁰ⱼᵢ = relu([xⱼ, eⱼᵢ] U)
    hⱼᵢ ← dropout(relu(h⁰ⱼᵢ + (Σₖ hₖⱼ - hᵢⱼ) W))     for each of the steps
    yᵢ   = relu([xᵢ, Σⱼ hⱼᵢ] V + b)
    ```
    """

    _kind = "directed_mpnn"
    steps: int
    dropout: float

    def __init__(self, inputs: int, edge_inputs: int, outputs: int, *, steps: int, dropout: float = 0.0) -> None:
        self._create(inputs=inputs, edge_inputs=edge_inputs, outputs=outputs, steps=steps, dropout=dropout)

    def __call__(self, topology: Topology, x: Operand, edges: Operand) -> Expr:
        """Maps `[nodes, inputs]` and `[edges, edge_inputs]` to `[nodes, outputs]`."""
        return self._native.on_edges(topology, x, edges)


class RelationalGcn(_GraphLayer):
    """`yᵢ = xᵢ U + Σᵣ meanⱼ(xⱼ) Wᵣ + b`, over each type of edge `r`. With `bases`, each `Wᵣ` mixes so many matrices."""

    _kind = "relational_gcn"

    def __init__(self, inputs: int, outputs: int, relations: int, *, bases: int | None = None) -> None:
        self._create(inputs=inputs, outputs=outputs, relations=relations, bases=bases)

    def __call__(self, relations: Relations, x: Operand) -> Expr:
        """Maps `[sources, inputs]` to `[targets, outputs]`."""
        return self._native.on_relations(relations, x)


class GatedGraph(_GraphLayer):
    """The gated graph network: each of the `steps` is `hᵢ ← GRU(Σᵣ Σⱼ hⱼ Wᵣ, hᵢ)`, over each type of edge `r`."""

    _kind = "gated_graph"
    steps: int

    def __init__(self, width: int, relations: int, *, steps: int) -> None:
        self._create(width=width, relations=relations, steps=steps)

    def __call__(self, relations: Relations, x: Operand) -> Expr:
        """Maps the first states, of `[nodes, width]`, to the last."""
        return self._native.on_relations(relations, x)

"""Written by tools/generate.py from the layers in Rust. Do not edit."""

from collections.abc import Iterable

import numpy as np

from .._native import layers
from .._native.core import Expr, Parameter
from .._native.layers import Relations
from .._native.topology import Derived, Topology
from .._types import Features, Ids, Indices, Operand
from ._layer import Layer
from ._recurrent import Rnn

__all__ = [
    "MultiHeadAttention",
    "BatchNorm",
    "Crf",
    "Gat",
    "GatV2",
    "GatedGraph",
    "Gcn",
    "Gin",
    "Gine",
    "DirectedMpnn",
    "Painn",
    "RelationalGcn",
    "GraphSage",
    "SchNetInteraction",
    "LayerNorm",
    "FactoredSoftmax",
    "SimpleRnn",
    "Gru",
    "Lstm",
    "CoupledLstm",
    "FastLstm",
]


class MultiHeadAttention(Layer[layers.MultiHeadAttention]):
    """Multi-head attention (Vaswani et al., 2017), with `attention` between four `Linear` layers.

    ```text
    y = attention(x Wq + bq, m Wk + bk, m Wv + bv) Wo + bo
    ```

    Write it for one sentence. Sentences of different lengths batch together, without padding or masks.

    `causal`: Lets no position see a later one.
    """

    _kind = "attention"
    _native_type = layers.MultiHeadAttention
    width: int
    heads: int
    causal: bool

    def __init__(self, width: int, heads: int, *, causal: bool = False) -> None:
        self._create(width=width, heads=heads, causal=causal)

    def __call__(self, x: Operand, memory: Operand | None = None) -> Expr:
        """Lets each row of `x` attend to the rows of `memory`. For self-attention, `memory` is `x`."""
        return self._native.apply(x, x if memory is None else memory)

    def project(self, memory: Operand) -> tuple[Expr, Expr]:
        """The keys and values of `memory`, for any number of calls of `attend`."""
        return self._native.project(memory)

    def attend(self, x: Operand, keys: Operand, values: Operand) -> Expr:
        """Lets each row of `x` attend to a memory that has been projected."""
        return self._native.attend(x, keys, values)


class BatchNorm(Layer[layers.BatchNorm]):
    """`y = g (x - mean) / √(variance + ε) + b`, column by column (Ioffe and Szegedy, 2015).

    In a training graph, the mean and variance are those of the input's rows. So join a minibatch into one expression
    first, or call the layer inside `map`, where they are those of all the examples' rows. A single row is an error. Each
    such call, or its `map`, computes the graph, and moves the layer's running averages unless the statistics are not
    finite. The averages are saved with the weights, and are used instead in an
    inference graph and by a frozen layer.

    `epsilon`: Sets `ε`, which is otherwise 10⁻⁵.

    `momentum`: Sets the share of each new input in the running averages, which is otherwise 0.1.
    """

    _kind = "batch_norm"
    _native_type = layers.BatchNorm
    gain: Parameter
    running_variance: Parameter
    bias: Parameter
    running_mean: Parameter
    width: int
    epsilon: float
    momentum: float

    def __init__(self, width: int, *, epsilon: float = 1e-5, momentum: float = 0.1) -> None:
        self._create(width=width, epsilon=epsilon, momentum=momentum)

    def __call__(self, x: Operand) -> Expr:
        """Normalises each column of `[..., width]`."""
        return self._native.apply(x)


class Crf(Layer[layers.Crf]):
    """A linear-chain conditional random field (Lafferty et al., 2001), over `scores` of `[length, tags]`.

    ```text
    score(y) = start[y₀] + Σ scores[t, yₜ] + Σ transitions[yₜ₋₁, yₜ] + end[y_last]
    p(y)     = exp(score(y)) / Σ exp(score(z)), over all sequences z
    ```

    A transition of `-inf` is forbidden. Under an L2 penalty, use a large finite number instead.
    """

    _kind = "crf"
    _native_type = layers.Crf
    transitions: Parameter
    start: Parameter
    end: Parameter
    tags: int

    def __init__(self, tags: int) -> None:
        self._create(tags=tags)

    def loss(self, scores: Operand, tags: Indices) -> Expr:
        """`-ln p(tags)`, as a scalar. It is never negative, and is zero for an empty sequence."""
        return self._native.loss(scores, tags)

    def decode(self, scores: Operand) -> list[int]:
        """The tags with the highest score, by Viterbi's algorithm.

        It reads the scores, so record those of a whole batch before decoding any. NaN or `+inf` among them or
        the weights is an error, and so are scores under which every sequence is forbidden.
        """
        return self._native.decode(scores)


class Gat(Layer[layers.Gat]):
    """Graph attention (Veličković et al., 2018). For each head, over the edges from `j` to `i`:

    ```text
    zⱼ = xⱼ W
    αᵢⱼ = softmaxⱼ(leaky_relu(s · zⱼ + t · zᵢ))
    yᵢ = Σⱼ αᵢⱼ zⱼ + b
    ```

    The heads' results, each of `outputs`, lie side by side. `s` and `t` are the parameters `source` and `target`.
    The layer adds no self-loops, and a node that no edge enters gets `b`.

    `dropout`: In training, drops this share of the weights `α`, and of the `z` that they weigh.

    `slope`: Sets the slope of `leaky_relu` below zero, which is otherwise 0.2.
    """

    _kind = "gat"
    _native_type = layers.Gat
    weight: Parameter
    source: Parameter
    target: Parameter
    bias: Parameter
    inputs: int
    outputs: int
    heads: int
    dropout: float
    slope: float

    def __init__(
        self,
        inputs: int,
        outputs: int,
        heads: int = 1,
        *,
        dropout: float = 0.0,
        slope: float = 0.2,
    ) -> None:
        self._create(inputs=inputs, outputs=outputs, heads=heads, dropout=dropout, slope=slope)

    def __call__(self, topology: Topology, x: Features) -> Expr:
        """Maps `[sources, inputs]` to `[targets, heads · outputs]`."""
        return self._native.apply(topology, x)


class GatV2(Layer[layers.GatV2]):
    """Dynamic graph attention, or GATv2 (Brody, Alon and Yahav, 2022). Unlike in a `Gat`, each node can
    rank its neighbours in its own way. For each head, over the edges from `j` to `i`:

    ```text
    zⱼ = xⱼ Ws + bs
    αᵢⱼ = softmaxⱼ(a · leaky_relu(zⱼ + xᵢ Wt + bt))
    yᵢ = Σⱼ αᵢⱼ zⱼ + b
    ```

    The heads' results, each of `outputs`, lie side by side. The layer adds no self-loops, and a node that no edge
    enters gets `b`. It stores a row of `heads · outputs` for each edge, which a `Gat` does not.

    `dropout`: In training, drops this share of the weights `α`.

    `slope`: Sets the slope of `leaky_relu` below zero, which is otherwise 0.2.
    """

    _kind = "gat_v2"
    _native_type = layers.GatV2
    attention: Parameter
    bias: Parameter
    inputs: int
    outputs: int
    heads: int
    dropout: float
    slope: float

    def __init__(
        self,
        inputs: int,
        outputs: int,
        heads: int = 1,
        *,
        dropout: float = 0.0,
        slope: float = 0.2,
    ) -> None:
        self._create(inputs=inputs, outputs=outputs, heads=heads, dropout=dropout, slope=slope)

    def __call__(self, topology: Topology, x: Features) -> Expr:
        """Maps `[sources, inputs]` to `[targets, heads · outputs]`."""
        return self._native.apply(topology, x)


class GatedGraph(Layer[layers.GatedGraph]):
    """The gated graph network (Li et al., 2016). Each step is `hᵢ ← GRU(Σᵣ Σⱼ hⱼ Wᵣ, hᵢ)`, over the edges of type `r`
    from `j` to `i`. For messages both ways, give the reversed edges types of their own.
    """

    _kind = "gated_graph"
    _native_type = layers.GatedGraph
    weights: Parameter
    width: int
    relations: int
    steps: int

    def __init__(self, width: int, relations: int, *, steps: int) -> None:
        self._create(width=width, relations=relations, steps=steps)

    def __call__(self, relations: Relations, x: Operand) -> Expr:
        """Maps the first states, of `[nodes, width]`, to the last."""
        return self._native.apply(relations, x)


class Gcn(Layer[layers.Gcn]):
    """Graph convolution (Kipf and Welling, 2017): `yᵢ = Σⱼ xⱼ W / √(dⱼ dᵢ) + b`, over the edges from `j` to `i`.

    `dⱼ` counts the edges out of `j`, and `dᵢ` those into `i`. A node that no edge enters gets `b`. The layer
    adds no self-loops: for the paper's model, give the graph one at every node.
    """

    _kind = "gcn"
    _native_type = layers.Gcn
    weight: Parameter
    bias: Parameter
    inputs: int
    outputs: int

    def __init__(self, inputs: int, outputs: int) -> None:
        self._create(inputs=inputs, outputs=outputs)

    def __call__(self, topology: Topology, x: Features, *, weights: Operand | None = None) -> Expr:
        """Maps `[sources, inputs]` to `[targets, outputs]`.

        With `weights` of `[edges]`: `yᵢ = Σⱼ wⱼᵢ xⱼ W / √(dⱼ dᵢ) + b`.

        The degrees are then sums of weights, so an edge of weight 2 is like two edges, and one of weight 0 like
        none. The weights get gradients too. A degree below zero gives NaN.
        """
        if weights is None:
            return self._native.apply(topology, x)
        return self._native.apply_weighted(topology, x, weights)

    def sampled(self, whole: Topology, block: Derived, x: Features) -> Expr:
        """The layer on a `block` that was sampled from `whole`, with the degrees that the nodes have
        there. The result is then an unbiased estimate of that for the whole graph.
        """
        return self._native.apply_sampled(whole, block, x)


class Gin(Layer[layers.Gin]):
    """The graph isomorphism network (Xu et al., 2019): `yᵢ = MLP((1 + ε) xᵢ + Σⱼ xⱼ)`, over the edges from `j` to `i`.

    The MLP is `Linear`, `BatchNorm`, ReLU and `Linear` again, so train it on a `Topology.batch`. For the paper's
    model, follow the layer with another batch norm and ReLU.

    `epsilon`: Sets `ε`, which is otherwise 0.
    """

    _kind = "gin"
    _native_type = layers.Gin
    inputs: int
    outputs: int
    epsilon: float

    def __init__(self, inputs: int, outputs: int, *, epsilon: float = 0.0) -> None:
        self._create(inputs=inputs, outputs=outputs, epsilon=epsilon)

    def __call__(self, topology: Topology, x: Operand) -> Expr:
        """Maps `[sources, inputs]` to `[targets, outputs]`."""
        return self._native.apply(topology, x)


class Gine(Layer[layers.Gine]):
    """`Gin` with edge features (Hu et al., 2020): `yᵢ = MLP((1 + ε) xᵢ + Σⱼ relu(xⱼ + eⱼᵢ W + b))`.

    `epsilon`: Sets `ε`, which is otherwise 0.
    """

    _kind = "gine"
    _native_type = layers.Gine
    inputs: int
    edge_inputs: int
    outputs: int
    epsilon: float

    def __init__(self, inputs: int, edge_inputs: int, outputs: int, *, epsilon: float = 0.0) -> None:
        self._create(inputs=inputs, edge_inputs=edge_inputs, outputs=outputs, epsilon=epsilon)

    def __call__(self, topology: Topology, x: Operand, edges: Operand) -> Expr:
        """Maps `[sources, inputs]` and `[edges, edge_inputs]` to `[targets, outputs]`."""
        return self._native.apply(topology, x, edges)


class DirectedMpnn(Layer[layers.DirectedMpnn]):
    """The directed message passing network for molecules (Yang et al., 2019). States live on edges, and none
    flows straight back along the reverse of its own edge. For an edge from `j` to `i`:

    ```text
    h⁰ⱼᵢ = relu([xⱼ, eⱼᵢ] U)
    hⱼᵢ ← relu(h⁰ⱼᵢ + (Σₖ hₖⱼ - hᵢⱼ) W)     for each step
    yᵢ = relu([xᵢ, Σⱼ hⱼᵢ] V + b)
    ```

    `dropout`: In training, drops this share of the states after each step.
    """

    _kind = "directed_mpnn"
    _native_type = layers.DirectedMpnn
    inputs: int
    edge_inputs: int
    outputs: int
    steps: int
    dropout: float

    def __init__(self, inputs: int, edge_inputs: int, outputs: int, *, steps: int, dropout: float = 0.0) -> None:
        self._create(inputs=inputs, edge_inputs=edge_inputs, outputs=outputs, steps=steps, dropout=dropout)

    def __call__(self, topology: Topology, x: Operand, edges: Operand) -> Expr:
        """Maps `[nodes, inputs]` and `[edges, edge_inputs]` to `[nodes, outputs]`."""
        return self._native.apply(topology, x, edges)


class Painn(Layer[layers.Painn]):
    """PaiNN's equivariant message and update (Schütt, Unke and Gastegger, 2021). A node has scalars `s`, and vectors `v`
    that turn with the molecule. For an edge from `j` to `i`, with a radial basis `eⱼᵢ`, an envelope `cⱼᵢ` and a
    direction `r̂ⱼᵢ`:

    ```text
    [a, b, d]ⱼᵢ = MLP(sⱼ) ∘ cⱼᵢ (eⱼᵢ W + w)
    sᵢ ← sᵢ + Σⱼ aⱼᵢ                 vᵢ ← vᵢ + Σⱼ (bⱼᵢ ∘ vⱼ + dⱼᵢ r̂ⱼᵢ)

    [f, g, h]ᵢ = MLP([sᵢ, ‖vᵢ V‖])
    sᵢ ← sᵢ + fᵢ + gᵢ ∘ ⟨vᵢ U, vᵢ V⟩    vᵢ ← vᵢ + hᵢ ∘ vᵢ U
    ```

    Each MLP is two `Linear` layers with SiLU between them.
    """

    _kind = "painn"
    _native_type = layers.Painn
    width: int
    basis_count: int

    def __init__(self, width: int, basis_count: int) -> None:
        self._create(width=width, basis_count=basis_count)

    def __call__(
        self,
        topology: Topology,
        scalars: Operand,
        vectors: Operand | None,
        basis: Operand,
        envelope: Operand,
        directions: Operand,
    ) -> tuple[Expr, Expr]:
        """Gives the new `scalars`, which are `[nodes, width]`, and `vectors`, which are `[nodes, 3, width]`. A first layer
        takes `None` for the vectors, which means zeros. The `basis` is `[edges, basis_count]`, the `envelope`
        `[edges]`, and the `directions` are unit vectors of `[edges, 3]`.
        """
        return self._native.apply(topology, scalars, vectors, basis, envelope, directions)


class RelationalGcn(Layer[layers.RelationalGcn]):
    """Relational graph convolution (Schlichtkrull et al., 2018): `yᵢ = xᵢ U + Σᵣ meanⱼ(xⱼ) Wᵣ + b`, over the edges
    of type `r` from `j` to `i`.

    `bases`: For many relations: each `Wᵣ` is a mixture of shared `bases`.
    """

    _kind = "relational_gcn"
    _native_type = layers.RelationalGcn
    weights: Parameter
    inputs: int
    outputs: int
    relations: int
    bases: int | None

    def __init__(self, inputs: int, outputs: int, relations: int, *, bases: int | None = None) -> None:
        self._create(inputs=inputs, outputs=outputs, relations=relations, bases=bases)

    def __call__(self, relations: Relations, x: Operand) -> Expr:
        """Maps `[sources, inputs]` to `[targets, outputs]`."""
        return self._native.apply(relations, x)


class GraphSage(Layer[layers.GraphSage]):
    """GraphSAGE with the mean aggregator (Hamilton, Ying and Leskovec, 2017): `yᵢ = xᵢ U + meanⱼ(xⱼ) W + b`, over
    the edges from `j` to `i`.

    `target_inputs`: For a bipartite graph whose targets have `target_inputs` features, and its sources `inputs`.
    """

    _kind = "graph_sage"
    _native_type = layers.GraphSage
    inputs: int
    outputs: int
    target_inputs: int | None

    def __init__(self, inputs: int, outputs: int, *, target_inputs: int | None = None) -> None:
        self._create(inputs=inputs, outputs=outputs, target_inputs=target_inputs)

    def __call__(self, topology: Topology, x: Features) -> Expr:
        """Maps `[sources, inputs]` to `[targets, outputs]`. A bipartite graph takes a pair: its sources' rows and its
        targets'.
        """
        return self._native.apply(topology, x)


class SchNetInteraction(Layer[layers.SchNetInteraction]):
    """SchNet's interaction block (Schütt et al., 2017), a convolution whose filters are functions of distance. For an
    edge from `j` to `i`, with a radial basis `eⱼᵢ` and an envelope `cⱼᵢ`:

    ```text
    Wⱼᵢ = cⱼᵢ MLP(eⱼᵢ)
    Δxᵢ = MLP(Σⱼ xⱼ U ∘ Wⱼᵢ)
    ```

    Each MLP is two `Linear` layers with the shifted softplus, `ln(eˣ / 2 + 1 / 2)`, between them.
    """

    _kind = "schnet_interaction"
    _native_type = layers.SchNetInteraction
    width: int
    basis_count: int

    def __init__(self, width: int, basis_count: int) -> None:
        self._create(width=width, basis_count=basis_count)

    def __call__(self, topology: Topology, x: Operand, basis: Operand, envelope: Operand) -> Expr:
        """Gives the change `Δx` that the caller adds to `x`, which is `[nodes, width]`. The `basis` is
        `[edges, basis_count]`, and the `envelope` `[edges]`.
        """
        return self._native.apply(topology, x, basis, envelope)


class LayerNorm(Layer[layers.LayerNorm]):
    """`y = g (x - mean) / √(variance + ε) + b`, over the last axis (Ba et al., 2016).

    `epsilon`: Sets `ε`, which is otherwise 10⁻⁵.
    """

    _kind = "layer_norm"
    _native_type = layers.LayerNorm
    gain: Parameter
    bias: Parameter
    width: int
    epsilon: float

    def __init__(self, width: int, *, epsilon: float = 1e-5) -> None:
        self._create(width=width, epsilon=epsilon)

    def __call__(self, x: Operand) -> Expr:
        """Normalises each row of `[..., width]`."""
        return self._native.apply(x)


class FactoredSoftmax(Layer[layers.FactoredSoftmax]):
    """A softmax over a large vocabulary in two stages: first a cluster, and then a word within it (Goodman, 2001).

    ```text
    p(word) = softmax(x W + b)[k] · softmax(x Wₖ + bₖ)[place of the word in its cluster k]
    ```

    A loss costs the clusters plus the words of one of them, not the whole vocabulary. `clusters` gives each
    word's cluster. They are numbered from 0, and none may be empty.

    `bias`: The layer can do without `b` and `bₖ`.
    """

    _kind = "factored_softmax"
    _native_type = layers.FactoredSoftmax
    inputs: int
    clusters: Ids
    has_bias: bool

    def __init__(self, inputs: int, clusters: Ids, *, bias: bool = True) -> None:
        self._create(inputs=inputs, clusters=np.array(clusters), has_bias=bias)

    def log_probabilities(self, x: Operand) -> Expr:
        """`ln p` for every word."""
        return self._native.log_probabilities(x)

    def loss(self, x: Operand, words: Indices) -> Expr:
        """`-ln p(word)`, with a word for each row of the input."""
        return self._native.loss(x, words)

    def sample(self, x: Operand) -> list[int]:
        """A word drawn from `p` for each row. It reads values, because the second draw depends on the first. Logits
        that give no distribution, as NaN does, are an error.
        """
        return self._native.sample(x)


class SimpleRnn(Rnn):
    """Elman's unit: `h' = tanh(x W + h U + b)`.

    `auxiliary`: Adds a weight `A` for a second input `a` of this width, which every layer reads:
    `h' = tanh(x W + h U + a A + b)`.
    """

    _unit = "simple_rnn"
    auxiliary: int | None

    def __init__(
        self,
        inputs: int,
        units: int | Iterable[int],
        *,
        auxiliary: int | None = None,
        dropout: float = 0.0,
        hidden_dropout: float = 0.0,
        weight_noise: float = 0.0,
    ) -> None:
        self.auxiliary = auxiliary
        super().__init__(inputs, units, dropout=dropout, hidden_dropout=hidden_dropout, weight_noise=weight_noise)


class Gru(Rnn):
    """The gated recurrent unit of Cho et al. (2014).

    ```text
    z  = σ(x Wz + h Uz + bz)
    r  = σ(x Wr + h Ur + br)
    h' = (1 - z) h + z tanh(x W + (r h) U + b)
    ```
    """

    _unit = "gru"


class Lstm(Rnn):
    """The usual LSTM. With weight noise it is also DyNet's compact LSTM.

    ```text
    [i, f, o, g] = x W + h U + b
    c' = σ(f + forget_bias) c + σ(i) tanh(g)
    h' = σ(o) tanh(c')
    ```

    `forget_bias`: Sets the constant that is added to the forget gate. It is not trained or saved.

    `layer_norm`: Normalises `x W`, `h U` and `c'`, as Ba et al. (2016) do.
    """

    _unit = "lstm"
    forget_bias: float
    layer_norm: bool

    def __init__(
        self,
        inputs: int,
        units: int | Iterable[int],
        *,
        forget_bias: float = 1.0,
        layer_norm: bool = False,
        dropout: float = 0.0,
        hidden_dropout: float = 0.0,
        weight_noise: float = 0.0,
    ) -> None:
        self.forget_bias = forget_bias
        self.layer_norm = layer_norm
        super().__init__(inputs, units, dropout=dropout, hidden_dropout=hidden_dropout, weight_noise=weight_noise)


class CoupledLstm(Rnn):
    """An LSTM whose forget gate is one minus its input gate, and whose gates also read the cell.

    ```text
    i  = σ(x Wi + h Ui + c Vi + bi)
    c' = (1 - i) c + i tanh(x W + h U + b)
    o  = σ(x Wo + h Uo + c' Vo + bo)
    h' = o tanh(c')
    ```

    `cell_dropout`: In training graphs, drops units of the `c` that gates read. Of our units, only a
    `CoupledLstm` has such gates.
    """

    _unit = "coupled_lstm"
    cell_dropout: float

    def __init__(
        self,
        inputs: int,
        units: int | Iterable[int],
        *,
        cell_dropout: float = 0.0,
        dropout: float = 0.0,
        hidden_dropout: float = 0.0,
        weight_noise: float = 0.0,
    ) -> None:
        self.cell_dropout = cell_dropout
        super().__init__(inputs, units, dropout=dropout, hidden_dropout=hidden_dropout, weight_noise=weight_noise)


class FastLstm(Rnn):
    """`CoupledLstm` without the terms `c Vi` and `c' Vo`.

    It still has `Vi` and `Vo`, as single rows that take no part, because DyNet's model files hold them.
    """

    _unit = "fast_lstm"

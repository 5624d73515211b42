"""Written by tools/generate.py from the layers in Rust. Do not edit."""

from collections.abc import Iterable, Sequence

import numpy as np

from .._native import layers
from .._native.core import Expr, Parameter
from .._native.layers import Relations
from .._native.topology import Derived, Topology
from .._types import Activation, Aggregator, Features, Ids, Indices, Norm, Operand, Reduce, Scaler
from ._layer import Layer, as_tuple
from ._recurrent import Rnn

__all__ = [
    "MultiHeadAttention",
    "BatchNorm",
    "Crf",
    "TransformerEncoderLayer",
    "AttentionPooling",
    "DotProduct",
    "DistMult",
    "EdgeConv",
    "Gat",
    "GatV2",
    "GatedGraph",
    "Gcn",
    "Gin",
    "Gine",
    "Gps",
    "DirectedMpnn",
    "Painn",
    "Pna",
    "RelationalGcn",
    "GraphSage",
    "SchNetInteraction",
    "GraphTransformer",
    "Mlp",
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

    def weights(self, x: Operand, memory: Operand | None = None) -> Expr:
        """The weights with which the rows of `x`, of `[m, width]`, attend to those of `memory`, of `[n, width]`. They are
        `[heads, m, n]`, which the layer itself never stores.
        """
        return self._native.weights(x, x if memory is None else memory)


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


class TransformerEncoderLayer(Layer[layers.TransformerEncoderLayer]):
    """A layer of a transformer's encoder (Vaswani et al., 2017), as in BERT and PyTorch's `TransformerEncoderLayer`.

    ```text
    h = norm(x + attention(x))
    y = norm(h + MLP(h))
    ```

    The MLP has one layer of `hidden` units. Write it for one sentence: those of different lengths batch together,
    without padding or masks.

    `norm_first`: Normalises before each part (Xiong et al., 2020): `h = x + attention(norm(x))` and `y = h + MLP(norm(h))`.

    `activation`: Sets the MLP's activation, which is otherwise ReLU.

    `epsilon`: Sets the norms' `ε`, which is otherwise 10⁻⁵.

    `causal`: Lets no position see a later one.

    `dropout`: In training, drops this share of the MLP's hidden units, and of each term that is added to `x` or `h`.

    `attention_dropout`: In training, drops this share of the attention's weights.
    """

    _kind = "transformer_encoder_layer"
    _native_type = layers.TransformerEncoderLayer
    width: int
    heads: int
    hidden: int
    norm_first: bool
    activation: Activation
    epsilon: float
    causal: bool
    dropout: float
    attention_dropout: float

    def __init__(
        self,
        width: int,
        heads: int,
        hidden: int,
        *,
        norm_first: bool = False,
        activation: Activation = "relu",
        epsilon: float = 1e-5,
        causal: bool = False,
        dropout: float = 0.0,
        attention_dropout: float = 0.0,
    ) -> None:
        self._create(
            width=width,
            heads=heads,
            hidden=hidden,
            norm_first=norm_first,
            activation=activation,
            epsilon=epsilon,
            causal=causal,
            dropout=dropout,
            attention_dropout=attention_dropout,
        )

    def __call__(self, x: Operand) -> Expr:
        """Maps `[length, width]` to `[length, width]`."""
        return self._native.apply(x)


class AttentionPooling(Layer[layers.AttentionPooling]):
    """Attention pooling (Li et al., 2019), which gives each graph one row: `y = Σᵢ softmaxᵢ(MLP(xᵢ)) vᵢ`, over its nodes.

    The MLP has `hidden` layers of the given sizes, and gives one score. A graph without nodes gets zeros.

    `activation`: Sets the MLP's activation, which is otherwise ReLU.
    """

    _kind = "attention_pooling"
    _native_type = layers.AttentionPooling
    inputs: int
    hidden: Sequence[int]
    activation: Activation

    def __init__(self, inputs: int, *, hidden: Sequence[int] = (), activation: Activation = "relu") -> None:
        self._create(inputs=inputs, hidden=as_tuple(hidden), activation=activation)

    def __call__(self, topology: Topology, x: Features, values: Operand | None = None) -> Expr:
        """Maps `[nodes, inputs]` to `[graphs, inputs]`, with `x` as the values `v`. A graph that was not batched gives one
        row. Of a bipartite graph or a block, it pools the targets.

        Other `values` have a row for each node that is pooled, of any width.
        """
        if values is None:
            return self._native.apply(topology, x)
        return self._native.apply_to(topology, x, values)

    def attend(self, topology: Topology, x: Features, values: Operand | None = None) -> tuple[Expr, Expr]:
        """The layer's result, and the nodes' weights, of `[nodes]`."""
        return self._native.attend(topology, x, values)


class DotProduct(Layer[layers.DotProduct]):
    """The dot-product decoder (Kipf and Welling, 2016): a link from `j` to `i` has the score `xⱼ · xᵢ`, which is a logit."""

    _kind = "dot_product"
    _native_type = layers.DotProduct

    def __init__(self) -> None:
        self._create()

    def __call__(self, topology: Topology, x: Features) -> Expr:
        """Maps `[nodes, width]` to a score for each edge of `topology`, which lists the pairs. No row is stored for a pair."""
        return self._native.apply(topology, x)


class DistMult(Layer[layers.DistMult]):
    """The DistMult decoder (Yang et al., 2015): a link of type `r` from `j` to `i` has the score `Σ xⱼ ∘ wᵣ ∘ xᵢ`, which is a
    logit. It is the same in both directions.
    """

    _kind = "dist_mult"
    _native_type = layers.DistMult
    vectors: Parameter
    width: int
    relations: int

    def __init__(self, width: int, relations: int) -> None:
        self._create(width=width, relations=relations)

    def __call__(self, topology: Topology, x: Features, types: Indices) -> Expr:
        """Maps `[nodes, width]` to a score for each edge of `topology`, which lists the pairs. `types` has the relation of
        each, or one for all.
        """
        return self._native.apply(topology, x, types)

    def score_all(self, x: Operand, types: Indices, candidates: Operand) -> Expr:
        """For ranking: the score of each row of `x`, with its one of `types`, for each of the `candidates`. `[n, width]` and
        `[m, width]` give `[n, m]`.
        """
        return self._native.score_all(x, types, candidates)


class EdgeConv(Layer[layers.EdgeConv]):
    """Edge convolution (Wang et al., 2019): `yᵢ = maxⱼ MLP([xᵢ, xⱼ - xᵢ])`, over the edges from `j` to `i`.

    The MLP has `hidden` layers of the given sizes, and ends with a linear one. For the paper's dynamic graphs, give each
    layer the `Topology.knn_graph` of its input. A node that no edge enters gets zeros.

    `activation`: Sets the MLP's activation, which is otherwise ReLU.

    `norm`: Normalises the MLP's hidden layers, by `"batch"`, `"layer"` or `"graph_layer"` norm.

    `reduce`: Sets what takes the place of the maximum.
    """

    _kind = "edge_conv"
    _native_type = layers.EdgeConv
    inputs: int
    outputs: int
    hidden: Sequence[int]
    activation: Activation
    norm: Norm | None
    reduce: Reduce

    def __init__(
        self,
        inputs: int,
        outputs: int,
        *,
        hidden: Sequence[int] = (),
        activation: Activation = "relu",
        norm: Norm | None = None,
        reduce: Reduce = "max",
    ) -> None:
        self._create(
            inputs=inputs,
            outputs=outputs,
            hidden=as_tuple(hidden),
            activation=activation,
            norm=norm,
            reduce=reduce,
        )

    def __call__(self, topology: Topology, x: Features, *, weights: Operand | None = None) -> Expr:
        """Maps `[sources, inputs]` to `[targets, outputs]`.

        With `weights` of `[edges]`, each edge's result of the MLP is multiplied by its weight.
        """
        if weights is None:
            return self._native.apply(topology, x)
        return self._native.apply_weighted(topology, x, weights)


class Gat(Layer[layers.Gat]):
    """Graph attention (Veličković et al., 2018). For each head, over the edges from `j` to `i`:

    ```text
    zⱼ = xⱼ W
    αᵢⱼ = softmaxⱼ(leaky_relu(s · zⱼ + t · zᵢ + a · eⱼᵢ We))
    yᵢ = Σⱼ αᵢⱼ zⱼ + b
    ```

    The heads' results, each of `outputs`, lie side by side. `s` and `t` are the parameters `source` and `target`.
    Edge features `e` are optional. The layer adds no self-loops, and a node that no edge enters gets `b`.

    `dropout`: In training, drops this share of the weights `α`, and of the `z` that they weigh.

    `slope`: Sets the slope of `leaky_relu` below zero, which is otherwise 0.2.

    `concat=False`: Takes the mean of the heads' results, so that the layer's width is `outputs`.

    `bias=False`: Leaves out all the biases.

    `residual`: Adds `xᵢ U` to the result, where `U` is `residual/weight`.

    `target_inputs`: For a bipartite graph whose targets have `target_inputs` features, and weights of their own.

    `edge_inputs`: Makes the layer take so many features for each edge.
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
    concat: bool
    has_bias: bool
    residual: bool
    target_inputs: int | None
    edge_inputs: int | None

    def __init__(
        self,
        inputs: int,
        outputs: int,
        heads: int = 1,
        *,
        dropout: float = 0.0,
        slope: float = 0.2,
        concat: bool = True,
        bias: bool = True,
        residual: bool = False,
        target_inputs: int | None = None,
        edge_inputs: int | None = None,
    ) -> None:
        self._create(
            inputs=inputs,
            outputs=outputs,
            heads=heads,
            dropout=dropout,
            slope=slope,
            concat=concat,
            has_bias=bias,
            residual=residual,
            target_inputs=target_inputs,
            edge_inputs=edge_inputs,
        )

    def __call__(self, topology: Topology, x: Features, edges: Operand | None = None) -> Expr:
        """Maps `[sources, inputs]` to `[targets, heads · outputs]`, or without `concat` to `[targets, outputs]`.

        A layer with `edge_inputs` also takes `edges` of `[edges, edge_inputs]`.
        """
        if edges is None:
            return self._native.apply(topology, x)
        return self._native.apply_with_edges(topology, x, edges)

    def attend(self, topology: Topology, x: Features, edges: Operand | None = None) -> tuple[Expr, Expr]:
        """The layer's result, and the weights `α` that it used, of `[edges, heads]`."""
        return self._native.attend(topology, x, edges)


class GatV2(Layer[layers.GatV2]):
    """Dynamic graph attention, or GATv2 (Brody, Alon and Yahav, 2022). Unlike in a `Gat`, each node can
    rank its neighbours in its own way. For each head, over the edges from `j` to `i`:

    ```text
    zⱼ = xⱼ Ws + bs
    αᵢⱼ = softmaxⱼ(a · leaky_relu(zⱼ + xᵢ Wt + bt + eⱼᵢ We))
    yᵢ = Σⱼ αᵢⱼ zⱼ + b
    ```

    The heads' results, each of `outputs`, lie side by side. Edge features `e` are optional. The layer adds no self-loops,
    and a node that no edge enters gets `b`. It stores a row of `heads · outputs` for each edge, which a `Gat` does not.

    `dropout`: In training, drops this share of the weights `α`.

    `slope`: Sets the slope of `leaky_relu` below zero, which is otherwise 0.2.

    `concat=False`: Takes the mean of the heads' results, so that the layer's width is `outputs`.

    `bias=False`: Leaves out all the biases.

    `residual`: Adds `xᵢ U` to the result, where `U` is `residual/weight`.

    `share_weights`: Uses the sources' weights for the targets too, as a `Gat` does anyway.

    `target_inputs`: For a bipartite graph whose targets have `target_inputs` features, and weights of their own.

    `edge_inputs`: Makes the layer take so many features for each edge.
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
    concat: bool
    has_bias: bool
    residual: bool
    share_weights: bool
    target_inputs: int | None
    edge_inputs: int | None

    def __init__(
        self,
        inputs: int,
        outputs: int,
        heads: int = 1,
        *,
        dropout: float = 0.0,
        slope: float = 0.2,
        concat: bool = True,
        bias: bool = True,
        residual: bool = False,
        share_weights: bool = False,
        target_inputs: int | None = None,
        edge_inputs: int | None = None,
    ) -> None:
        self._create(
            inputs=inputs,
            outputs=outputs,
            heads=heads,
            dropout=dropout,
            slope=slope,
            concat=concat,
            has_bias=bias,
            residual=residual,
            share_weights=share_weights,
            target_inputs=target_inputs,
            edge_inputs=edge_inputs,
        )

    def __call__(self, topology: Topology, x: Features, edges: Operand | None = None) -> Expr:
        """Maps `[sources, inputs]` to `[targets, heads · outputs]`, or without `concat` to `[targets, outputs]`.

        A layer with `edge_inputs` also takes `edges` of `[edges, edge_inputs]`.
        """
        if edges is None:
            return self._native.apply(topology, x)
        return self._native.apply_with_edges(topology, x, edges)

    def attend(self, topology: Topology, x: Features, edges: Operand | None = None) -> tuple[Expr, Expr]:
        """The layer's result, and the weights `α` that it used, of `[edges, heads]`."""
        return self._native.attend(topology, x, edges)


class GatedGraph(Layer[layers.GatedGraph]):
    """The gated graph network (Li et al., 2016). Each step is `hᵢ ← GRU(Σᵣ Σⱼ hⱼ Wᵣ, hᵢ)`, over the edges of type `r`
    from `j` to `i`. For messages both ways, give the reversed edges types of their own.

    With both `untied` and `reset_after`, and one type, it is PyG's `GatedGraphConv`.

    `untied`: Gives each step matrices of its own. `weights` is then `[steps · relations, width, width]`, step after step.

    `reset_after`: Uses PyTorch's form of the GRU, whose reset gate acts after the product: `tanh(m W + b + r ∘ (h U + c))`. Its
    layers `gru/input/` and `gru/hidden/` hold the reset, update and candidate gates side by side.

    `reduce`: Sets what takes the place of the sum over `j`.
    """

    _kind = "gated_graph"
    _native_type = layers.GatedGraph
    weights: Parameter
    width: int
    relations: int
    steps: int
    untied: bool
    reset_after: bool
    reduce: Reduce

    def __init__(
        self,
        width: int,
        relations: int,
        *,
        steps: int,
        untied: bool = False,
        reset_after: bool = False,
        reduce: Reduce = "sum",
    ) -> None:
        self._create(
            width=width,
            relations=relations,
            steps=steps,
            untied=untied,
            reset_after=reset_after,
            reduce=reduce,
        )

    def __call__(self, relations: Relations, x: Features, *, weights: Operand | None = None) -> Expr:
        """Maps the first states, of `[nodes, width]`, to the last. Of a pair for a bipartite graph, only the targets' change.

        With `weights` of `[edges]`, each `hⱼ` is multiplied by its edge's.
        """
        if weights is None:
            return self._native.apply(relations, x)
        return self._native.apply_weighted(relations, x, weights)


class Gcn(Layer[layers.Gcn]):
    """Graph convolution (Kipf and Welling, 2017): `yᵢ = Σⱼ xⱼ W / √(dⱼ dᵢ) + b`, over the edges from `j` to `i`.

    `dⱼ` counts the edges out of `j`, and `dᵢ` those into `i`. A node that no edge enters gets `b`. The layer
    adds no self-loops: for the paper's model, give the graph one at every node. Of a pair of features, it uses the sources'.

    `in_degrees`: Makes `dⱼ` count the edges into `j`, as in PyG's `GCNConv`. A node that no edge enters then sends nothing.

    `bias=False`: The layer without `b`.
    """

    _kind = "gcn"
    _native_type = layers.Gcn
    weight: Parameter
    bias: Parameter
    inputs: int
    outputs: int
    in_degrees: bool
    has_bias: bool

    def __init__(self, inputs: int, outputs: int, *, in_degrees: bool = False, bias: bool = True) -> None:
        self._create(inputs=inputs, outputs=outputs, in_degrees=in_degrees, has_bias=bias)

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

    Unless `hidden` is given, the MLP is `Linear` without a bias, `BatchNorm`, ReLU and `Linear`
    again, so train it on a `Topology.batch`. For the paper's model, follow the layer with another batch norm and ReLU.

    `epsilon`: Sets `ε`, which is otherwise 0.

    `trainable_epsilon`: Adds to `ε` the parameter `learned_epsilon`, which starts at 0.

    `hidden`: Makes the MLP an `Mlp` with hidden layers of these sizes, which has no norm until it is given one.

    `activation`: Sets the MLP's activation, which is otherwise ReLU.

    `norm`: Normalises the `hidden` layers, by `"batch"`, `"layer"` or `"graph_layer"` norm.
    """

    _kind = "gin"
    _native_type = layers.Gin
    inputs: int
    outputs: int
    epsilon: float
    trainable_epsilon: bool
    hidden: Sequence[int] | None
    activation: Activation
    norm: Norm | None

    def __init__(
        self,
        inputs: int,
        outputs: int,
        *,
        epsilon: float = 0.0,
        trainable_epsilon: bool = False,
        hidden: Sequence[int] | None = None,
        activation: Activation = "relu",
        norm: Norm | None = None,
    ) -> None:
        self._create(
            inputs=inputs,
            outputs=outputs,
            epsilon=epsilon,
            trainable_epsilon=trainable_epsilon,
            hidden=as_tuple(hidden),
            activation=activation,
            norm=norm,
        )

    def __call__(self, topology: Topology, x: Features, *, weights: Operand | None = None) -> Expr:
        """Maps `[sources, inputs]` to `[targets, outputs]`.

        With `weights` of `[edges]`, each term of the sum is multiplied by its edge's.
        """
        if weights is None:
            return self._native.apply(topology, x)
        return self._native.apply_weighted(topology, x, weights)


class Gine(Layer[layers.Gine]):
    """`Gin` with edge features (Hu et al., 2020): `yᵢ = MLP((1 + ε) xᵢ + Σⱼ relu(xⱼ + eⱼᵢ W + b))`.

    `epsilon`: Sets `ε`, which is otherwise 0.

    `trainable_epsilon`: Adds to `ε` the parameter `learned_epsilon`, which starts at 0.

    `hidden`: Makes the MLP an `Mlp` with hidden layers of these sizes, which has no norm until it is given one.

    `activation`: Sets the MLP's activation, which is otherwise ReLU.

    `norm`: Normalises the `hidden` layers, by `"batch"`, `"layer"` or `"graph_layer"` norm.
    """

    _kind = "gine"
    _native_type = layers.Gine
    inputs: int
    edge_inputs: int
    outputs: int
    epsilon: float
    trainable_epsilon: bool
    hidden: Sequence[int] | None
    activation: Activation
    norm: Norm | None

    def __init__(
        self,
        inputs: int,
        edge_inputs: int,
        outputs: int,
        *,
        epsilon: float = 0.0,
        trainable_epsilon: bool = False,
        hidden: Sequence[int] | None = None,
        activation: Activation = "relu",
        norm: Norm | None = None,
    ) -> None:
        self._create(
            inputs=inputs,
            edge_inputs=edge_inputs,
            outputs=outputs,
            epsilon=epsilon,
            trainable_epsilon=trainable_epsilon,
            hidden=as_tuple(hidden),
            activation=activation,
            norm=norm,
        )

    def __call__(self, topology: Topology, x: Features, edges: Operand, *, weights: Operand | None = None) -> Expr:
        """Maps `[sources, inputs]` and `[edges, edge_inputs]` to `[targets, outputs]`.

        With `weights` of `[edges]`, each term of the sum is multiplied by its edge's.
        """
        if weights is None:
            return self._native.apply(topology, x, edges)
        return self._native.apply_weighted(topology, x, edges, weights)


class Gps(Layer[layers.Gps]):
    """The general, powerful, scalable graph transformer, or GPS (Rampášek et al., 2022). It joins the result `m` of any
    message-passing layer with attention among all the nodes of a graph:

    ```text
    h = norm(x + m) + norm(x + attention(x))
    y = norm(h + MLP(h))
    ```

    Call it as `gps(topology, x, convolution(topology, x))`. In a batch, no node sees another graph's. In a bipartite
    graph or a block, the targets attend to one another. The paper's `norm` is `"batch"`, which in training needs all the
    graphs in one batch or one `map`; `"layer"`, `None` and `"graph_layer"`, a layer norm over each whole graph, do not.

    `activation`: Sets the MLP's activation, which is otherwise ReLU.

    `dropout`: In training, drops this share of the MLP's hidden units, and of each term that is added to `x` or `h`.

    `attention_dropout`: In training, drops this share of the attention's weights.
    """

    _kind = "gps"
    _native_type = layers.Gps
    width: int
    heads: int
    norm: Norm | None
    activation: Activation
    dropout: float
    attention_dropout: float

    def __init__(
        self,
        width: int,
        heads: int = 1,
        *,
        norm: Norm | None = "layer",
        activation: Activation = "relu",
        dropout: float = 0.0,
        attention_dropout: float = 0.0,
    ) -> None:
        self._create(
            width=width,
            heads=heads,
            norm=norm,
            activation=activation,
            dropout=dropout,
            attention_dropout=attention_dropout,
        )

    def __call__(self, topology: Topology, x: Features, local: Operand | None = None) -> Expr:
        """Maps `x` and the `local` result `m`, both of `[nodes, width]`, to `[nodes, width]`. If `local` is `None`, `h` has
        only its second term.
        """
        return self._native.apply(topology, x, local)

    def attend(self, topology: Topology, x: Features, local: Operand | None = None) -> tuple[Expr, Expr]:
        """The layer's result, and the attention's weights before dropout, of `[pairs, heads]`. A graph of `n` nodes has
        `n²` rows, with the weight that node `i` gives node `j` in row `n i + j`. The graphs of a batch follow one another.
        """
        return self._native.attend(topology, x, local)


class DirectedMpnn(Layer[layers.DirectedMpnn]):
    """The directed message passing network for molecules (Yang et al., 2019). States live on edges, and none
    flows straight back along the reverse of its own edge. For an edge from `j` to `i`:

    ```text
    h⁰ⱼᵢ = relu([xⱼ, eⱼᵢ] U)
    hⱼᵢ ← relu(h⁰ⱼᵢ + (Σₖ hₖⱼ - hᵢⱼ) W)     for each step
    yᵢ = relu([xᵢ, Σⱼ hⱼᵢ] V + b)
    ```

    With a pair of features for a bipartite graph, no edge follows another, so there are no steps.

    `dropout`: In training, drops this share of the states after each step.

    `target_inputs`: For a bipartite graph whose targets have `target_inputs` features, and its sources `inputs`.
    """

    _kind = "directed_mpnn"
    _native_type = layers.DirectedMpnn
    inputs: int
    edge_inputs: int
    outputs: int
    steps: int
    dropout: float
    target_inputs: int | None

    def __init__(
        self,
        inputs: int,
        edge_inputs: int,
        outputs: int,
        *,
        steps: int,
        dropout: float = 0.0,
        target_inputs: int | None = None,
    ) -> None:
        self._create(
            inputs=inputs,
            edge_inputs=edge_inputs,
            outputs=outputs,
            steps=steps,
            dropout=dropout,
            target_inputs=target_inputs,
        )

    def __call__(self, topology: Topology, x: Features, edges: Operand) -> Expr:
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
        scalars: Features,
        vectors: Features | None,
        basis: Operand,
        envelope: Operand,
        directions: Operand,
    ) -> tuple[Expr, Expr]:
        """Gives the new `scalars`, which are `[nodes, width]`, and `vectors`, which are `[nodes, 3, width]`. A first layer
        takes `None` for the vectors, which means zeros. The `basis` is `[edges, basis_count]`, the `envelope`
        `[edges]`, and the `directions` are unit vectors of `[edges, 3]`.

        A bipartite graph takes a pair of scalars and a pair of vectors, and gives the targets' new ones.
        """
        return self._native.apply(topology, scalars, vectors, basis, envelope, directions)


class Pna(Layer[layers.Pna]):
    """Principal neighbourhood aggregation, or PNA (Corso et al., 2020). Over the edges from `j` to `i`:

    ```text
    mⱼᵢ = M([xᵢ, xⱼ, eⱼᵢ We + be])
    aᵢ = [mean, min, max, std]ⱼ mⱼᵢ
    yᵢ = U([xᵢ, aᵢ, sᵢ aᵢ, aᵢ / sᵢ]) W + b,    where sᵢ = ln(dᵢ + 1) / δ
    ```

    `M` and `U` are MLPs, `dᵢ` is the in-degree, and edge features `e` are optional. `δ` is saved with the weights. It
    starts as `mean_log_degree`, the mean of `ln(d + 1)` over the nodes of the training graphs.

    `aggregators`: Some of `"sum"`, `"mean"`, `"min"`, `"max"`, `"var"` and `"std"`. Otherwise they are mean, min, max and std.

    `scalers`: Some of `"identity"`, `"amplification"`, `"attenuation"`, `"linear"` and `"inverse_linear"`. Otherwise they are the
    first three.

    `mean_degree`: The mean in-degree of the training graphs, which the two linear scalers need. It is saved as `linear_delta`.

    `trainable_deltas`: Trains `δ` and any `linear_delta` with the weights.

    `towers`: Runs so many copies of `M` and `U`, each of which gives an equal share of the outputs.

    `split_inputs`: Gives each tower an equal share of the inputs, and not all of them.

    `message_layers`: Sets the number of linear layers in `M`.

    `update_layers`: Sets the number of linear layers in `U`.

    `activation`: Sets the activation between the layers of `M` and of `U`, which is otherwise ReLU.

    `target_inputs`: For a bipartite graph whose targets have `target_inputs` features, and its sources `inputs`.

    `edge_inputs`: Makes the layer take so many features for each edge.
    """

    _kind = "pna"
    _native_type = layers.Pna
    delta: Parameter
    inputs: int
    outputs: int
    mean_log_degree: float
    aggregators: Sequence[Aggregator] | None
    scalers: Sequence[Scaler] | None
    mean_degree: float | None
    trainable_deltas: bool
    towers: int
    split_inputs: bool
    message_layers: int
    update_layers: int
    activation: Activation
    target_inputs: int | None
    edge_inputs: int | None

    def __init__(
        self,
        inputs: int,
        outputs: int,
        mean_log_degree: float,
        *,
        aggregators: Sequence[Aggregator] | None = None,
        scalers: Sequence[Scaler] | None = None,
        mean_degree: float | None = None,
        trainable_deltas: bool = False,
        towers: int = 1,
        split_inputs: bool = False,
        message_layers: int = 1,
        update_layers: int = 1,
        activation: Activation = "relu",
        target_inputs: int | None = None,
        edge_inputs: int | None = None,
    ) -> None:
        self._create(
            inputs=inputs,
            outputs=outputs,
            mean_log_degree=mean_log_degree,
            aggregators=as_tuple(aggregators),
            scalers=as_tuple(scalers),
            mean_degree=mean_degree,
            trainable_deltas=trainable_deltas,
            towers=towers,
            split_inputs=split_inputs,
            message_layers=message_layers,
            update_layers=update_layers,
            activation=activation,
            target_inputs=target_inputs,
            edge_inputs=edge_inputs,
        )

    def __call__(self, topology: Topology, x: Features, edges: Operand | None = None) -> Expr:
        """Maps `[sources, inputs]` to `[targets, outputs]`.

        A layer with `edge_inputs` also takes `edges` of `[edges, edge_inputs]`.
        """
        if edges is None:
            return self._native.apply(topology, x)
        return self._native.apply_with_edges(topology, x, edges)


class RelationalGcn(Layer[layers.RelationalGcn]):
    """Relational graph convolution (Schlichtkrull et al., 2018): `yᵢ = xᵢ U + Σᵣ meanⱼ(xⱼ) Wᵣ + b`, over the edges
    of type `r` from `j` to `i`.

    `bases`: For many relations: each `Wᵣ` is a mixture of shared `bases`.

    `blocks`: Makes each `Wᵣ` block-diagonal, with so many equal `blocks`. In `weights` they lie one below the other.

    `reduce`: Sets what takes the place of the mean.

    `root_weight=False`: Leaves out `xᵢ U`.

    `bias=False`: Leaves out `b`.

    `target_inputs`: For a bipartite graph whose targets have `target_inputs` features, and its sources `inputs`.
    """

    _kind = "relational_gcn"
    _native_type = layers.RelationalGcn
    weights: Parameter
    inputs: int
    outputs: int
    relations: int
    bases: int | None
    blocks: int | None
    reduce: Reduce
    root_weight: bool
    has_bias: bool
    target_inputs: int | None

    def __init__(
        self,
        inputs: int,
        outputs: int,
        relations: int,
        *,
        bases: int | None = None,
        blocks: int | None = None,
        reduce: Reduce = "mean",
        root_weight: bool = True,
        bias: bool = True,
        target_inputs: int | None = None,
    ) -> None:
        self._create(
            inputs=inputs,
            outputs=outputs,
            relations=relations,
            bases=bases,
            blocks=blocks,
            reduce=reduce,
            root_weight=root_weight,
            has_bias=bias,
            target_inputs=target_inputs,
        )

    def __call__(self, relations: Relations, x: Features, *, weights: Operand | None = None) -> Expr:
        """Maps `[sources, inputs]` to `[targets, outputs]`.

        With `weights` of `[edges]`, each `xⱼ` is multiplied by its edge's. The mean still divides by the number of edges.
        """
        if weights is None:
            return self._native.apply(relations, x)
        return self._native.apply_weighted(relations, x, weights)


class GraphSage(Layer[layers.GraphSage]):
    """GraphSAGE (Hamilton, Ying and Leskovec, 2017): `yᵢ = xᵢ U + meanⱼ(xⱼ) W + b`, over
    the edges from `j` to `i`.

    `target_inputs`: For a bipartite graph whose targets have `target_inputs` features, and its sources `inputs`.

    `reduce`: Sets what takes the place of the mean. Only the sum and the mean take sparse features.

    `normalize`: Scales each row of the result to a length of 1.

    `project`: Sends `relu(xⱼ P + c)` in place of `xⱼ`, as the paper's pooling does. `P` and `c` are `projection/`.

    `root_weight=False`: Leaves out `xᵢ U`.

    `bias=False`: Leaves out `b`.
    """

    _kind = "graph_sage"
    _native_type = layers.GraphSage
    inputs: int
    outputs: int
    target_inputs: int | None
    reduce: Reduce
    normalize: bool
    project: bool
    root_weight: bool
    has_bias: bool

    def __init__(
        self,
        inputs: int,
        outputs: int,
        *,
        target_inputs: int | None = None,
        reduce: Reduce = "mean",
        normalize: bool = False,
        project: bool = False,
        root_weight: bool = True,
        bias: bool = True,
    ) -> None:
        self._create(
            inputs=inputs,
            outputs=outputs,
            target_inputs=target_inputs,
            reduce=reduce,
            normalize=normalize,
            project=project,
            root_weight=root_weight,
            has_bias=bias,
        )

    def __call__(self, topology: Topology, x: Features, *, weights: Operand | None = None) -> Expr:
        """Maps `[sources, inputs]` to `[targets, outputs]`. A bipartite graph takes a pair: its sources' rows and its
        targets'.

        With `weights` of `[edges]`, each `xⱼ` is multiplied by its edge's. The mean still divides by the number of edges.
        """
        if weights is None:
            return self._native.apply(topology, x)
        return self._native.apply_weighted(topology, x, weights)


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

    def __call__(self, topology: Topology, x: Features, basis: Operand, envelope: Operand) -> Expr:
        """Gives the change `Δx` that the caller adds to `x`, which is `[nodes, width]`. The `basis` is
        `[edges, basis_count]`, and the `envelope` `[edges]`. For a bipartite graph or a block, it is the targets' change.
        """
        return self._native.apply(topology, x, basis, envelope)


class GraphTransformer(Layer[layers.GraphTransformer]):
    """The graph transformer (Shi et al., 2021), in which a node attends to its neighbours. For each head, over the edges
    from `j` to `i`:

    ```text
    qᵢ = xᵢ Wq + bq    kⱼᵢ = xⱼ Wk + bk + eⱼᵢ We    vⱼᵢ = xⱼ Wv + bv + eⱼᵢ We
    αᵢⱼ = softmaxⱼ(qᵢ · kⱼᵢ / √outputs)
    mᵢ = Σⱼ αᵢⱼ vⱼᵢ
    ```

    The heads' results lie side by side, and then `yᵢ = mᵢ + rᵢ`, where `rᵢ = xᵢ U + b`. Edge features `e` are optional.

    `concat=False`: Takes the mean of the heads' results, so that the layer's width is `outputs`.

    `bias=False`: Leaves out all the biases.

    `root_weight=False`: Leaves out `rᵢ`.

    `target_inputs`: For a bipartite graph whose targets have `target_inputs` features, and its sources `inputs`.

    `edge_inputs`: Makes the layer take so many features for each edge.

    `gated`: Makes it `yᵢ = (1 - βᵢ) mᵢ + βᵢ rᵢ`, with the gate `βᵢ = σ([mᵢ, rᵢ, mᵢ - rᵢ] · g)`.

    `dropout`: In training, drops this share of the weights `α`.
    """

    _kind = "graph_transformer"
    _native_type = layers.GraphTransformer
    inputs: int
    outputs: int
    heads: int
    concat: bool
    has_bias: bool
    root_weight: bool
    target_inputs: int | None
    edge_inputs: int | None
    gated: bool
    dropout: float

    def __init__(
        self,
        inputs: int,
        outputs: int,
        heads: int = 1,
        *,
        concat: bool = True,
        bias: bool = True,
        root_weight: bool = True,
        target_inputs: int | None = None,
        edge_inputs: int | None = None,
        gated: bool = False,
        dropout: float = 0.0,
    ) -> None:
        self._create(
            inputs=inputs,
            outputs=outputs,
            heads=heads,
            concat=concat,
            has_bias=bias,
            root_weight=root_weight,
            target_inputs=target_inputs,
            edge_inputs=edge_inputs,
            gated=gated,
            dropout=dropout,
        )

    def __call__(self, topology: Topology, x: Features, edges: Operand | None = None) -> Expr:
        """Maps `[sources, inputs]` to `[targets, heads · outputs]`, or without `concat` to `[targets, outputs]`.

        A layer with `edge_inputs` also takes `edges` of `[edges, edge_inputs]`.
        """
        if edges is None:
            return self._native.apply(topology, x)
        return self._native.apply_with_edges(topology, x, edges)

    def attend(self, topology: Topology, x: Features, edges: Operand | None = None) -> tuple[Expr, Expr]:
        """The layer's result, and the weights `α` that it used, of `[edges, heads]`."""
        return self._native.attend(topology, x, edges)


class Mlp(Layer[layers.Mlp]):
    """A multilayer perceptron: a `Linear` layer from each of the `sizes` to the next. Each but the last is followed by
    the norm, if there is one, then the activation, and then dropout.

    `activation`: Sets the activation, which is otherwise ReLU.

    `norm`: Normalises each hidden layer, by `"batch"`, `"layer"` or `"graph_layer"` norm.

    `dropout`: In training, drops this share of each hidden layer's units.

    `plain_last=False`: Treats the last layer as a hidden one, with its norm, activation and dropout.

    `bias=False`: Leaves out the linear layers' biases.
    """

    _kind = "mlp"
    _native_type = layers.Mlp
    sizes: Sequence[int]
    activation: Activation
    norm: Norm | None
    dropout: float
    plain_last: bool
    has_bias: bool

    def __init__(
        self,
        sizes: Sequence[int],
        *,
        activation: Activation = "relu",
        norm: Norm | None = None,
        dropout: float = 0.0,
        plain_last: bool = True,
        bias: bool = True,
    ) -> None:
        self._create(
            sizes=as_tuple(sizes),
            activation=activation,
            norm=norm,
            dropout=dropout,
            plain_last=plain_last,
            has_bias=bias,
        )

    def __call__(self, x: Operand) -> Expr:
        """Maps `[..., first size]` to `[..., last size]`."""
        return self._native.apply(x)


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

    def per_graph(self, topology: Topology, x: Operand) -> Expr:
        """Normalises `[nodes, width]` by the mean and variance of all the elements of each graph, as PyG's `LayerNorm` does
        by default.
        """
        return self._native.per_graph(topology, x)


class FactoredSoftmax(Layer[layers.FactoredSoftmax]):
    """A softmax over a large vocabulary in two stages: first a cluster, and then a word within it (Goodman, 2001).

    ```text
    p(word) = softmax(x W + b)[k] · softmax(x Wₖ + bₖ)[place of the word in its cluster k]
    ```

    A loss costs the clusters plus the words of one of them, not the whole vocabulary. `clusters` gives each
    word's cluster. They are numbered from 0, and none may be empty.

    `bias=False`: The layer can do without `b` and `bₖ`.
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

    `reset_after`: Uses PyTorch's form, whose reset gate acts after the product: `tanh(x W + b + r (h U + c))`. `c` is the parameter
    `candidate/hidden_bias`.
    """

    _unit = "gru"
    reset_after: bool

    def __init__(
        self,
        inputs: int,
        units: int | Iterable[int],
        *,
        reset_after: bool = False,
        dropout: float = 0.0,
        hidden_dropout: float = 0.0,
        weight_noise: float = 0.0,
    ) -> None:
        self.reset_after = reset_after
        super().__init__(inputs, units, dropout=dropout, hidden_dropout=hidden_dropout, weight_noise=weight_noise)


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

"""Each graph layer against its namesake in PyG, with the same weights: values, and gradients at inputs and weights."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose

import dyngrad as dg
from dyngrad import nn

torch = pytest.importorskip("torch")
pyg = pytest.importorskip("torch_geometric.nn")

WIDTH, OUTPUTS, HEADS, EDGE_WIDTH, TYPES = 6, 4, 2, 3, 3


def multigraph(seed, nodes, edges):
    """Directed, with loops and parallel edges. No edge enters the last node."""
    random = np.random.default_rng(seed)
    return dg.Topology(random.integers(nodes, size=edges), random.integers(nodes - 1, size=edges), nodes)


DIRECTED = multigraph(1, 8, 24)
BIPARTITE = dg.Topology.bipartite(DIRECTED.sources, DIRECTED.targets % 4, 8, 5)
BATCH = dg.Topology.batch([multigraph(2, 5, 9), dg.Topology([], [], 1), DIRECTED, multigraph(3, 3, 4)])

both_kinds = pytest.mark.parametrize("topology", [DIRECTED, BIPARTITE], ids=["ordinary", "bipartite"])
three_kinds = pytest.mark.parametrize(
    ("topology", "target_inputs"), [(DIRECTED, None), (BIPARTITE, None), (BIPARTITE, 5)], ids=["one", "pair", "widths"]
)
weighted_or_not = pytest.mark.parametrize("weighted", [False, True])
with_edges_or_not = pytest.mark.parametrize("edge_inputs", [None, EDGE_WIDTH])


def edge_index(topology):
    return torch.tensor(np.stack([topology.sources, topology.targets]))


def owners(topology):
    return torch.tensor(topology.node_membership.targets)


def widths(target_inputs):
    return WIDTH if target_inputs is None else (WIDTH, target_inputs)


def inputs_for(topology, target_inputs=None, edge_inputs=None, weighted=False):
    random = np.random.default_rng(2)
    inputs = {"x": random.normal(size=(topology.source_count, WIDTH))}
    if topology.kind == "bipartite":
        inputs["x"] = inputs["x"], random.normal(size=(topology.target_count, target_inputs or WIDTH))
    if edge_inputs:
        inputs["edges"] = random.normal(size=(topology.edge_count, edge_inputs))
    if weighted:
        inputs["weights"] = random.uniform(0.5, 2, topology.edge_count)
    return inputs


def as_one_graph(layer, topology, x, *others):
    """For a layer of PyG's that takes no pair: the targets follow the sources in one graph."""
    if not isinstance(x, tuple):
        return layer(x, edge_index(topology), *others)
    first = topology.source_count
    return layer(torch.cat(x), edge_index(topology) + torch.tensor([[0], [first]]), *others)[first:]


def leaves(values):
    return [leaf for value in values for leaf in (value if isinstance(value, tuple) else [value])]


def converted(inputs, convert):
    return {key: tuple(map(convert, x)) if isinstance(x, tuple) else convert(x) for key, x in inputs.items()}


def check(ours, theirs, inputs, call_ours, call_theirs, training=True, rename=None):
    random = np.random.default_rng(3)
    state = theirs.double().train(training).state_dict(keep_vars=True)
    for name, tensor in state.items():
        if tensor.requires_grad or "running" in name:
            low = 0.5 if "running_var" in name else -0.7
            tensor.data = torch.tensor(random.uniform(low, 0.7, tuple(tensor.shape)))
    dg.load_pytorch(ours, theirs, rename=rename)

    tensors = converted(inputs, lambda x: torch.tensor(x, requires_grad=True))
    expected = leaves([call_theirs(**tensors)])
    factors = [random.normal(size=tuple(each.shape)) for each in expected]
    sum((each * torch.tensor(factor)).sum() for each, factor in zip(expected, factors, strict=True)).backward()

    def assert_same(found, expected, name):
        found = np.zeros(expected.shape) if found is None else found
        assert_allclose(found, expected, rtol=1e-4, atol=3e-5 * max(1, np.abs(expected).max()), err_msg=name)

    def gradient(tensor):
        return (torch.zeros_like(tensor) if tensor.grad is None else tensor.grad).numpy()

    with dg.Graph(training=training, gradients=True):
        arrays = converted(inputs, dg.Parameter)
        found = leaves([call_ours(**arrays)])
        for own, other in zip(found, expected, strict=True):
            assert own.shape == other.shape
            assert_same(own.numpy(), other.detach().numpy(), "a result")
        loss = dg.sum((each * factor).sum() for each, factor in zip(found, factors, strict=True))
        recorded = dg.grad(loss, leaves(arrays.values()))
        loss.backward()
        for own, again, other in zip(leaves(arrays.values()), recorded, leaves(tensors.values()), strict=True):
            assert_same(own.grad, gradient(other), "an input's gradient")
            assert_same(again.numpy(), gradient(other), "dg.grad")
    # Gradients are laid out as their weights are, so they load too. So do the statistics, which have now moved.
    other = copy.deepcopy(ours)
    learned = {name: gradient(each) if each.requires_grad else each for name, each in state.items()}
    dg.load_pytorch(other, learned, rename=rename)
    for (name, own), expected in zip(ours.parameters().items(), other.parameters().values(), strict=True):
        assert_same(own.numpy() if own.statistic or own.frozen else own.grad, expected.numpy(), name)


def check_convolution(ours, theirs, topology, inputs, **settings):
    def call_theirs(x, **others):
        return theirs(x, edge_index(topology), *others.values())

    check(ours, theirs, inputs, lambda **given: ours(topology, **given), call_theirs, **settings)


def check_attention(ours, theirs, topology, inputs):
    def call_theirs(x, edges=None):
        result, (_, weights) = theirs(x, edge_index(topology), edges, return_attention_weights=True)
        return result, weights

    check_convolution(ours, theirs, topology, inputs)
    ours.clear_gradients()
    theirs.zero_grad()
    check(ours, theirs, inputs, lambda **given: ours.attend(topology, **given), call_theirs)


def norm_settings(norm):
    return {
        "norm": norm and f"{norm.removeprefix('graph_')}_norm",
        "norm_kwargs": {"mode": "node"} if norm == "layer" else None,
    }


def mlp(sizes, activation="relu", norm=None):
    return pyg.MLP(sizes, act=activation, **norm_settings(norm))


MLPS = [
    {"hidden": []},
    {"hidden": [5]},
    {"hidden": [5, 7], "activation": "silu", "norm": "batch"},
    {"hidden": [5], "activation": "gelu", "norm": "layer"},
]


def mlp_for(inputs, outputs, hidden, **settings):
    return mlp([inputs, *hidden, outputs], **settings)


@pytest.mark.parametrize("activation", ["relu", "leaky_relu", "elu", "gelu", "silu", "tanh"])
@pytest.mark.parametrize(
    ("norm", "training"), [(None, True), ("layer", True), ("graph_layer", True), ("batch", True), ("batch", False)]
)
def test_mlp(activation, norm, training):
    ours, theirs = nn.Mlp([WIDTH, 5, 7, 2], activation=activation, norm=norm), mlp([WIDTH, 5, 7, 2], activation, norm)
    check(ours, theirs, inputs_for(DIRECTED), ours, theirs, training)


@pytest.mark.parametrize("settings", [{"plain_last": False}, {"bias": False}])
def test_the_options_of_mlp(settings):
    ours, theirs = nn.Mlp([WIDTH, 5, 3], norm="batch", **settings), pyg.MLP([WIDTH, 5, 3], **settings)
    check(ours, theirs, inputs_for(DIRECTED), ours, theirs)


@weighted_or_not
@pytest.mark.parametrize("in_degrees", [False, True])
def test_gcn(in_degrees, weighted):
    topology = DIRECTED if in_degrees else DIRECTED.bidirected().with_self_loops()
    inputs = inputs_for(topology, weighted=weighted)
    ours, theirs = nn.Gcn(WIDTH, OUTPUTS, in_degrees=in_degrees), pyg.GCNConv(WIDTH, OUTPUTS, add_self_loops=False)
    if in_degrees or not weighted:
        check_convolution(ours, theirs, topology, inputs)
        return
    # Degrees in and out are equal while an edge and its reverse share their weight.
    pairs = np.minimum(topology.sources, topology.targets) * 8 + np.maximum(topology.sources, topology.targets)
    check(
        ours,
        theirs,
        inputs | {"weights": np.linspace(0.5, 2, 64)},
        lambda x, weights: ours(topology, x, weights=weights[pairs]),
        lambda x, weights: theirs(x, edge_index(topology), weights[pairs]),
    )


@three_kinds
@weighted_or_not
@pytest.mark.parametrize("reduce", ["mean", "sum", "max", "min"])
def test_graph_sage(topology, target_inputs, weighted, reduce):
    ours = nn.GraphSage(WIDTH, OUTPUTS, target_inputs=target_inputs, reduce=reduce)
    theirs = (pyg.GraphConv if weighted else pyg.SAGEConv)(widths(target_inputs), OUTPUTS, aggr=reduce)
    check_convolution(ours, theirs, topology, inputs_for(topology, target_inputs, weighted=weighted))


@three_kinds
@pytest.mark.parametrize(
    "settings",
    [
        {"normalize": True, "bias": False},
        {"project": True},
        {"root_weight": False},
        {"root_weight": False, "bias": False},
    ],
)
def test_the_options_of_graph_sage(topology, target_inputs, settings):
    ours = nn.GraphSage(WIDTH, OUTPUTS, target_inputs=target_inputs, **settings)
    theirs = pyg.SAGEConv(widths(target_inputs), OUTPUTS, **settings)
    check_convolution(ours, theirs, topology, inputs_for(topology, target_inputs))


def gat_pair(target_inputs=None, edge_inputs=None, add_self_loops=False, **settings):
    ours = nn.Gat(WIDTH, OUTPUTS, HEADS, slope=0.3, target_inputs=target_inputs, edge_inputs=edge_inputs, **settings)
    settings |= {"negative_slope": 0.3, "add_self_loops": add_self_loops, "edge_dim": edge_inputs}
    return ours, pyg.GATConv(widths(target_inputs), OUTPUTS, HEADS, **settings)


def gat_v2_pair(target_inputs=None, edge_inputs=None, add_self_loops=False, **settings):
    ours = nn.GatV2(WIDTH, OUTPUTS, HEADS, slope=0.3, target_inputs=target_inputs, edge_inputs=edge_inputs, **settings)
    settings |= {"negative_slope": 0.3, "add_self_loops": add_self_loops, "edge_dim": edge_inputs}
    return ours, pyg.GATv2Conv(widths(target_inputs), OUTPUTS, HEADS, **settings)


@three_kinds
@with_edges_or_not
@pytest.mark.parametrize("pair", [gat_pair, gat_v2_pair])
@pytest.mark.parametrize("settings", [{}, {"concat": False, "residual": True}, {"bias": False}])
def test_gat(pair, topology, target_inputs, edge_inputs, settings):
    layers = pair(target_inputs, edge_inputs, **settings)
    check_attention(*layers, topology, inputs_for(topology, target_inputs, edge_inputs))


@both_kinds
def test_gat_v2_with_shared_weights(topology):
    check_attention(*gat_v2_pair(share_weights=True, residual=True), topology, inputs_for(topology))


@pytest.mark.parametrize("pair", [gat_pair, gat_v2_pair])
def test_gat_with_the_self_loops_that_pyg_adds(pair):
    ours, theirs = pair(edge_inputs=EDGE_WIDTH, add_self_loops=True)
    bare = DIRECTED.without_self_loops()

    def call_ours(x, edges):
        edges = edges[bare.parent_edges]
        ids = (looped := bare.with_self_loops()).parent_edges
        rows = np.where(ids < 0, len(edges) + looped.targets, ids)
        return ours(looped, x, dg.concat([edges, bare.at_edges(edges).reduce("mean")])[rows])

    inputs = inputs_for(DIRECTED, edge_inputs=EDGE_WIDTH)
    check(ours, theirs, inputs, call_ours, lambda x, edges: theirs(x, edge_index(DIRECTED), edges))


@three_kinds
@with_edges_or_not
@pytest.mark.parametrize(
    ("gated", "settings"),
    [(False, {}), (True, {}), (True, {"concat": False, "bias": False}), (False, {"root_weight": False})],
)
def test_graph_transformer(topology, target_inputs, edge_inputs, gated, settings):
    sizes = {"target_inputs": target_inputs, "edge_inputs": edge_inputs}
    ours = nn.GraphTransformer(WIDTH, OUTPUTS, HEADS, gated=gated, **sizes, **settings)
    theirs = pyg.TransformerConv(widths(target_inputs), OUTPUTS, HEADS, edge_dim=edge_inputs, beta=gated, **settings)
    check_attention(ours, theirs, topology, inputs_for(topology, target_inputs, edge_inputs))


@both_kinds
@pytest.mark.parametrize("edge_inputs", [None, EDGE_WIDTH], ids=["Gin", "Gine"])
@pytest.mark.parametrize("settings", [{}, *MLPS])
@pytest.mark.parametrize("epsilon", [{"epsilon": 0.3}, {"trainable_epsilon": True}])
def test_gin(topology, edge_inputs, settings, epsilon):
    if settings:
        network = mlp_for(WIDTH, OUTPUTS, **settings)
    else:
        hidden, output = torch.nn.Linear(WIDTH, OUTPUTS, bias=False), torch.nn.Linear(OUTPUTS, OUTPUTS)
        network = torch.nn.Sequential(hidden, torch.nn.BatchNorm1d(OUTPUTS), torch.nn.ReLU(), output)
    arguments = network, epsilon.get("epsilon", 0), "trainable_epsilon" in epsilon
    if edge_inputs:
        ours, theirs = (
            nn.Gine(WIDTH, edge_inputs, OUTPUTS, **settings, **epsilon),
            pyg.GINEConv(*arguments, edge_inputs),
        )
    else:
        ours, theirs = nn.Gin(WIDTH, OUTPUTS, **settings, **epsilon), pyg.GINConv(*arguments)
    check_convolution(ours, theirs, topology, inputs_for(topology, edge_inputs=edge_inputs))


@three_kinds
@pytest.mark.parametrize(
    "settings", [{}, {"bases": 2}, {"blocks": 2, "root_weight": False}, {"reduce": "sum", "bias": False}]
)
def test_relational_gcn(topology, target_inputs, settings):
    types = np.arange(topology.edge_count) % TYPES
    ours = nn.RelationalGcn(WIDTH, OUTPUTS, TYPES, target_inputs=target_inputs, **settings)
    renamed = {"bases": "num_bases", "blocks": "num_blocks", "reduce": "aggr"}
    settings = {renamed.get(name, name): value for name, value in settings.items()}
    theirs = pyg.RGCNConv(widths(target_inputs), OUTPUTS, TYPES, **settings)
    check(
        ours,
        theirs,
        inputs_for(topology, target_inputs),
        lambda x: ours(nn.Relations(topology, types, TYPES), x),
        lambda x: theirs(x, edge_index(topology), torch.tensor(types)),
    )


@weighted_or_not
@pytest.mark.parametrize(("topology", "steps", "reduce"), [(DIRECTED, 3, "sum"), (BIPARTITE, 1, "mean")])
def test_gated_graph(topology, steps, reduce, weighted):
    ours = nn.GatedGraph(WIDTH, 1, steps=steps, untied=True, reset_after=True, reduce=reduce)
    theirs = pyg.GatedGraphConv(WIDTH, steps, reduce)
    check(
        ours,
        theirs,
        inputs_for(topology, weighted=weighted),
        lambda **given: ours(nn.Relations(topology, [0] * topology.edge_count, 1), **given),
        lambda x, weights=None: as_one_graph(theirs, topology, x, weights),
    )


@both_kinds
@pytest.mark.parametrize("settings", MLPS)
@pytest.mark.parametrize("reduce", ["max", "mean"])
def test_edge_conv(topology, settings, reduce):
    ours = nn.EdgeConv(WIDTH, OUTPUTS, reduce=reduce, **settings)
    theirs = pyg.EdgeConv(mlp_for(2 * WIDTH, OUTPUTS, **settings), reduce)
    check_convolution(ours, theirs, topology, inputs_for(topology))


@both_kinds
@with_edges_or_not
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"aggregators": ["var", "sum"], "scalers": ["attenuation", "identity"]},
        {"towers": 2},
        {"scalers": ["linear", "amplification", "inverse_linear"], "trainable_deltas": True},
        {"scalers": ["inverse_linear"], "activation": "tanh", "message_layers": 2, "update_layers": 2},
        {"towers": 2, "split_inputs": True, "message_layers": 2, "update_layers": 3},
    ],
)
def test_pna(topology, edge_inputs, settings):
    mean, log_mean = topology.in_degrees.mean(), np.log1p(topology.in_degrees).mean()
    ours = nn.Pna(WIDTH, OUTPUTS, log_mean, mean_degree=mean, edge_inputs=edge_inputs, **settings)
    theirs = pyg.PNAConv(
        WIDTH,
        OUTPUTS,
        settings.get("aggregators", ["mean", "min", "max", "std"]),
        settings.get("scalers", ["identity", "amplification", "attenuation"]),
        torch.tensor(np.bincount(topology.in_degrees)),
        edge_inputs,
        ours.towers,
        ours.message_layers,
        ours.update_layers,
        ours.split_inputs,
        ours.activation,
        train_norm=ours.trainable_deltas,
    )
    assert ours.delta.numpy() == pytest.approx(theirs.aggr_module.avg_deg_log.item())
    check(
        ours,
        theirs,
        inputs_for(topology, edge_inputs=edge_inputs),
        lambda **given: ours(topology, **given),
        lambda x, edges=None: as_one_graph(theirs, topology, x, edges),
    )


@pytest.mark.parametrize("topology", [DIRECTED, BATCH], ids=["one", "batch"])
@pytest.mark.parametrize("is_local", [False, True])
@pytest.mark.parametrize(
    ("norm", "activation"), [("batch", "relu"), ("layer", "gelu"), ("graph_layer", "relu"), (None, "relu")]
)
def test_gps(topology, is_local, norm, activation):
    ours = dg.Module()
    ours.gps = nn.Gps(WIDTH, HEADS, norm=norm, activation=activation)
    ours.local = nn.GraphSage(WIDTH, WIDTH) if is_local else None
    settings = norm_settings(norm)
    theirs = pyg.GPSConv(WIDTH, pyg.SAGEConv(WIDTH, WIDTH) if is_local else None, HEADS, act=activation, **settings)
    check(
        ours,
        theirs,
        inputs_for(topology),
        lambda x: ours.gps(topology, x, ours.local(topology, x) if is_local else None),
        lambda x: theirs(x, edge_index(topology), owners(topology)),
        rename=lambda name: name.replace("conv.", "local.") if name.startswith("conv.") else f"gps.{name}",
    )


@pytest.mark.parametrize("causal", [False, True])
def test_the_weights_of_multi_head_attention(causal):
    ours, theirs = nn.MultiHeadAttention(WIDTH, HEADS, causal=causal), torch.nn.MultiheadAttention(WIDTH, HEADS)
    hidden = torch.ones(5, 8, dtype=torch.bool).triu(4) if causal else None
    check(
        ours,
        theirs,
        inputs_for(BIPARTITE),
        lambda x: (ours(x[1], x[0]), ours.weights(x[1], x[0])),
        lambda x: theirs(x[1], x[0], x[0], attn_mask=hidden, average_attn_weights=False),
    )


@pytest.mark.parametrize("topology", [DIRECTED, BATCH], ids=["one", "batch"])
@pytest.mark.parametrize("ratio", [0.1, 0.5, 0.8])
def test_top_k_pooling(topology, ratio):
    ours, theirs, graphs = nn.TopKPooling(WIDTH, ratio), pyg.TopKPooling(WIDTH, ratio), []

    def call_ours(x):
        kept, x = ours(topology, x)
        graphs.append([each.tolist() for each in (edge_index(kept), owners(kept), kept.parent_nodes)])
        return x

    def call_theirs(x):
        x, edges, _, batch, nodes, _ = theirs(x, edge_index(topology), batch=owners(topology))
        graphs.append([each.tolist() for each in (edges, batch, nodes)])
        return x

    check(ours, theirs, inputs_for(topology), call_ours, call_theirs)
    assert graphs[0] == graphs[1]


@pytest.mark.parametrize("topology", [DIRECTED, BATCH], ids=["one", "batch"])
@pytest.mark.parametrize("settings", [{"hidden": []}, {"hidden": [5], "activation": "tanh"}])
@pytest.mark.parametrize("has_values", [False, True])
def test_attention_pooling(topology, settings, has_values):
    ours = nn.AttentionPooling(WIDTH, **settings)
    gate = torch.nn.Sequential(mlp_for(WIDTH, 1, **settings))
    theirs = pyg.AttentionalAggregation(gate, torch.nn.Tanh() if has_values else None)
    check(
        ours,
        theirs,
        inputs_for(topology),
        lambda x: ours(topology, x, x.tanh() if has_values else None),
        lambda x: theirs(x, owners(topology)),
    )


@both_kinds
def test_dot_product(topology):
    ours, theirs = nn.DotProduct(), pyg.InnerProductDecoder()
    shift = torch.tensor([[0], [topology.source_count * (topology is BIPARTITE)]])
    check(
        ours,
        theirs,
        inputs_for(topology),
        lambda x: ours(topology, x),
        lambda x: theirs(torch.cat(leaves([x])), edge_index(topology) + shift, sigmoid=False),
    )


@both_kinds
def test_dist_mult(topology):
    shift, types = topology.source_count * (topology is BIPARTITE), np.arange(topology.edge_count) % TYPES
    model, theirs = dg.Module(), pyg.DistMult(shift + topology.target_count, TYPES, WIDTH)
    model.nodes, model.own = dg.Parameter(np.zeros((shift + topology.target_count, WIDTH))), nn.DistMult(WIDTH, TYPES)

    def call_ours():
        sources, targets = model.nodes[: topology.source_count], model.nodes[shift:]
        scores = model.own(topology, (sources, targets) if shift else sources, types)
        return scores, model.own.score_all(sources[topology.sources], types, targets).pick(topology.targets)

    def call_theirs():
        sources, targets = edge_index(topology)
        return (theirs(sources, torch.tensor(types), targets + shift),) * 2

    check(model, theirs, {}, call_ours, call_theirs, rename={"node_emb.weight": "nodes", "rel_emb": "own.rel_emb"})

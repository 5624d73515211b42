"""Layers that have loaded their namesakes' weights give the same results. The graph layers have a file of their own."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dyngrad as dg
from dyngrad import nn

torch = pytest.importorskip("torch")
pyg = pytest.importorskip("torch_geometric.nn")
from safetensors.torch import save_file  # noqa: E402

tn = torch.nn
X = np.random.default_rng(1).normal(size=(5, 4)).astype("float32")
UNITS = [(nn.Lstm, "LSTM", {}), (nn.Gru, "GRU", {"reset_after": True}), (nn.SimpleRnn, "RNN", {})]


def load(ours, theirs):
    torch.manual_seed(1)
    for name, tensor in theirs.eval().state_dict().items():
        if tensor.is_floating_point():
            tensor.uniform_(0.3 if "running_var" in name else -0.7, 0.7)
    dg.load_pytorch(ours, theirs)


def assert_same(call, expected):
    with dg.Graph(training=False):
        assert_allclose(call().numpy(), expected.detach(), rtol=1e-4, atol=1e-5)


def test_a_sequential():
    ours = [nn.Embedding(5, 4), nn.Linear(4, 4), nn.BatchNorm(4), dg.tanh, nn.LayerNorm(4)]
    theirs = tn.Sequential(tn.Embedding(5, 4), tn.Linear(4, 4), tn.BatchNorm1d(4), tn.Tanh(), tn.LayerNorm(4))
    load(ours, theirs)
    assert_same(lambda: ours[4](ours[3](ours[2](ours[1](ours[0]([3, 0]))))), theirs(torch.tensor([3, 0])))


@pytest.mark.parametrize(("unit", "name", "options"), UNITS)
@pytest.mark.parametrize("bidirectional", [False, True])
def test_recurrent_stacks(unit, name, options, bidirectional):
    ours = nn.BiRnn(unit, 4, [3, 3], **options) if bidirectional else unit(4, [3, 3], **options)
    theirs = getattr(tn, name)(4, 3, 2, bidirectional=bidirectional)
    load(ours, theirs)
    expected = theirs(torch.tensor(X))[0]
    assert_same(lambda: dg.stack(ours(X)), expected)
    assert_same(lambda: ours.scan(X) if bidirectional else ours.scan(X)[0], expected)


@pytest.mark.parametrize(("unit", "name", "options"), UNITS)
def test_cells(unit, name, options):
    ours, theirs = unit(4, 3, **options), getattr(tn, f"{name}Cell")(4, 3)
    load(ours, theirs)
    state = theirs(torch.tensor(X), theirs(torch.tensor(-X)))
    assert_same(lambda: ours.step(X, ours.step(-X)).output, state[0] if name == "LSTM" else state)


@pytest.mark.parametrize("norm_first", [False, True])
@pytest.mark.parametrize(("activation", "causal"), [("relu", False), ("gelu", True)])
def test_the_encoder_layer(norm_first, activation, causal):
    settings = {"norm_first": norm_first, "activation": activation, "dropout": 0.5}
    ours = nn.TransformerEncoderLayer(4, 2, 7, epsilon=0.1, causal=causal, attention_dropout=0.5, **settings)
    theirs = tn.TransformerEncoderLayer(4, 2, 7, layer_norm_eps=0.1, **settings)
    load(ours, theirs)
    x = torch.tensor(X, requires_grad=True)
    expected = theirs(x, torch.ones(5, 5, dtype=torch.bool).triu(1) if causal else None)
    expected.square().sum().backward()
    assert_same(lambda: ours(X), expected)
    with dg.Graph(training=False, gradients=True):
        own = dg.Parameter(X)
        ours(own).square().sum().backward()
    assert_allclose(own.grad, x.grad, rtol=1e-4, atol=1e-5)


def test_per_relation():
    ring = dg.Topology(range(5), [1, 2, 3, 4, 0])
    typed = dg.TypedTopology.from_plain(ring)
    relation = tuple(typed.relations[0])
    ours, theirs = nn.PerRelation(typed, lambda _: nn.GraphSage(4, 3)), pyg.HeteroConv({relation: pyg.SAGEConv(4, 3)})
    load(ours, theirs)
    edges = torch.tensor(np.stack([ring.sources, ring.targets]))
    assert_same(lambda: ours(typed, {"node": X})["node"], theirs({"node": torch.tensor(X)}, {relation: edges})["node"])


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_each_source_in_each_type(tmp_path, dtype):
    state = tn.Linear(4, 3).to(dtype).state_dict()
    save_file(state, tmp_path / "safe")
    torch.save(state, tmp_path / "zip")
    for source in state, tmp_path / "safe", str(tmp_path / "zip"):
        ours = nn.Linear(4, 3)
        dg.load_pytorch(ours, source)
        assert_array_equal(ours.weight.numpy(), state["weight"].float().T)


def pna(aggregators):
    return pyg.PNAConv(4, 4, aggregators, ["identity", "amplification", "attenuation"], torch.tensor([1, 2]))


def sequential(*middle):
    return tn.Sequential(tn.Linear(4, 4), *middle, tn.Linear(4, 4))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: (nn.Gru(4, 3), tn.GRU(4, 3)), "reset_after=True"),
        (lambda: (nn.Lstm(4, 3, layer_norm=True), tn.LSTM(4, 3)), "no layer norm"),
        (lambda: (nn.CoupledLstm(4, 3), tn.LSTM(4, 3)), "only Lstm"),
        (lambda: (nn.TreeLstm(4, 3), tn.LSTM(4, 3)), "no namesake"),
        (lambda: (nn.Lstm(4, 3), tn.LSTM(4, 3, proj_size=2)), "proj_size"),
        (lambda: (nn.Lstm(4, 3), tn.GRU(4, 3)), "does not fit"),
        (lambda: (nn.SimpleRnn(4, 3), tn.RNN(4, 3, nonlinearity="relu")), "nonlinearity"),
        (lambda: (nn.MultiHeadAttention(4, 2), tn.MultiheadAttention(4, 2, add_bias_kv=True)), "add_bias_kv"),
        (lambda: (nn.MultiHeadAttention(4, 2), tn.MultiheadAttention(4, 2, kdim=3)), "kdim"),
        (lambda: (nn.MultiHeadAttention(4, 2), tn.MultiheadAttention(4, 1)), "heads is 2"),
        (lambda: (nn.TransformerEncoderLayer(4, 2, 6, norm_first=True), tn.TransformerEncoderLayer(4, 2, 6)), "first"),
        (lambda: (nn.TransformerEncoderLayer(4, 2, 6, activation="gelu"), tn.TransformerEncoderLayer(4, 2, 6)), "relu"),
        (lambda: ([nn.LayerNorm(4)], tn.Sequential(tn.LayerNorm(4, eps=0.1))), "epsilon"),
        (lambda: (nn.Mlp([4, 4, 4]), sequential(tn.Tanh())), "Tanh"),
        (lambda: (nn.Mlp([4, 4, 4]), sequential(tn.Dropout())), "has none"),
        (lambda: (nn.Mlp([4, 4, 4], norm="layer"), pyg.MLP([4, 4, 4], norm="layer_norm")), "graph_layer"),
        (lambda: (nn.EdgeConv(2, 4, hidden=[4]), pyg.EdgeConv(sequential(tn.ReLU()).append(tn.ReLU()))), "ends with"),
        (lambda: (nn.Pna(4, 4, 1.0, aggregators=["min", "max"]), pna(["max", "min"])), "aggregators"),
        (lambda: (nn.Mlp([4, 4, 4], norm="batch"), sequential(tn.ReLU(), tn.BatchNorm1d(4))), "straight after"),
        (lambda: (nn.Gin(4, 4), pyg.GINConv(sequential(tn.ReLU()))), "has no bias"),
        (lambda: (nn.Gin(4, 4, hidden=[4]), pyg.GINConv(sequential(tn.ReLU()), eps=0.5)), "epsilon is 0"),
        (lambda: (nn.GraphSage(4, 3), pyg.GraphConv(4, 3)), "reduce is 'mean'"),
        (lambda: (nn.GatV2(4, 3, share_weights=True), pyg.GATv2Conv(4, 3)), "differ"),
        (lambda: (nn.GatedGraph(4, 1, steps=1), pyg.GatedGraphConv(4, 1)), "reset_after=True"),
    ],
)
def test_a_layer_that_would_differ_is_refused(make, message):
    with pytest.raises(ValueError, match=message):
        dg.load_pytorch(*make(), partial=True)

"""A setting that changes after its layer was made either takes effect, or is refused."""

import pickle

import numpy as np
import pytest

import dyngrad as dg
from dyngrad import nn

RING = dg.Topology([0, 1, 2, 3, 0], [1, 2, 3, 0, 2])
X = np.random.default_rng(0).normal(size=(4, 4))


@pytest.mark.parametrize(
    ("make", "name", "value", "cause"),
    [
        (lambda: nn.Pna(4, 2, 1.0), "mean_log_degree", 2.0, "'delta' starts; call `set`"),
        (lambda: nn.Pna(4, 2, 1.0, mean_degree=2.0), "mean_degree", 3.0, "'linear_delta' starts"),
        (lambda: nn.Pna(4, 2, 1.0), "trainable_deltas", True, "'delta' starts"),
        (lambda: nn.Pna(4, 2, 1.0, edge_inputs=3), "edge_inputs", None, "shapes"),
        (lambda: nn.Pna(4, 2, 1.0), "scalers", ["identity"], "shapes"),
        (lambda: nn.Gat(4, 2, edge_inputs=3), "edge_inputs", None, "shapes.*'edges/weight'"),
        (lambda: nn.Gat(4, 2), "edge_inputs", 3, "shapes.*'edges/weight'"),
        (lambda: nn.Gat(4, 2), "heads", 2, "shapes"),
        (lambda: nn.Gat(4, 2), "has_bias", False, "shapes.*'bias'"),
        (lambda: nn.GatV2(4, 2), "share_weights", True, "shapes.*'target/weight'"),
        (lambda: nn.GraphTransformer(4, 2, gated=True), "gated", False, "shapes"),
        (lambda: nn.Gin(4, 2, trainable_epsilon=True), "trainable_epsilon", False, "shapes"),
        (lambda: nn.Gps(4, norm="batch"), "norm", "layer", "shapes"),
        (lambda: nn.Mlp([4, 3, 2], norm="layer"), "norm", None, "shapes"),
        (lambda: nn.Mlp([4, 3, 2]), "sizes", [4, 3], "shapes"),
        (lambda: nn.RelationalGcn(4, 2, 3, bases=3), "bases", None, "shapes"),
        (lambda: nn.Lstm(4, [3, 3]), "units", (3,), "shapes"),
        (lambda: nn.BiRnn(nn.Lstm, 4, 3, layer_norm=True), "layer_norm", False, "shapes"),
        (lambda: nn.SimpleRnn(4, 3, auxiliary=2), "auxiliary", None, "shapes"),
    ],
)
def test_a_setting_that_the_parameters_follow_from_cannot_change(make, name, value, cause):
    layer = make()
    before = pickle.dumps(layer)
    with pytest.raises(ValueError, match=f"{type(layer).__name__}: {name} cannot change.*{cause}"):
        setattr(layer, name, value)
    assert pickle.dumps(layer) == before
    setattr(layer, name, getattr(layer, name))


@pytest.mark.parametrize(
    ("make", "name", "value"),
    [
        (lambda **more: nn.Pna(4, 2, 1.0, **more), "aggregators", ["sum", "var", "max", "min"]),
        (lambda **more: nn.Pna(4, 2, 1.0, message_layers=2, **more), "activation", "tanh"),
        (lambda **more: nn.GraphSage(4, 2, **more), "normalize", True),
        (lambda **more: nn.Gin(4, 2, trainable_epsilon=True, **more), "epsilon", 0.5),
        (lambda **more: nn.EdgeConv(4, 2, hidden=[3], **{"norm": "layer"} | more), "norm", "graph_layer"),
    ],
)
def test_any_other_setting_takes_effect(graph, make, name, value):
    layer = make()
    before = layer(RING, X).tolist()
    setattr(layer, name, value)
    assert before != layer(RING, X).tolist() == make(**{name: value}).copy_from(layer)(RING, X).tolist()
    assert not isinstance(getattr(layer, name), list)


def test_a_setting_is_checked_as_it_is_at_first():
    with pytest.raises(ValueError, match='"nary" alone takes an arity'):
        nn.TreeLstm(4, 3).arity = 2
    with pytest.raises(ValueError, match="combine is 'median'"):
        nn.PerRelation(dg.TypedTopology.from_plain(RING), {}).combine = "median"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: nn.Pna(4, 2, 1.0, scalers=["linear"]), "needs mean_degree"),
        (lambda: nn.Pna(4, 2, 1.0, mean_degree=0), "mean_degree is 0"),
        (lambda: nn.GatV2(4, 2, share_weights=True, target_inputs=3), "cannot share"),
        (lambda: nn.GraphTransformer(4, 2, root_weight=False, gated=True), "no residual to gate"),
        (lambda: nn.RelationalGcn(4, 2, 3, blocks=4), "do not split into 4 blocks"),
        (lambda: nn.RelationalGcn(4, 2, 3, blocks=0), "do not split into 0 blocks"),
    ],
)
def test_settings_that_do_not_go_together_are_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()

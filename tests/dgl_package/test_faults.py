"""Where DGL goes wrong or is unclear, the right result. Bad input gets an error, and changes nothing."""

import pickle

import dgl
import dgl.function as fn
import numpy as np
import pytest
import torch
import torch.utils.checkpoint
from dgl.ops import edge_softmax
from harness import described, normal, random_graph, typed_graph
from torch import inf, nan, tensor
from torch.testing import assert_close

pytestmark = pytest.mark.usefixtures("each_path")


def vee():
    return dgl.graph(([0, 1], [2, 2]))


@pytest.mark.parametrize(
    ("x", "reducer", "expected", "gradient"),
    [
        ([-5.0, -7, -1], "max", -5, [1.0, 0, 0]),
        ([-inf, -inf, 0], "max", -inf, [1.0, 0, 0]),
        ([inf, 1, 0], "max", inf, [1.0, 0, 0]),
        ([inf, inf, 0], "min", inf, [1.0, 0, 0]),
        ([5.0, 5, 0], "max", 5, [1.0, 0, 0]),
        ([1.0, 5, 0], "max", 5, [0.0, 1, 0]),
        ([nan, 1, 0], "max", nan, [1.0, 0, 0]),
        ([1, nan, 0], "min", nan, [0.0, 1, 0]),
    ],
)
def test_extremes(x, reducer, expected, gradient):
    g = vee()
    g.ndata["x"] = x = tensor(x, requires_grad=True)
    g.update_all(fn.copy_u("x", "m"), getattr(fn, reducer)("m", "y"))
    operation = getattr(dgl.ops, f"copy_u_{reducer}")
    for result in g.ndata["y"], operation(g, x):
        assert_close(result, tensor([0.0, 0, expected]), equal_nan=True)
        assert_close(torch.autograd.grad(result.sum(), x)[0], tensor(gradient))
    assert_close(operation(g, x.detach()), tensor([0.0, 0, expected]), equal_nan=True)
    assert dgl.ops.gspmm(g, "copy_lhs", reducer, x, None, fill=-9)[:2].tolist() == [-9, -9]


def test_an_empty_relation_stays_out_of_a_maximum():
    g = dgl.heterograph({("a", "r", "c"): ([0], [0]), ("b", "s", "c"): ([0], [1])}, {"a": 1, "b": 1, "c": 3})
    g.ndata["x"] = {"a": tensor([-3.0]), "b": tensor([-4.0])}
    g.update_all(fn.copy_u("x", "m"), fn.max("m", "y"))
    g.update_all(fn.copy_u("x", "m"), fn.mean("m", "mean"))
    g.multi_update_all(dict.fromkeys("rs", (fn.copy_u("x", "m"), fn.max("m", "z"))), "max")
    assert [g.nodes["c"].data[name].tolist() for name in ("y", "mean", "z")] == [[-3, -4, 0]] * 3


def test_a_softmax_of_masked_and_large_scores():
    scores = tensor([-inf, -inf, 0, -inf, 1e4, 1e4], requires_grad=True)
    weights = edge_softmax(dgl.graph(([0] * 6, [2, 2, 3, 3, 1, 1])), scores)
    assert weights.tolist() == [0, 0, 1, 0, 0.5, 0.5]
    assert torch.autograd.grad(weights @ torch.arange(6.0), scores)[0].tolist() == [0, 0, 0, 0, -0.25, 0.25]


@pytest.mark.parametrize(
    "function",
    [
        lambda g, x, w: dgl.ops.u_mul_e_sum(g, x, edge_softmax(g, w * dgl.ops.u_dot_v(g, x, x))),
        lambda g, x, w: dgl.ops.u_div_e_max(g, x, w.exp()) * dgl.ops.copy_e_mean(g, dgl.ops.v_sub_u(g, x, x * x)),
        lambda g, x, w: dgl.ops.copy_u_min(g, x) * dgl.ops.u_add_e_sum(g, x[:, :1], w),
    ],
)
def test_three_derivatives_agree_with_doubles(function):
    g, given = random_graph(), (normal(7, 2, 3), normal(18, 2, 1))

    def derivatives(dtype):
        inputs = [each.to(dtype).requires_grad_() for each in given]
        found = [function(g, *inputs)]
        for _ in range(3):
            loss = sum((each / 4).sin().sum() for each in found[-2:])
            found += torch.autograd.grad(loss, inputs, create_graph=True)
        return [each.float() for each in found]

    assert_close(derivatives(torch.float32), derivatives(torch.float64), rtol=1e-3, atol=1e-3)


def test_pytorchs_other_modes():
    g, x = random_graph(), normal(7, 3)
    with torch.inference_mode():
        expected = dgl.ops.copy_u_mean(g, x)

    def mean(x):
        return dgl.ops.copy_u_mean(g, x)

    jacobian = torch.autograd.functional.jacobian(mean, x, vectorize=True)
    assert_close(torch.einsum("ijkl,kl->ij", jacobian, x), expected)
    assert_close(torch.func.jacrev(mean)(x), jacobian)
    assert_close(torch.vmap(mean)(torch.stack([x, -x]))[1], -expected)
    assert_close(mean(x.T.contiguous().T), expected)
    assert mean(x.bfloat16()).dtype == torch.bfloat16 and mean(x[:, :0]).shape == (7, 0)


def test_a_checkpoint_gives_the_same_gradients():
    g, x, layer = random_graph(), normal(7, 3, grad=True), dgl.nn.GATConv(3, 2, 2)
    results = layer(g, x), torch.utils.checkpoint.checkpoint(layer, g, x, use_reentrant=False)
    assert_close(*(torch.autograd.grad(each.sin().sum(), x) for each in results))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("shape", [(), (2,)])
def test_long_sums_of_16_bits(dtype, shape):
    g, x = dgl.graph((range(4096), [0] * 4096)), torch.ones(4096, *shape, dtype=dtype, requires_grad=True)
    (gradient,) = torch.autograd.grad(dgl.ops.copy_v(g, x).sum(), x)
    for found, expected in [
        (dgl.ops.copy_u_sum(g, x), 4096),
        (dgl.ops.copy_e_mean(g, 32 * x), 32),
        (edge_softmax(g, x), 1 / 4096),
        (gradient, 4096),
    ]:
        assert found.dtype == dtype and (found[0] == expected).all()


def test_torch_loads_graphs_by_default(tmp_path):
    graphs = [dgl.batch([typed_graph(), typed_graph()]), dgl.to_block(random_graph()), dgl.graph(([], []))]
    graphs[2].set_n_initializer(dgl.init.zero_initializer)
    torch.save(graphs, tmp_path / "graphs.pt")
    assert described(torch.load(tmp_path / "graphs.pt")) == described(graphs)


def test_another_device_takes_the_general_path():
    g = dgl.batch([random_graph(), random_graph()]).to("meta")
    g.edata["a"] = edge_softmax(g, g.edata["w"])
    g.update_all(fn.u_mul_e("x", "a", "m"), fn.max("m", "y"))
    g.update_all(lambda edges: {"m": edges.src["y"]}, lambda nodes: {"z": nodes.mailbox["m"].sum(1)})
    pooled = dgl.mean_nodes(g, "z")
    assert pooled.is_meta and pooled.shape == (2, 3) and g.edges()[0].is_meta and g.in_degrees().is_meta
    with pytest.raises(dgl.DGLError, match="'x' is on cpu, but the graph is on meta"):
        g.ndata["x"] = normal(14)


def test_features_without_rows_survive_a_batch():
    g = dgl.graph(([], []), num_nodes=1)
    g.edata["w"] = torch.zeros(0, 3)
    assert dgl.batch([g, g]).edata["w"].shape == (0, 3)


def test_a_layer_runs_where_nodes_receive_nothing():
    x = normal(3, 2, grad=True)
    for layer in dgl.nn.GraphConv(2, 2), dgl.nn.GATConv(2, 2, 1), dgl.nn.AGNNConv():
        result = layer(vee(), x)
        assert not result[:2].any() and result[2].all() and torch.autograd.grad(result.sum(), x)[0].isfinite().all()


def test_attention_is_the_same_on_renumbered_edges(monkeypatch):
    g, x, layer = random_graph(), normal(7, 3, grad=True), dgl.nn.GATConv(3, 2, 2)
    expected = layer(g, x)
    monkeypatch.setattr("dgl._edges._MANY", 0)
    for result in layer(g, x), layer(g, x):
        assert_close(result, expected)
        assert_close(*(torch.autograd.grad(it.sin().sum(), x, retain_graph=True) for it in (result, expected)))


def test_a_block_with_given_sources():
    block = dgl.to_block(vee(), [2], src_nodes=[1, 2, 0])
    assert block.srcdata[dgl.NID].tolist() == [1, 2, 0] and [it.tolist() for it in block.edges()] == [[2, 0], [0, 0]]


def test_ids_of_either_width_and_any_stride():
    assert vee().int().in_degrees(tensor([2, 9, 0])[::2]).tolist() == [2, 0]
    assert vee().in_degrees(tensor([2], dtype=torch.int32)).tolist() == [2]
    assert dgl.batch([vee().int(), vee()]).edges()[1].tolist() == [2, 2, 5, 5]


def test_messages_are_in_order_of_edge_id():
    g = dgl.graph(([2, 0, 1], [3, 3, 3]))
    g.edata["id"] = torch.arange(3)
    g.send_and_recv([2, 0, 1], fn.copy_e("id", "m"), lambda nodes: {"order": nodes.mailbox["m"]})
    assert g.ndata["order"][3].tolist() == [0, 1, 2]


def test_a_batch_of_some_edges_knows_their_ids():
    g = dgl.graph(([4, 0, 2], [1, 3, 4]))
    g.apply_edges(lambda edges: {"ids": torch.stack(edges.edges(), 1)}, [2, 0])
    assert g.edata["ids"].tolist() == [[4, 1, 0], [0, 0, 0], [2, 4, 2]]


def test_what_a_graph_takes_and_gives_is_not_its_structure():
    sources = tensor([0, 1])
    g = dgl.graph((sources, [2, 2]))
    g.apply_edges(lambda edges: {"u": edges.edges()[0].zero_()})
    for ids in sources, g.edges()[0], g.in_degrees(), g.batch_num_nodes():
        ids.zero_()
    assert dgl.ops.copy_u_mean(g, tensor([1.0, 3, 0])).tolist() == [0, 0, 2] and g.batch_num_nodes().tolist() == [3]
    assert described(pickle.loads(pickle.dumps(g))) == described(g)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda g: dgl.graph(([2**32 + 1], [0]), idtype=torch.int32), "the id 4294967297"),
        (lambda g: dgl.graph((tensor([0.5]), [0])), "holds float32"),
        (lambda g: dgl.graph(([0, 1], [0])), "2 sources and 1 destinations"),
        (lambda g: dgl.graph(([0], [0]), num_nodes=-1), "num_nodes is -1"),
        (lambda g: g.in_degrees(7), "the id 7, but the graph has 7"),
        (lambda g: g.out_edges([-1]), "the id -1"),
        (lambda g: g.find_edges(np.zeros((2, 2), int)), r"the shape \(2, 2\)"),
        (lambda g: g.add_edges([0, -1], [1, 1]), "the id -1"),
        (lambda g: g.add_edges([0, 9], [1, 1], {"w": normal(2, 5)}), r"'w' has Scheme\(shape=\(3,\)"),
        (lambda g: g.add_nodes(2, {"x": normal(3, 3)}), "expected 2 rows"),
        (lambda g: g.add_nodes(2**31), "a count from 0"),
        (lambda g: g.remove_edges([0, 18]), "the graph has 18 edges"),
        (lambda g: g.remove_nodes([0, 7]), "the graph has 7 nodes"),
        (lambda g: g.ndata.update({"x": normal(8)}), r"'x' has the shape \(8,\); expected 7 rows"),
        (lambda g: g.ndata.update({"x": np.zeros(7)}), "expected a tensor"),
        (lambda g: g.nodes["absent"], "no node type 'absent'"),
        (lambda g: g.edges(etype="absent"), "no edge type 'absent'"),
        (lambda g: g.apply_nodes(lambda nodes: {"a": normal(7), "b": normal(6)}), "'b' has the shape"),
        (lambda g: g.apply_edges(lambda edges: None), "expected a dict"),
        (lambda g: g.update_all(fn.copy_u("absent", "m"), fn.sum("m", "y")), "the source nodes lack 'absent'"),
        (lambda g: g.update_all(fn.copy_u("x", "m"), fn.sum("other", "y")), "reads the message 'other'"),
        (lambda g: g.update_all(fn.copy_u("x", "m"), lambda nodes: {"y": nodes.mailbox["m"]}), "'y' has Scheme"),
        (lambda g: dgl.ops.copy_u_sum(g, normal(6, 3)), "but there are 7 source nodes"),
        (lambda g: dgl.ops.u_mul_e_sum(g, normal(7), normal(18).double()), "float32 on cpu and torch.float64"),
        (lambda g: edge_softmax(g, normal(7)), "but there are 18 edges"),
        (lambda g: dgl.unbatch(g, [3, 4], [9, 9]), "has a node of another member"),
        (lambda g: dgl.unbatch(g, [3, 3], [9, 9]), "6 nodes in all"),
        (lambda g: dgl.batch([g, typed_graph()]), "different types"),
        (lambda g: g.shared_memory("name"), "DGLGraph.shared_memory is left out"),
        (lambda g: dgl.distributed.optim.SparseAdam([]), "dgl.distributed.optim.SparseAdam is left out"),
        (lambda g: dgl.data.CoraGraphDataset(), "left out.*load_graphs"),
    ],
)
def test_a_bad_call_names_its_cause_and_changes_nothing(call, cause):
    g = random_graph()
    before = described(g)
    with pytest.raises(dgl.DGLError, match=cause):
        call(g)
    assert described(g) == before

"""The samplers' chances, their seeds and their errors, which no recorded draw of DGL's can show."""

import pickle

import dgl
import pytest
import torch
from dgl import dataloading, sampling
from harness import described, normal, random_graph, typed_graph
from torch import tensor
from torch.testing import assert_close

TRIALS = 4000


def star():
    g = dgl.graph(([1, 2, 3, 4], [0] * 4))
    g.edata["p"] = tensor([1.0, 0, 3, 4])
    return g


def assert_shares(ids, expected, count=TRIALS):
    assert_close(ids.bincount(minlength=len(expected)) / count, tensor(expected), atol=0.03, rtol=0)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"fanout": 2}, [0.5] * 4),
        ({"fanout": 1, "prob": "p"}, [1 / 8, 0, 3 / 8, 0.5]),
        ({"fanout": 1, "prob": "p", "replace": True, "exclude_edges": [3]}, [0.25, 0, 0.75, 0]),
        ({"fanout": 2, "exclude_edges": [1]}, [2 / 3, 0, 2 / 3, 2 / 3]),
    ],
)
def test_each_edge_has_its_chance(options, expected):
    assert_shares(sampling.sample_neighbors(star(), [0] * TRIALS, **options).edata[dgl.EID], expected)
    sampler = dataloading.NeighborSampler([options["fanout"]], prob=options.get("prob"), replace="replace" in options)
    (block,) = sampler.sample(star(), [0] * TRIALS, options.get("exclude_edges"))[2]
    assert_shares(block.edata[dgl.EID], expected)


def test_weights_that_change_in_place_are_seen():
    g, sampler = star(), dataloading.NeighborSampler([1], prob="p")
    for edge in range(4):
        g.edata["p"].numpy()[:] = torch.arange(4) == edge
        assert sampler.sample(g, [0])[2][0].edata[dgl.EID].tolist() == [edge]


def test_a_typed_graph_that_has_grown_is_sampled_whole():
    g, sampler = typed_graph(), dataloading.NeighborSampler([-1])
    for _ in range(3):
        assert sampler.sample(g, {"user": [4]})[2][0].num_edges() == g.in_degrees(4, "follows")
        g.add_edges(0, 4, etype="follows")


def test_outgoing_edges_are_turned_toward_the_seeds():
    inputs, _, (block,) = dataloading.NeighborSampler([-1], "out").sample(star(), tensor([3]))
    assert inputs.tolist() == [3, 0] and described(block.edges()) == described((tensor([1]), tensor([0])))


@pytest.mark.parametrize(("prob", "iterations"), [(None, 0), (None, -1), ("p", 1)])
def test_labor_shares_neighbours_and_keeps_the_mean(prob, iterations):
    g = random_graph(100, 4000)
    g.edata["p"], seeds = normal(4000).sigmoid(), torch.arange(20)
    sampler = dataloading.LaborSampler([5], prob=prob, importance_sampling=iterations)
    blocks = [sampler.sample(g, seeds)[2][0] for _ in range(60)]
    plain = dataloading.NeighborSampler([5]).sample(g, seeds)[0]
    assert sum(it.num_src_nodes() for it in blocks) / 60 < 0.8 * len(plain)
    assert 3.5 < sum(it.num_edges() for it in blocks) / 60 / 20 < 6.5

    def means(g, x, weights):
        return dgl.ops.u_mul_e_sum(g, x[:, 0], weights) / dgl.ops.copy_e_sum(g, weights).clamp(min=1e-9)

    found = [means(it, it.srcdata["x"], it.edata.get("edge_weights", torch.ones(it.num_edges()))) for it in blocks]
    expected = means(g, g.ndata["x"], g.edata["p"] if prob else torch.ones(4000))[:20]
    assert_close(torch.stack(found).mean(0), expected, atol=0.2, rtol=0)


def test_walks_by_weight_and_with_ends():
    g = star().reverse(copy_edata=True)
    traces, _ = sampling.random_walk(g, [0] * TRIALS, length=2, prob="p", restart_prob=0.5)
    assert_shares(traces[:, 1] + 1, [0.5, 0, 1 / 16, 0, 3 / 16, 0.25])
    assert (traces[:, 2] == -1).all()
    triangle = dgl.to_bidirected(dgl.graph(([0, 1, 1, 2], [1, 2, 3, 0])))
    walks = sampling.node2vec_random_walk(triangle, [0] * 2 * TRIALS, 0.25, 2, 2)
    assert_shares(ends := walks[walks[:, 1] == 1, 2], [4 / 5.5, 0, 1 / 5.5, 0.5 / 5.5], len(ends))


@pytest.mark.parametrize("replace", [True, False])
def test_absent_edges(replace):
    g = random_graph(8, 30)
    sources, targets = sampling.global_uniform_negative_sampling(g, 20, replace=replace)
    assert len(sources) == 20 and not g.has_edges_between(sources, targets).any() and (sources != targets).all()
    assert dgl.graph((sources, targets)).is_multigraph == replace


def loaded(g, **options):
    dgl.seed(1)
    torch.manual_seed(1)
    negatives = dataloading.negative_sampler.Uniform(2)
    sampler = dataloading.as_edge_prediction_sampler(dataloading.NeighborSampler([2, 2]), "self", None, None, negatives)
    return list(dataloading.DataLoader(g, torch.arange(40), sampler, batch_size=9, shuffle=True, **options))


def test_samples_follow_the_seed_with_any_number_of_workers():
    g = random_graph(50, 400)
    assert described(loaded(g)) == described(loaded(g, num_workers=1)) == described(loaded(g, num_workers=2))
    assert described(pickle.loads(pickle.dumps(loaded(g)))) == described(loaded(g))


@pytest.mark.parametrize("workers", [0, 2])
def test_a_learnt_feature_gets_its_gradient_through_a_loader(workers):
    g = random_graph(50, 400)
    inputs, *_, blocks = loaded(g, num_workers=workers)[0]
    assert_close(blocks[0].srcdata["x"], g.ndata["x"][inputs])
    x = g.ndata["x"].requires_grad_()
    loaded(g, num_workers=workers)[0][-1][0].srcdata["x"].sum().backward()
    assert x.grad[:, 0].nonzero()[:, 0].tolist() == sorted(inputs.tolist())


@pytest.mark.parametrize("workers", [0, 2])
def test_a_bad_seed_is_an_error_in_a_worker_too(workers):
    loader = dataloading.DataLoader(star(), [0, 10**9], dataloading.NeighborSampler([2]), num_workers=workers)
    with pytest.raises(dgl.DGLError, match="the id 1000000000, but the graph has 5"):
        list(loader)


def on_a_rank(rank, folder):
    torch.distributed.init_process_group("gloo", f"file://{folder}/group", world_size=2, rank=rank)
    seen = dgl.multiprocessing.shared_tensor((2, 5))
    loader = dataloading.DataLoader(star(), range(5), dataloading.NeighborSampler([1]), use_ddp=True, shuffle=True)
    seen[rank, torch.cat([seeds for _, seeds, _ in loader])] = 1
    torch.distributed.barrier()
    assert seen.sum(1).tolist() == [3, 3] and seen.sum(0).min() == 1


def test_ranks_share_the_indices_and_a_tensor(tmp_path):
    ranks = [dgl.multiprocessing.get_context("fork").Process(target=on_a_rank, args=(it, tmp_path)) for it in (0, 1)]
    for rank in ranks:
        rank.start()
    for rank in ranks:
        rank.join()
    assert [rank.exitcode for rank in ranks] == [0, 0]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda g: sampling.random_walk(g, [10**9], length=2), "the id 1000000000, but the graph has 5"),
        (lambda g: sampling.sample_neighbors(g, [10**9], 2), "the id 1000000000, but the graph has 5"),
        (lambda g: dgl.bfs_nodes_generator(g, 10**9), "the id 1000000000, but the graph has 5"),
        (lambda g: dgl.topological_nodes_generator(dgl.graph(([0, 1, 2], [1, 2, 1]))), "cycle.*[12].*[12]"),
        (lambda g: sampling.sample_neighbors(g, [0], -2), "the fanout is -2"),
        (lambda g: sampling.sample_neighbors(g, [0] * 9, 2**30, replace=True), "more than the limit"),
        (lambda g: sampling.sample_neighbors(g, [0], 1, prob="absent"), "no feature 'absent'"),
        (lambda g: sampling.sample_neighbors(g, [0], 1, prob="bad"), "edge 0 has the weight -1"),
        (lambda g: sampling.random_walk(g, [1], length=1, prob="bad"), "edge 0 has the weight -1"),
        (lambda g: sampling.random_walk(g, [1], length=1, restart_prob=2), "the chance to end is 2"),
        (lambda g: sampling.random_walk(typed_graph(), [1], metapath=["likes", "follows"]), "cannot follow"),
        (lambda g: sampling.sample_neighbors(typed_graph(), {"user": [0]}, {"likes": 1}), "lack the edge type"),
        (lambda g: dgl.to_block(g, [1]), "ends at node 0 of '_N', which is not among"),
        (lambda g: dgl.node_subgraph(g, tensor([True])), r"the mask has the shape \(1,\)"),
        (lambda g: dgl.knn_graph(tensor([[0.0], [torch.nan]]), 2), "finite|NaN"),
        (lambda g: dgl.nn.GraphConv(2, 2)(g, normal(4, 2)), "but there are 5"),
        (lambda g: dgl.nn.RelGraphConv(2, 2, 3)(g, normal(5, 2), tensor([0, 1, 2, 3])), "has 3 edge types"),
        (lambda g: dgl.metis_partition(g, 2), "left out.*pymetis"),
    ],
)
def test_a_bad_call_names_its_cause(call, cause):
    g = star()
    g.edata["bad"] = -g.edata["p"]
    with pytest.raises(dgl.DGLError, match=cause):
        call(g)

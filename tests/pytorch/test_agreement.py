"""Wrapped models against the same models in PyTorch alone. With `-s`, each test prints its largest differences."""

import copy

import numpy as np
import pytest

import dyngrad as dg

torch = pytest.importorskip("torch")
from dyngrad.torch import Wrapper  # noqa: E402

INPUTS, WIDTH, HEADS = 5, 8, 2


class TreeLstm(dg.Module):
    """A binary Tree-LSTM. `x` has a row for each node of all the trees, of which the leaves' count."""

    def __init__(self):
        self.leaves = dg.nn.Linear(WIDTH, 2 * WIDTH)
        self.gates = dg.nn.Linear(2 * WIDTH, 5 * WIDTH)
        self.output = dg.nn.Linear(WIDTH, 3)

    @dg.cell
    def leaf(self, x):
        o, c = self.leaves(x).chunks(2)
        return o.sigmoid() * c.tanh(), c

    @dg.cell
    def pair(self, h1, c1, h2, c2):
        i, o, u, f1, f2 = self.gates(dg.concat([h1, h2], axis=-1)).chunks(5)
        c = i.sigmoid() * u.tanh() + f1.sigmoid() * c1 + f2.sigmoid() * c2
        return o.sigmoid() * c.tanh(), c

    def by_recursion(self, x, forest):
        def state(node):
            if not forest.in_degree(node):
                return self.leaf(x[node])
            left, right = forest.predecessors(node)
            return self.pair(*state(left), *state(right))

        return self.output(dg.stack([state(root)[0] for root in roots(forest)]))

    def by_fold(self, x, forest):
        def states(level):
            if not level.has_children:
                return self.leaf(level.node_rows(x))
            left, right = level.children(2)
            return self.pair(*left, *right)

        h, _ = forest.fold(states)
        return self.output(h[roots(forest)])


def roots(forest):
    return np.flatnonzero(forest.out_degrees == 0)


def linear(weights, name, x):
    return x @ weights[f"{name}/weight"] + weights[f"{name}/bias"]


def tree_lstm_in_torch(weights, x, forest):
    def state(node):
        children = forest.predecessors(node)
        if len(children):
            (h1, c1), (h2, c2) = map(state, children)
            i, o, u, f1, f2 = linear(weights, "gates", torch.cat([h1, h2])).chunk(5)
            c = i.sigmoid() * u.tanh() + f1.sigmoid() * c1 + f2.sigmoid() * c2
        else:
            o, c = linear(weights, "leaves", x[node]).chunk(2)
        return o.sigmoid() * c.tanh(), c

    return linear(weights, "output", torch.stack([state(root)[0] for root in roots(forest)]))


class Gnn(dg.Module):
    """A convolution, attention with heads, and a mean over each graph."""

    def __init__(self):
        self.convolution = dg.nn.Gcn(WIDTH, WIDTH)
        self.keys = dg.nn.Linear(WIDTH, WIDTH)
        self.output = dg.nn.Linear(WIDTH, 3)

    def __call__(self, x, batch):
        h = self.convolution(batch, x).tanh()
        keys, h = (each.reshape((-1, HEADS, WIDTH // HEADS)) for each in (self.keys(h), h))
        scores = batch.at_sources(keys).dot(batch.at_targets(h)).to_edges()
        h = batch.aggregate(h, weights=batch.edge_softmax(scores)).reshape((-1, WIDTH))
        return self.output(batch.readout(h, "mean"))


def gnn_in_torch(weights, x, batch):
    adjacency = torch.zeros(batch.node_count, batch.node_count, dtype=x.dtype)
    adjacency[batch.targets, batch.sources] = 1
    normalised = adjacency / (adjacency.sum(1, keepdim=True) * adjacency.sum(0)).sqrt()
    h = linear(weights, "convolution", normalised @ x).tanh()
    keys, h = (each.reshape(len(x), HEADS, -1).transpose(0, 1) for each in (linear(weights, "keys", h), h))
    attention = (h @ keys.mT).masked_fill(adjacency == 0, -torch.inf).softmax(-1)
    h = (attention @ h).transpose(0, 1).flatten(1)
    members = h.split(batch.node_membership.in_degrees.tolist())
    return linear(weights, "output", torch.stack([member.mean(0) for member in members]))


def random_forest():
    trees = [tree.topology for tree in dg.data.generate_listops(20, seed=1)]
    return dg.Topology.batch(tree for tree in trees if tree.node_count < 40)


def random_graphs():
    random = np.random.default_rng(1)
    masks = [random.random((size, size)) < 0.3 for size in (1, 4, 9, 17, 30)]
    return dg.Topology.batch(dg.Topology(*mask.nonzero(), len(mask)).with_self_loops() for mask in masks)


class Pair:
    """An encoder under a wrapped model, and a copy of both in PyTorch in `float64`."""

    def __init__(self, kind):
        dg.seed(1)
        torch.manual_seed(1)
        self.model = Gnn() if kind == "gnn" else TreeLstm()
        for parameter in self.model.parameters().values():
            parameter.set(dg.init.normal(parameter.shape, deviation=0.5))
        self.function, self.reference, self.topology = (
            (self.model, gnn_in_torch, random_graphs())
            if kind == "gnn"
            else (getattr(self.model, kind), tree_lstm_in_torch, random_forest())
        )
        self.x = torch.randn(self.topology.node_count, INPUTS, requires_grad=True)
        self.labels = torch.randint(3, (self.topology.graph_count,))
        self.encoder = torch.nn.Sequential(torch.nn.Linear(INPUTS, WIDTH), torch.nn.Tanh())
        self.exact_x = self.x.detach().double().requires_grad_()
        self.exact_encoder = copy.deepcopy(self.encoder).double()
        self.exact_weights = {
            name: torch.tensor(parameter.numpy(), dtype=torch.float64, requires_grad=True)
            for name, parameter in self.model.parameters().items()
        }

    def run(self, wrapper):
        """The scores of both, after a backward pass through each."""
        scores = wrapper(self.encoder(self.x), self.topology)
        exact = self.reference(self.exact_weights, self.exact_encoder(self.exact_x), self.topology)
        for each in scores, exact:
            torch.nn.functional.cross_entropy(each, self.labels, reduction="sum").backward()
        return scores, exact


@pytest.fixture(params=["by_recursion", "by_fold", "gnn"])
def pair(request):
    return Pair(request.param)


def assert_agree(what, found, expected):
    pairs = [(each.detach(), exact.detach()) for each, exact in zip(found, expected, strict=True)]
    assert all(each.shape == exact.shape for each, exact in pairs)
    difference = torch.cat([(each - exact).flatten() for each, exact in pairs]).abs().max()
    scale = max(exact.abs().max() for _, exact in pairs)
    print(f"\n{what}: differ by {difference:.1e}, and reach {scale:.1e}", end="")
    assert difference < 1e-5 * scale


def gradients(tensors):
    return [tensor.grad for tensor in tensors]


def test_values_and_gradients(pair):
    wrapper = Wrapper(pair.function)
    scores, exact = pair.run(wrapper)
    assert list(wrapper.state_dict()) == list(pair.exact_weights)
    assert_agree("values", [scores], [exact])
    assert_agree("input gradients", [pair.x.grad], [pair.exact_x.grad])
    assert_agree("encoder gradients", gradients(pair.encoder.parameters()), gradients(pair.exact_encoder.parameters()))
    assert_agree("mirrored gradients", gradients(wrapper.parameters()), gradients(pair.exact_weights.values()))


@pytest.mark.parametrize("with_trainer", [False, True])
def test_training_takes_the_same_path(pair, with_trainer):
    wrapper = Wrapper(pair.function, [] if with_trainer else None)
    trainer = dg.Trainer(pair.model, dg.optim.Momentum(0.01, 0.5))
    exact = [*pair.exact_encoder.parameters(), *pair.exact_weights.values()]
    optimizer = torch.optim.SGD([*pair.encoder.parameters(), *wrapper.parameters(), *exact], 0.01, momentum=0.5)
    losses = []
    for _ in range(20):
        optimizer.zero_grad()
        losses.append(torch.nn.functional.cross_entropy(pair.run(wrapper)[0], pair.labels).item())
        optimizer.step()
        if with_trainer:
            trainer.step()
    wrapper.synchronize()
    assert losses[-1] < 0.8 * losses[0]
    trained = [*pair.encoder.parameters(), *map(torch.from_dlpack, pair.model.parameters().values())]
    assert_agree("trained weights", trained, exact)

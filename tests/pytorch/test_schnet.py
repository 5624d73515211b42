"""SchNet's parts against PyG's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import dyngrad as dg

torch = pytest.importorskip("torch")
schnet = pytest.importorskip("torch_geometric.nn.models.schnet")

WIDTH, BASES, CUTOFF = 8, 6, 2.5


def test_the_interaction_equals_pygs_given_the_same_weights():
    random = np.random.default_rng(1)
    ours, theirs = dg.nn.SchNetInteraction(WIDTH, BASES), schnet.InteractionBlock(WIDTH, BASES, WIDTH, CUTOFF)
    for parameter in theirs.parameters():
        parameter.data = torch.tensor(random.normal(0, 0.5, tuple(parameter.shape)), dtype=torch.float32)
    dg.load_pytorch(ours, theirs)

    positions, x = random.normal(size=(12, 3)).astype("f"), random.normal(size=(12, WIDTH)).astype("f")
    neighbors = dg.Topology.radius_graph(positions, CUTOFF)
    edges, places = torch.tensor(np.stack([neighbors.sources, neighbors.targets])), torch.tensor(positions)
    lengths = (places.requires_grad_()[edges[0]] - places[edges[1]]).norm(dim=-1)
    expected = theirs(torch.tensor(x), edges, lengths, schnet.GaussianSmearing(0, CUTOFF, BASES)(lengths))
    expected.sum().backward()

    with dg.Graph():
        positions = dg.array(positions)
        lengths = neighbors.edge_vectors(positions).l2_norm()
        found = ours(neighbors, x, lengths.gaussian_basis(BASES, CUTOFF), lengths.cosine_cutoff(CUTOFF))
        found.sum().backward()
        assert_allclose(found.numpy(), expected.detach(), rtol=1e-4, atol=1e-4)
        assert_allclose(positions.grad, places.grad, rtol=1e-4, atol=1e-4)

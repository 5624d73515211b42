"""Training and loading on the ranks of an mpi4py communicator."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

import dyngrad as dg
from dyngrad import nn

needs_mpi = pytest.mark.skipif(not shutil.which("mpirun"), reason="needs Open MPI")

PROGRAM = """
import json, sys
from mpi4py import MPI
import dyngrad as dg
from dyngrad import nn

world = MPI.COMM_WORLD
dg.seed(1 + world.rank)
words, output = nn.Embedding(10, 4), nn.Linear(4, 3)
trainer = dg.Trainer([words, output], dg.optim.Adam(0.05), communicator=world)
for size in range(1, 8):
    if (sys.argv[1:], world.rank, size) == (["fail"], 1, 4):
        raise KeyError("a bad example")
    batch = [example * size % 10 for example in range(size)]
    with trainer.graph():
        for word in batch[world.rank :: world.size]:
            (output(words(word)).cross_entropy(word % 3) / size).backward()
    trainer.step()
with dg.Graph(training=False):
    scores = world.allgather(output(words(list(range(10)))).numpy().tolist())
if world.rank == 0:
    print(json.dumps(scores))
"""

LOADING = """
import json
import numpy as np
from mpi4py import MPI
import dyngrad as dg

world = MPI.COMM_WORLD
# Each rank has another seed, so the loaders must agree on the first one's.
dg.seed(1 + world.rank)
ring = dg.Topology(range(9), np.roll(range(9), 1)).bidirected()
features, sampler = np.random.default_rng(1).normal(size=(9, 3)), dg.NeighborSampler(ring, [None])
options = {"batch_size": 4, "shuffle": True, "communicator": world}
loaders = [
    dg.data.NodeLoader(sampler, features=features, **options),
    dg.data.LinkLoader(sampler, negatives=0, **options),
    dg.data.GraphLoader([ring] * 9, **options),
]
shares = [[[batch.positions.tolist(), batch.total] for batch in loader] for loader in loaders]

layer = dg.nn.GraphSage(3, 2)
trainer = dg.Trainer(layer, dg.optim.Adam(0.05), communicator=world)
for batch in loaders[0]:
    with trainer.graph():
        (layer(batch.blocks[0], batch.features).cross_entropy(batch.nodes % 2).sum() / batch.total).backward()
    trainer.step()
outcomes = world.allgather([shares, layer.parameters()["neighbors/weight"].numpy().tolist()])
if world.rank == 0:
    print(json.dumps(outcomes))
"""


def launch(ranks, *arguments, program=PROGRAM):
    as_root = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    command = ["mpirun", "--oversubscribe", "--timeout", "120", "-n", str(ranks), sys.executable, "-c", program]
    return subprocess.run([*command, *arguments], env=os.environ | as_root, capture_output=True, text=True)


@needs_mpi
def test_two_ranks_train_as_one_does():
    outcomes = [launch(1), launch(2)]
    assert [outcome.returncode for outcome in outcomes] == [0, 0], outcomes
    [alone], [first, second] = (json.loads(outcome.stdout) for outcome in outcomes)
    assert first == second
    np.testing.assert_allclose(first, alone, atol=1e-5)


@needs_mpi
def test_two_ranks_share_the_batches_that_one_loads():
    outcomes = [launch(1, program=LOADING), launch(2, program=LOADING)]
    assert [outcome.returncode for outcome in outcomes] == [0, 0], outcomes
    [alone], [first, second] = (json.loads(outcome.stdout) for outcome in outcomes)
    for epochs in zip(alone[0], first[0], second[0], strict=True):
        for (whole, _), (one, total), (other, same_total) in zip(*epochs, strict=True):
            assert one + other == whole and total == same_total == len(whole) and abs(len(one) - len(other)) <= 1
    assert first[1] == second[1]
    np.testing.assert_allclose(first[1], alone[1], atol=1e-5)


@needs_mpi
def test_an_exception_on_one_rank_ends_the_job():
    outcome = launch(2, "fail")
    assert (outcome.returncode, outcome.stdout) == (1, "")
    assert "KeyError: 'a bad example'" in outcome.stderr and "rank 1 has failed" in outcome.stderr


def test_anything_else_is_no_communicator():
    with pytest.raises(TypeError, match="the communicator is a str; expected one of mpi4py's"):
        dg.Trainer(nn.Linear(1, 1), dg.optim.Adam(0.1), communicator="world")

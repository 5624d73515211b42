"""Link prediction on MovieLens, with a GraphSAGE layer for each relation and neighbour sampling.

The folder of data holds movies.csv and ratings.csv of ml-latest-small.
"""

import argparse
import csv
import json
import time
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import dyngrad as dg

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--data", type=Path, required=True)
parser.add_argument("--epochs", type=int, default=3)
parser.add_argument("--seed", type=int, default=1)
args = parser.parse_args()
dg.set_thread_count(1)
dg.seed(args.seed)
WIDTH, BATCH, FANOUTS = 64, 512, [10, 5]


def rows(name: str) -> list[list[str]]:
    with open(args.data / name, encoding="utf-8", newline="") as file:
        return list(csv.reader(file))[1:]


movies = rows("movies.csv")
movie_id = {row[0]: i for i, row in enumerate(movies)}
genres = sorted({genre for row in movies for genre in row[2].split("|")})
has = np.array([(i, genres.index(genre)) for i, row in enumerate(movies) for genre in row[2].split("|")]).T
rates = np.array([(int(row[0]) - 1, movie_id[row[1]]) for row in rows("ratings.csv")])
test, supervised, known = (part.T for part in np.split(np.random.default_rng(0).permutation(rates), [10_000, 37_136]))
COUNTS = {"user": int(rates[:, 0].max()) + 1, "movie": len(movies), "genre": len(genres)}


def metrics(users: NDArray[np.float32], items: NDArray[np.float32]) -> dict[str, float]:
    scores, (u, m) = users @ items.T, test
    auc = np.mean(scores[u, m] > scores[u, np.random.default_rng(0).integers(len(items), size=len(u))])
    scores[tuple(np.hstack([known, supervised]))] = -np.inf
    rank = np.argsort(np.argsort(-scores, axis=1), axis=1)[u, m] + 1
    recall = np.bincount(u, rank <= 20)[np.unique(u)] / np.bincount(u)[np.unique(u)]
    return {"auc": round(auc, 4), "recall@20": round(recall.mean(), 4), "mrr": round(np.mean(1 / rank), 4)}


graph = dg.TypedTopology({("user", "rates", "movie"): known, ("movie", "has", "genre"): has}, COUNTS).with_reverses()
sampler = dg.NeighborSampler(graph, FANOUTS)
loader = dg.data.LinkLoader(sampler, supervised, relation="rates", batch_size=BATCH, shuffle=True, threads=0)


class Model(dg.Module):
    def __init__(self) -> None:
        self.tables = {k: dg.nn.Embedding.from_vectors(dg.init.normal((n, WIDTH)) * 0.1) for k, n in COUNTS.items()}
        self.first, self.second = (dg.nn.PerRelation(graph, lambda _: dg.nn.GraphSage(WIDTH, WIDTH)) for _ in range(2))

    def __call__(self, nodes: dict[str, Any], blocks: list[dg.TypedTopology]) -> dict[str, dg.Expr]:
        x = self.first(blocks[0], {k: self.tables[k](ids) for k, ids in nodes.items()})
        return self.second(blocks[1], {k: h.relu() for k, h in x.items()})


model = Model()
trainer = dg.Trainer(model, dg.optim.Adam(0.005))


def step(batch: dg.data.LinkBatch) -> None:
    with trainer.graph():
        z, pairs = model(batch.input_nodes, batch.blocks), batch.pairs
        scores = pairs.at_sources(z["user"]).dot(pairs.at_targets(z["movie"])).to_edges()
        scores.binary_cross_entropy_with_logits(batch.labels).mean().backward()
    trainer.step()


def embeddings() -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    with dg.Graph(training=False):
        z = model({k: np.arange(n) for k, n in COUNTS.items()}, [graph, graph])
        return z["user"].numpy(), z["movie"].numpy()


times, in_steps = [], 0.0
for _ in range(args.epochs):
    start = time.process_time()
    for batch in loader:
        mark = time.process_time()
        step(batch)
        in_steps += time.process_time() - mark
    times.append(time.process_time() - start)
report = {"workload": "rec", "library": "dyngrad", "trim": True, "unit": "positive edges"}
speed = {"per_second": round(supervised.shape[1] / min(times)), "sampling_share": round(1 - in_steps / sum(times), 2)}
print(json.dumps(report | speed | metrics(*embeddings())))

"""The Cora citation graph with the Planetoid split."""

from pathlib import Path

import dgl
import numpy as np
import torch


class Cora:
    """Edges go both ways and every node has a self-loop. Each row of features adds up to 1."""

    def __init__(self, data):
        folder = Path(data) / "cora"
        papers = [line.split() for line in (folder / "cora.content").read_text().splitlines()]
        node_of = {paper[0]: node for node, paper in enumerate(papers)}

        def nodes_in(file):
            return torch.tensor([node_of[paper] for paper in (folder / file).read_text().split()])

        words = torch.tensor([list(map(float, paper[1:-1])) for paper in papers])
        self.features = words / words.sum(1, keepdim=True)
        names, labels = np.unique([paper[-1] for paper in papers], return_inverse=True)
        self.classes, self.labels = len(names), torch.from_numpy(labels)
        self.train, self.validation, self.test = (
            nodes_in(f"planetoid_{part}.txt") for part in ("train", "val", "test")
        )

        citations = nodes_in("cora.cites").view(-1, 2).tolist()
        edges = {edge for u, v in citations for edge in [(u, v), (v, u)]} | {(node, node) for node in node_of.values()}
        self.graph = dgl.DGLGraph(sorted(edges), readonly=True)

    def accuracy(self, logits, nodes):
        return 100 * (logits[nodes].argmax(1) == self.labels[nodes]).sum().item() / len(nodes)

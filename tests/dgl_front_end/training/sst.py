"""The Stanford Sentiment Treebank as graphs whose edges point from child to parent."""

import re
from pathlib import Path

import dgl
import torch

NO_WORD = -1


def parse(line, word_id):
    """Node 0 is the root. A left child's edge has a lower id than its sibling's."""
    labels, words, edges, open_nodes = [], [], [], []
    for label, word in re.findall(r"\((\d) ([^()]*)|\)", line):
        if not label:
            open_nodes.pop()
            continue
        if open_nodes:
            edges.append((len(labels), open_nodes[-1]))
        open_nodes.append(len(labels))
        labels.append(int(label))
        words.append(word_id(word) if word else NO_WORD)
    tree = dgl.DGLGraph(edges)
    tree.ndata.update(label=torch.tensor(labels), word=torch.tensor(words))
    return tree


def load(data):
    """The training, development and test trees, and the number of word ids. Id 0 stands for unseen words."""
    vocabulary = {None: 0}

    def read(part, word_id):
        lines = (Path(data) / "sst" / f"{part}.txt").read_text(encoding="utf-8").splitlines()
        return [parse(line, word_id) for line in lines]

    train = read("train", lambda word: vocabulary.setdefault(word, len(vocabulary)))
    dev, test = (read(part, lambda word: vocabulary.get(word, 0)) for part in ("dev", "test"))
    return train, dev, test, len(vocabulary)

"""The workloads batched by hand in PyTorch, as an expert would; batching is inside the timed step.

usage: run_torch.py tree|tagger|lm|serve|gcn|gat THREADS [DEVICE]     (gcn and gat need torch-geometric)
"""

import sys
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pack_sequence
from workload import GRAPH, LM, TAGGER, TREE, batches, graph, measure, tagged, text, trees

DEVICE = torch.device(sys.argv[3] if len(sys.argv) > 3 else "cpu")


def tensor(data: Any) -> torch.Tensor:
    return torch.as_tensor(data, device=DEVICE)


def trained(modules: list[nn.Module], loss_of: Callable[[Any], torch.Tensor]) -> Callable[[Any], float]:
    optimizer = torch.optim.Adagrad(nn.ModuleList(modules).to(DEVICE).parameters(), lr=0.05)

    def step(unit: Any) -> float:
        optimizer.zero_grad()
        loss = loss_of(unit)
        loss.backward()
        optimizer.step()
        return loss.item()

    return step


def by_height(batch: list[Any]) -> list[list[Any]]:
    """Per height, rows of (label, word) or (label, left, right); a child is (height, row)."""
    levels = [[]]

    def visit(node: tuple[Any, ...]) -> tuple[int, int]:
        height, entry = 0, node
        if len(node) == 3:
            left, right = visit(node[1]), visit(node[2])
            height, entry = max(left[0], right[0]) + 1, (node[0], left, right)
        if height == len(levels):
            levels.append([])
        levels[height].append(entry)
        return height, len(levels[height]) - 1

    for root in batch:
        visit(root)
    return levels


def tree() -> None:
    data, vocab = trees()
    e, h = TREE["embed"], TREE["hidden"]
    embedding = nn.Embedding(vocab, e, sparse=True)
    leaf, inner, out = nn.Linear(e, 3 * h), nn.Linear(2 * h, 5 * h), nn.Linear(h, TREE["classes"])

    def loss_of(batch: Any) -> torch.Tensor:
        levels = by_height(batch)
        i, o, u = leaf(embedding(tensor([word for _, word in levels[0]]))).chunk(3, 1)
        cell = i.sigmoid() * u.tanh()
        states, starts = torch.cat([o.sigmoid() * cell.tanh(), cell], 1), [0]
        for level in levels[1:]:
            rows = tensor([starts[height] + row for node in level for height, row in node[1:]])
            children = states.index_select(0, rows).view(-1, 2, 2, h)
            i, o, u, f = inner(children[:, :, 0].reshape(-1, 2 * h)).split([h, h, h, 2 * h], 1)
            cell = i.sigmoid() * u.tanh() + (f.sigmoid().view(-1, 2, h) * children[:, :, 1]).sum(1)
            starts.append(len(states))
            states = torch.cat([states, torch.cat([o.sigmoid() * cell.tanh(), cell], 1)])
        labels = tensor([node[0] for level in levels for node in level])
        return F.cross_entropy(out(states[:, :h]), labels, reduction="sum")

    measure("tree", trained([embedding, leaf, inner, out], loss_of), batches(data), len(data))


def tagger_model(vocab: int, tags: int) -> tuple[Any, ...]:
    c = TAGGER
    words, chars = nn.Embedding(vocab, c["embed"], sparse=True), nn.Embedding(256, c["char_embed"])
    speller = nn.LSTM(c["char_embed"], c["char_hidden"], bidirectional=True)
    encoder = nn.LSTM(c["embed"] + 2 * c["char_hidden"], c["hidden"], c["layers"], bidirectional=True)
    out = nn.Linear(2 * c["hidden"], tags)

    def features(tokens: list[Any]) -> torch.Tensor:
        lengths = [len(token[1]) for token in tokens]
        width = max(lengths)
        padded = tensor([token[1] + [0] * (width - len(token[1])) for token in tokens])
        letters = pack_padded_sequence(padded, lengths, batch_first=True, enforce_sorted=False)
        _, (ends, _) = speller(letters._replace(data=chars(letters.data)))
        return torch.cat([words(tensor([token[0] for token in tokens])), ends[0], ends[1]], 1)

    return [words, chars, speller, encoder, out], features, encoder, out


def tagger() -> None:
    data, vocab, tags = tagged()
    modules, features, encoder, out = tagger_model(vocab, tags)

    def loss_of(batch: Any) -> torch.Tensor:
        tokens = [token for sentence in batch for token in sentence]
        order = pack_sequence(
            torch.arange(len(tokens), device=DEVICE).split([len(s) for s in batch]), enforce_sorted=False
        )
        states, _ = encoder(order._replace(data=features(tokens).index_select(0, order.data)))
        return F.cross_entropy(out(states.data), tensor([t[2] for t in tokens])[order.data], reduction="sum")

    measure("tagger", trained(modules, loss_of), batches(data), len(data))


def serve() -> None:
    data, vocab, tags = tagged(320)
    modules, features, encoder, out = tagger_model(vocab, tags)
    nn.ModuleList(modules).to(DEVICE)
    with torch.inference_mode():
        measure("serve", lambda s: out(encoder(features(s))[0]).argmax(1).sum(), data, len(data))


def lm() -> None:
    data = [tensor(block) for block in text()]
    embedding = nn.Embedding(LM["vocab"], LM["embed"], sparse=True)
    lstm, out = nn.LSTM(LM["embed"], LM["hidden"], LM["layers"]), nn.Linear(LM["hidden"], LM["vocab"])

    def loss_of(block: Any) -> torch.Tensor:
        return F.cross_entropy(out(lstm(embedding(block[:-1]))[0]).flatten(0, 1), block[1:].flatten(), reduction="sum")

    measure("lm", trained([embedding, lstm, out], loss_of), data, len(data) * LM["batch"] * LM["steps"])


def gnn(name: str) -> None:
    from torch_geometric.nn import GATConv, GCNConv
    from torch_geometric.utils import to_torch_csr_tensor

    src, dst, x, labels = map(tensor, graph())
    f, h, k, heads = (GRAPH[key] for key in ("features", "hidden", "classes", "heads"))
    if name == "gcn":
        edges = to_torch_csr_tensor(torch.stack([dst, src]))
        layers = [GCNConv(a, b, cached=True, add_self_loops=False) for a, b in ((f, h), (h, k))]
    else:
        edges = torch.stack([src, dst])
        layers = [GATConv(f, h // heads, heads, add_self_loops=False), GATConv(h, k, add_self_loops=False)]
    step = trained(layers, lambda _: F.cross_entropy(layers[1](layers[0](x, edges).relu(), edges), labels))
    measure(name, step, [None], 1)


torch.set_num_threads(int(sys.argv[2]))
if sys.argv[1] in ("gcn", "gat"):
    gnn(sys.argv[1])
else:
    {"tree": tree, "tagger": tagger, "serve": serve, "lm": lm}[sys.argv[1]]()

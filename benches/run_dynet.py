"""The workloads as a DyNet user writes them, one example at a time. Runs on any `import dynet`.

usage: run_dynet.py tree|tagger|lm|serve [--dynet-autobatch 0|1]
"""

import sys
from collections.abc import Callable
from typing import Any

from workload import LM, TAGGER, TREE, batches, measure, tagged, text, trees

import dynet as dy


def trained(trainer: dy.Trainer, loss_of: Callable[[Any], dy.Expression]) -> Callable[[Any], float]:
    def step(unit: list[Any]) -> float:
        dy.renew_cg()
        loss = loss_of(unit)
        value = loss.value()
        loss.backward()
        trainer.update()
        return value

    trainer.set_clip_threshold(-1)
    return step


def tree() -> None:
    data, vocab = trees()
    e, h = TREE["embed"], TREE["hidden"]
    model = dy.ParameterCollection()
    embedding = model.add_lookup_parameters((vocab, e))
    w_leaf, b_leaf = model.add_parameters((3 * h, e)), model.add_parameters(3 * h)
    w_node, b_node = model.add_parameters((5 * h, 2 * h)), model.add_parameters(5 * h)
    w_out, b_out = model.add_parameters((TREE["classes"], h)), model.add_parameters(TREE["classes"])

    def encode(node: tuple[Any, ...], losses: list[dy.Expression]) -> tuple[dy.Expression, dy.Expression]:
        if len(node) == 2:
            gates, memory = dy.affine_transform([b_leaf, w_leaf, embedding[node[1]]]), []
        else:
            (h1, c1), (h2, c2) = encode(node[1], losses), encode(node[2], losses)
            gates = dy.affine_transform([b_node, w_node, dy.concatenate([h1, h2])])
            memory = [dy.cmult(dy.logistic(gates[k * h : (k + 1) * h]), c) for k, c in ((3, c1), (4, c2))]
        cell = dy.cmult(dy.logistic(gates[0:h]), dy.tanh(gates[2 * h : 3 * h]))
        for kept in memory:
            cell = cell + kept
        state = dy.cmult(dy.logistic(gates[h : 2 * h]), dy.tanh(cell))
        losses.append(dy.pickneglogsoftmax(dy.affine_transform([b_out, w_out, state]), node[0]))
        return state, cell

    def loss_of(batch: list[Any]) -> dy.Expression:
        losses = []
        for root in batch:
            encode(root, losses)
        return dy.esum(losses)

    measure("tree", trained(dy.AdagradTrainer(model, 0.05), loss_of), batches(data), len(data))


def tagger_model(vocab: int, tags: int) -> tuple[dy.ParameterCollection, Callable[[Any], list[dy.Expression]]]:
    c = TAGGER
    model = dy.ParameterCollection()
    words = model.add_lookup_parameters((vocab, c["embed"]))
    chars = model.add_lookup_parameters((256, c["char_embed"]))
    spellers = [dy.VanillaLSTMBuilder(1, c["char_embed"], c["char_hidden"], model) for _ in range(2)]
    width = c["embed"] + 2 * c["char_hidden"]
    encoder = dy.BiRNNBuilder(c["layers"], width, 2 * c["hidden"], model, dy.VanillaLSTMBuilder)
    w_out, b_out = model.add_parameters((tags, 2 * c["hidden"])), model.add_parameters(tags)

    def scores(sentence: list[Any]) -> list[dy.Expression]:
        ahead, behind = (builder.initial_state() for builder in spellers)
        inputs = []
        for word, letters, _ in sentence:
            xs = [chars[letter] for letter in letters]
            inputs.append(dy.concatenate([words[word], ahead.transduce(xs)[-1], behind.transduce(xs[::-1])[-1]]))
        return [dy.affine_transform([b_out, w_out, h]) for h in encoder.transduce(inputs)]

    return model, scores


def tagger() -> None:
    data, vocab, tags = tagged()
    model, scores = tagger_model(vocab, tags)

    def loss_of(batch: list[Any]) -> dy.Expression:
        return dy.esum(
            [dy.pickneglogsoftmax(y, token[2]) for s in batch for y, token in zip(scores(s), s, strict=False)]
        )

    measure("tagger", trained(dy.AdagradTrainer(model, 0.05), loss_of), batches(data), len(data))


def serve() -> None:
    data, vocab, tags = tagged(320)
    _, scores = tagger_model(vocab, tags)

    def step(sentence: list[Any]) -> float:
        dy.renew_cg()
        return dy.concatenate_cols(scores(sentence)).npvalue().argmax(0).sum()

    measure("serve", step, data, len(data))


def lm() -> None:
    data = [block.tolist() for block in text()]
    model = dy.ParameterCollection()
    embedding = model.add_lookup_parameters((LM["vocab"], LM["embed"]))
    lstm = dy.VanillaLSTMBuilder(LM["layers"], LM["embed"], LM["hidden"], model)
    w_out, b_out = model.add_parameters((LM["vocab"], LM["hidden"])), model.add_parameters(LM["vocab"])

    def loss_of(block: list[Any]) -> dy.Expression:
        states = lstm.initial_state().transduce([dy.lookup_batch(embedding, ids) for ids in block[:-1]])
        logits = [dy.affine_transform([b_out, w_out, h]) for h in states]
        return dy.sum_batches(
            dy.esum([dy.pickneglogsoftmax_batch(y, ids) for y, ids in zip(logits, block[1:], strict=False)])
        )

    measure("lm", trained(dy.AdagradTrainer(model, 0.05), loss_of), data, len(data) * LM["batch"] * LM["steps"])


{"tree": tree, "tagger": tagger, "serve": serve, "lm": lm}[sys.argv[1]]()

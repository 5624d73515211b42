"""Sentences and untrained weights. An output is as long as its source, so the examples end at different steps."""

import argparse
from collections.abc import Callable, Sequence

import harness
import numpy as np

V, D, BEAM, STEPS = 4000, 256, 4, 6


def read(args: argparse.Namespace) -> list[np.ndarray]:
    lines = (args.data / "ud_english_ewt/en_ewt-ud-dev.conllu").read_text("utf-8").splitlines()
    texts = [line[9:].split() for line in lines if line.startswith("# text = ")][::8][: harness.BATCH * args.steps]
    words: dict[str, int] = {}
    return [np.array([words.setdefault(word, len(words)) % V for word in text]) for text in texts]


def first_weights() -> harness.Weights:
    random = np.random.default_rng(0)
    return {
        "table": harness.normal(random, 1, (V, D)),
        "encode": harness.normal(random, 0.06, (D, D)),
        "gates": harness.normal(random, 0.06, (3 * D, 4 * D)),
        "mix": harness.normal(random, 0.1, (2 * D, D)),
        "output": harness.normal(random, 0.3, (D, V)),
    }


def run(decode: Callable[[Sequence[np.ndarray]], list[list[int]]], args: argparse.Namespace) -> None:
    sources = read(args)
    results, seconds = harness.timed(decode, harness.batches(sources), args.profile)
    words = [word for batch in results for sentence in batch for word in sentence]
    harness.report(len(sources) / seconds, "sentences", words=len(words), checksum=int(sum(words)))

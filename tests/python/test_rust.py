"""What Python trains, Rust serves. It needs `cargo build --examples`."""

import os
import random
import subprocess
from pathlib import Path

import pytest

import dyngrad as dg
from dyngrad import nn

TARGET = Path(os.environ.get("CARGO_TARGET_DIR", Path(__file__).resolve().parents[2] / "target"))


class Tagger(dg.Module):
    """Its attributes are in another order than in `serve.rs`, which only names can bridge."""

    def __init__(self, words, tags):
        self.output = nn.Linear(32, tags)
        self.encoder = nn.BiRnn(nn.Lstm, 16, 16, dropout=0.1)
        self.embedding = nn.Embedding(words, 16)

    def __call__(self, ids):
        return self.output(dg.stack(self.encoder(self.embedding(ids))))


def test_eight_rust_threads_give_pythons_outputs(tmp_path):
    generator = random.Random(0)
    known = ["the", "naïve", "猫", '"', "\\", "runs"]
    sentences = [generator.choices(known, k=generator.randint(1, 9)) for _ in range(200)]
    words, tags = dg.data.Vocabulary(["<unknown>", *known]), dg.data.Vocabulary(["other", "after-the"])

    def gold(sentence):
        return [int(before == "the") for before in [None, *sentence[:-1]]]

    model = Tagger(len(words), len(tags))
    trainer = dg.Trainer(model, dg.optim.AdamW(0.03))
    for _ in range(40):
        with trainer.graph():
            dg.mean(model(words.encode(each)).cross_entropy(gold(each)) for each in sentences[:64]).backward()
        trainer.step()
    model.save(tmp_path / "model.safetensors")
    words.save(tmp_path / "words.json")
    tags.save(tmp_path / "tags.json")

    sentences.append(["the", "unheard-of", "猫"])
    served = subprocess.check_output(
        [TARGET / "debug/examples/serve", tmp_path],
        input="".join(" ".join(sentence) + "\n" for sentence in sentences),
        encoding="utf-8",
    )
    for sentence, line in zip(sentences, served.splitlines(), strict=True):
        with dg.Graph(training=False):
            chances = model(words.encode(sentence, 0)).softmax().numpy()
        found = [item.split(":") for item in line.split()]
        assert [tag for tag, _ in found] == tags.decode(chances.argmax(-1)) == tags.decode(gold(sentence))
        assert [float(chance) for _, chance in found] == pytest.approx(chances.max(-1), abs=1e-5)

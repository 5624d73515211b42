"""The example that fine-tunes BERT, on a tiny model with random weights."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, pre_tokenizers

import dyngrad as dg

EXAMPLE = Path(__file__).resolve().parents[2] / "python/examples/fine_tune_bert.py"
WORDS = ["good", "bad", "a", "very", "film", "book"]


def write_model(folder):
    config = {"hidden_size": 8, "num_attention_heads": 2, "intermediate_size": 16, "num_hidden_layers": 1}
    config |= {"vocab_size": len(WORDS), "max_position_embeddings": 5, "type_vocab_size": 2, "hidden_act": "gelu"}
    config |= {"layer_norm_eps": 1e-12, "hidden_dropout_prob": 0.1, "attention_probs_dropout_prob": 0.1}
    (folder / "config.json").write_text(json.dumps(config))
    tokenizer = Tokenizer(models.WordLevel({word: index for index, word in enumerate(WORDS)}, "a"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))

    layer = {f"attention.{part}": (8, 8) for part in ("self.query", "self.key", "self.value", "output.dense")}
    layer |= {"intermediate.dense": (16, 8), "output.dense": (8, 16)}
    layer |= {"attention.output.LayerNorm": (8,), "output.LayerNorm": (8,)}
    modules = {f"encoder.layer.0.{name}": shape for name, shape in layer.items()}
    modules |= {"embeddings.LayerNorm": (8,), "pooler.dense": (8, 8)}
    shapes = {f"{name}.weight": shape for name, shape in modules.items()}
    shapes |= {f"{name}.bias": shape[:1] for name, shape in modules.items()}
    for table, count in ("word", len(WORDS)), ("position", 5), ("token_type", 2):
        shapes[f"embeddings.{table}_embeddings.weight"] = count, 8
    random = np.random.default_rng(1)
    weights = {f"bert.{name}": random.normal(0, 0.3, shape).astype("float16") for name, shape in shapes.items()}
    save_file(weights, folder / "model.safetensors", {"format": "pt"})


def test_it_learns_and_exports_small_weights(tmp_path):
    write_model(tmp_path)
    rows = [f"a {'very ' * n}{word} {thing},{word}" for n in range(4) for word in WORDS[:2] for thing in WORDS[4:]]
    (tmp_path / "texts.csv").write_text("\n".join(["text,label", *rows * 4]))
    command = [sys.executable, EXAMPLE, "texts.csv", "--model", ".", "--out", "out", "--rate", "0.02", "--epochs", "15"]
    outcome = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert outcome.returncode == 0, outcome.stderr
    assert "int8: accuracy 1.000" in outcome.stdout
    assert b'"I8"' in (tmp_path / "out").read_bytes()
    good, bad = dg.load_exported(tmp_path / "out").run_batch([{"tokens": [2, 0, 4]}, {"tokens": [2, 3, 3, 1, 5]}])
    assert (good.argmax(), bad.argmax()) == (1, 0)

"""Fine-tunes a BERT-style model from the Hugging Face hub to classify texts, and exports it with 8-bit weights.

    pip install huggingface_hub "tokenizers>=1"
    python fine_tune_bert.py texts.csv --out classifier.dyngrad
    echo '{"tokens": [101, 2204, 102]}' | dyngrad run classifier.dyngrad

The CSV file has the columns `text` and `label`. A fifth of its rows are held out. PyTorch is not needed.
"""

import argparse
import csv
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from huggingface_hub import hf_hub_download
from tokenizers import CompiledTokenizer, Tokenizer, Truncation

import dyngrad as dg
from dyngrad import nn

Example: TypeAlias = tuple[list[int], int]

# From BERT's names to those of `Bert` and of PyTorch's TransformerEncoderLayer. `None` leaves out what is not needed.
NAMES = {
    "bert": "",
    "embeddings.word_embeddings": "words",
    "embeddings.position_embeddings": "positions",
    "embeddings.token_type_embeddings": "segments",
    "embeddings.LayerNorm": "norm",
    "encoder.layer": "layers",
    "attention.self.query": "self_attn.q_proj",
    "attention.self.key": "self_attn.k_proj",
    "attention.self.value": "self_attn.v_proj",
    "attention.output.dense": "self_attn.out_proj",
    "attention.output.LayerNorm": "norm1",
    "intermediate.dense": "linear1",
    "output.dense": "linear2",
    "output.LayerNorm": "norm2",
    "gamma": "weight",
    "beta": "bias",
    "position_ids": None,
    "pooler": None,
    "cls": None,
    "classifier": None,
}


class Bert(dg.Module):
    """Maps the tokens of one text to `[length, width]`."""

    def __init__(self, config: dict[str, Any]) -> None:
        for key, expected in ("model_type", "bert"), ("position_embedding_type", "absolute"), ("is_decoder", False):
            if config.get(key, expected) != expected:
                raise ValueError(f"the model's {key} is {config[key]!r}; expected {expected!r}")
        width, epsilon = config["hidden_size"], config["layer_norm_eps"]
        self.dropout = config["hidden_dropout_prob"]
        self.words = nn.Embedding(config["vocab_size"], width)
        self.positions = nn.Embedding(config["max_position_embeddings"], width)
        self.segments = nn.Embedding(config["type_vocab_size"], width)
        self.norm = nn.LayerNorm(width, epsilon=epsilon)
        self.layers = [
            nn.TransformerEncoderLayer(
                width,
                config["num_attention_heads"],
                config["intermediate_size"],
                activation=config["hidden_act"],
                epsilon=epsilon,
                dropout=self.dropout,
                attention_dropout=config["attention_probs_dropout_prob"],
            )
            for _ in range(config["num_hidden_layers"])
        ]

    def __call__(self, tokens: list[int]) -> dg.Expr:
        x = self.words(tokens)
        # Unlike `len`, the shape leaves the length open for export.
        x = x + self.positions(dg.arange(x.shape[0])) + self.segments(0)
        x = self.norm(x).dropout(self.dropout)
        for layer in self.layers:
            x = layer(x)
        return x


class Classifier(dg.Module):
    def __init__(self, encoder: Bert, classes: int) -> None:
        self.encoder = encoder
        self.output = nn.Linear(encoder.norm.width, classes)

    def __call__(self, tokens: list[int]) -> dg.Expr:
        return self.output(self.encoder(tokens).mean(axis=0))


def pretrained(name: str) -> tuple[Bert, CompiledTokenizer]:
    """The model with this name on the hub, or in this folder."""

    def file(part: str) -> Path:
        return Path(name, part) if Path(name).is_dir() else Path(hf_hub_download(name, part))

    config = json.loads(file("config.json").read_text(encoding="utf-8"))
    encoder = Bert(config)
    dg.load_pytorch(encoder, file("model.safetensors"), rename=NAMES)
    tokenizer = Tokenizer.from_file(file("tokenizer.json"))
    tokenizer.padding = None  # Texts of different lengths batch as they are.
    tokenizer.truncation = Truncation(max_length=config["max_position_embeddings"])
    return encoder, tokenizer.compile()


def read_texts(path: Path) -> list[tuple[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = [(row.get("text"), row.get("label")) for row in csv.DictReader(file)]
    whole = [(text, label) for text, label in rows if text and label]
    if len(whole) < max(5, len(rows)):
        raise ValueError(f"{path} needs at least 5 rows, each with a `text` and a `label`")
    return whole


def accuracy(model: Classifier, examples: Sequence[Example], batch_size: int) -> float:
    right = 0.0
    for start in range(0, len(examples), batch_size):
        with dg.Graph(training=False):
            batch = examples[start : start + batch_size]
            right += dg.sum(model(tokens).argmax() == label for tokens, label in batch).item()
    return right / len(examples)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("texts", type=Path)
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2", help="a name, or a folder")
    parser.add_argument("--out", type=Path, required=True, help="a new file for the model")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--batch-size", type=int, default=16)
    parser.add_argument("--rate", type=float, default=5e-5)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if options.out.exists() or not options.out.parent.is_dir():
        parser.error(f"{options.out} must be a new file, in a folder that exists")
    if options.batch_size < 1:
        parser.error("--batch-size must be at least 1")

    dg.seed(options.seed)
    try:
        rows = read_texts(options.texts)
        encoder, tokenizer = pretrained(options.model)
    except (OSError, ValueError) as error:
        parser.error(str(error))
    labels = sorted({label for _, label in rows})
    random = np.random.default_rng(options.seed)
    examples = [(tokenizer.encode(text).ids, labels.index(label)) for text, label in rows]
    random.shuffle(examples)
    held_out, training = examples[: len(examples) // 5], examples[len(examples) // 5 :]

    model = Classifier(encoder, len(labels))
    trainer = dg.Trainer(model, dg.optim.AdamW(options.rate), clip=1.0)
    for epoch in range(1, options.epochs + 1):
        random.shuffle(training)
        for start in range(0, len(training), options.batch_size):
            with trainer.graph():
                batch = training[start : start + options.batch_size]
                dg.mean(model(tokens).cross_entropy(label) for tokens, label in batch).backward()
            trainer.step()
        print(f"epoch {epoch}: accuracy {accuracy(model, held_out, options.batch_size):.3f}")

    small = dg.quantize(model, "int8")
    print(f"int8: accuracy {accuracy(small, held_out, options.batch_size):.3f}")
    dg.export(small, options.out, tokens=held_out[0][0])
    print(f"wrote {options.out}, which gives a score for each of {labels}")


if __name__ == "__main__":
    main()

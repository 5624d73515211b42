"""Trains a tagger of parts of speech, and prints its accuracy on the test set with each type of weights.

python benches/quantized_tagger.py FOLDER_OF_UD_ENGLISH_EWT
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np

import dyngrad as dg
from dyngrad import nn

BATCH = 32


class Tagger(dg.Module):
    def __init__(self, word_count, letter_count, tag_count):
        self.words, self.letters = nn.Embedding(word_count, 128), nn.Embedding(letter_count, 32)
        self.spelling, self.encoder = nn.BiRnn(nn.Lstm, 32, 64), nn.BiRnn(nn.Lstm, 256, 128, dropout=0.3)
        self.output = nn.Linear(256, tag_count)

    def __call__(self, words, spellings):
        spelt = dg.stack([self.spelling.summarize(self.letters(each)) for each in spellings])
        return self.output(self.encoder.scan(dg.concat([self.words(words), spelt], -1)))


def read(path):
    """Each sentence as its words and its tags."""
    rows = ([line.split("\t") for line in block.splitlines()] for block in path.read_text("utf-8").split("\n\n"))
    sentences = ([(row[1], row[3]) for row in block if row[0].isdigit()] for block in rows)
    return [tuple(zip(*sentence, strict=True)) for sentence in sentences if sentence]


def numbering(items, least=1):
    """0 is left for any other."""
    return {item: 1 + at for at, item in enumerate(it for it, count in Counter(items).items() if count >= least)}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--epochs", type=int, default=3)
    options = parser.parse_args()
    train, test = (read(options.folder / f"en_ewt-ud-{part}.conllu") for part in ("train", "test"))
    words = numbering((word.lower() for sentence, _ in train for word in sentence), least=2)
    letters = numbering(letter for sentence, _ in train for word in sentence for letter in word)
    tags = numbering(tag for _, gold in train for tag in gold)

    def encoded(sentence, gold):
        spellings = [[letters.get(letter, 0) for letter in word] for word in sentence]
        return [words.get(word.lower(), 0) for word in sentence], spellings, np.array([tags[tag] for tag in gold])

    train, test = ([encoded(*each) for each in part] for part in (train, test))
    dg.seed(1)
    model, random = Tagger(len(words) + 1, len(letters) + 1, len(tags) + 1), np.random.default_rng(1)
    trainer = dg.Trainer(model, dg.optim.Adam(0.003), clip=5)
    for _ in range(options.epochs):
        random.shuffle(train)
        for at in range(0, len(train), BATCH):
            with trainer.graph():
                dg.mean(model(*inputs).cross_entropy(gold) for *inputs, gold in train[at : at + BATCH]).backward()
            trainer.step()
    for weight_type in ("float32", "bfloat16", "int8"):
        small, right = dg.quantize(model, weight_type), 0.0
        for at in range(0, len(test), BATCH):
            with dg.Graph(training=False):
                right += dg.sum(small(*inputs).argmax(-1) == gold for *inputs, gold in test[at : at + BATCH]).item()
        print(f"{weight_type}: {100 * right / sum(len(gold) for *_, gold in test):.2f}%")


if __name__ == "__main__":
    main()

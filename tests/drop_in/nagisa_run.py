"""Tags and trains with nagisa in the current folder, and prints the results.

usage: nagisa_run.py THREADS
"""

import json
import logging
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nagisa

SENTENCES = (Path(__file__).parent / "sentences.txt").read_text(encoding="utf-8").splitlines()
SAMPLES = Path(nagisa.__file__).parent / "data/sample_datasets"


def tag(sentence):
    result = nagisa.tagging(sentence)
    return result.words, result.postags


def fit():
    """The loss and the word F1 after each epoch, on the training data itself."""
    lines, data = [], str(SAMPLES / "sample.train")
    logging.getLogger().addFilter(lambda record: lines.append(record.getMessage()))
    nagisa.fit(data, data, data, "trained", epoch=25, decay=25, min_count=1, dropout_rate=0.1)
    rows = [line.split() for line in lines if line[0].isdigit()]
    return {"losses": [float(row[2]) for row in rows], "scores": [float(row[4]) for row in rows]}


results = {"files": [sys.modules[name].__file__ for name in ["dynet", "_dynet", "dynet_config"]]}
results["alone"] = list(map(tag, SENTENCES))
if (threads := int(sys.argv[1])) > 1:
    sys.setswitchinterval(1e-5)
    with ThreadPoolExecutor(threads) as pool:
        results["in threads"] = list(pool.map(tag, SENTENCES * 4))
    results |= fit()
    results["trained"] = nagisa.Tagger("trained.vocabs", "trained.params", "trained.hp").wakati("唯一の趣味は料理")
print(json.dumps(results))

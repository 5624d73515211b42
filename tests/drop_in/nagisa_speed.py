"""Prints how many sentences nagisa tags in a second, on whichever `dynet` it imports.

usage: nagisa_speed.py [THREADS]
"""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nagisa

SENTENCES = (Path(__file__).parent / "sentences.txt").read_text(encoding="utf-8").splitlines() * 25
PASSES = 5


def tag(sentences):
    return [nagisa.tagging(sentence).postags for sentence in sentences]


def seconds(pool, threads):
    start = time.perf_counter()
    list(pool.map(tag, [SENTENCES[first::threads] for first in range(threads)]))
    return time.perf_counter() - start


threads = int(sys.argv[1]) if sys.argv[1:] else 1
with ThreadPoolExecutor(threads) as pool:
    best = min(seconds(pool, threads) for _ in range(PASSES))
version = sys.modules["dynet"].__gitversion__
print(json.dumps({"dynet": version, "threads": threads, "per_second": round(len(SENTENCES) / best, 1)}))

"""Runs every case on dynet38, and pickles the results to the file that is named."""

import pickle
import sys
import traceback
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import dynet_config

dynet_config.set(mem=64, random_seed=1)

import dynet as dy  # noqa: E402

from .cases import CASES  # noqa: E402


def result(name):
    dy.reset_random_seed(1)
    dy.renew_cg()
    try:
        return (CASES[name].detour or CASES[name].run)(dy)
    except Exception:
        return RuntimeError(traceback.format_exc())


def all_results():
    results = {}
    while len(results) < len(CASES):
        # In a worker, so that a crash costs only its own case.
        with ProcessPoolExecutor(1, get_context("fork")) as pool:
            for name in [name for name in CASES if name not in results]:
                try:
                    results[name] = pool.submit(result, name).result()
                except RuntimeError as crash:
                    results[name] = crash
                    break
    return results


assert "dyngrad" not in sys.modules
with open(sys.argv[1], "wb") as file:
    pickle.dump(all_results(), file)

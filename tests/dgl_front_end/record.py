"""Runs the cases on this process's library, and pickles the results to the file that is named."""

import importlib
import pickle
import pkgutil
import signal
import sys
import traceback
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import get_context
from pathlib import Path

import cases
import library
from cases.plain import plain
from cases.registry import CASES

SECONDS_PER_CASE = 60


def result(name):
    case = CASES[name]
    signal.alarm(SECONDS_PER_CASE)
    try:
        answer = plain(case.run())
        if library.on_stock():
            return {"answer": answer, "expected": plain(case.detour()) if case.detour else answer}
        return {"answer": answer, "mutable_twin": case.mutable_twin}
    except Exception:
        return {"failure": traceback.format_exc()}
    finally:
        signal.alarm(0)


def results(names):
    done = {}
    while len(done) < len(names):
        # In a worker, so that a crash costs only its own case.
        with ProcessPoolExecutor(1, get_context("fork")) as pool:
            for name in names[len(done) :]:
                try:
                    done[name] = pool.submit(result, name).result()
                except BrokenProcessPool:
                    done[name] = {"failure": f"the process died, or ran for over {SECONDS_PER_CASE} s"}
                    break
    return done


def main(file, *words):
    proof = library.prove()
    for module in pkgutil.iter_modules(cases.__path__):
        importlib.import_module(f"cases.{module.name}")
    names = [name for name, case in CASES.items() if not (case.ours_only and library.on_stock())]
    chosen = [name for name in names if all(word in name for word in words)]
    Path(file).write_bytes(pickle.dumps((proof, results(chosen))))


if __name__ == "__main__":
    main(*sys.argv[1:])

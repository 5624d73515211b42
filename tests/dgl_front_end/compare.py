"""Compares our library with stock through both bindings, and exits with 1 on any difference."""

import argparse
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import library


def difference(actual, expected, where="result"):
    """Describes the first place where two recorded results differ, if there is one."""
    if type(actual) is not type(expected):
        return f"{where} is {actual!r}; expected {expected!r}"
    if isinstance(expected, dict):
        if actual.keys() != expected.keys():
            return f"{where} has the keys {list(actual)}; expected {list(expected)}"
        parts = (difference(actual[key], expected[key], f"{where}[{key!r}]") for key in expected)
        return next(filter(None, parts), None)
    if isinstance(expected, list):
        if len(actual) != len(expected):
            return f"{where} has {len(actual)} items; expected {len(expected)}"
        return difference(dict(enumerate(actual)), dict(enumerate(expected)), where)
    if isinstance(expected, np.ndarray):
        return array_difference(actual, expected, where)
    return None if actual == expected else f"{where} is {actual!r}; expected {expected!r}"


def array_difference(actual, expected, where):
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return f"{where} is {actual.dtype}{list(actual.shape)}; expected {expected.dtype}{list(expected.shape)}"
    agree = actual == expected
    if expected.dtype.kind == "f":
        # Sums may run in another order, which leaves errors in proportion to the largest terms.
        largest = float(np.abs(expected[np.isfinite(expected)]).max(initial=1))
        agree = np.isclose(actual, expected, rtol=1e-4, atol=2e-6 * largest)
    if agree.all():
        return None
    first = np.unravel_index(np.argmin(agree), agree.shape)
    return (
        f"{where}{list(first)} is {actual[first]}; expected {expected[first]} ({np.sum(~agree)} of {agree.size} differ)"
    )


def record(name, binding, words):
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "results"
        # Stock logs to the standard streams as it goes.
        quiet = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        process = library.start("record", file, *words, library=name, binding=binding, **quiet)
        output, _ = process.communicate()
        if process.returncode:
            sys.exit(f"{output}\n{name} through {binding} ended with status {process.returncode}")
        proof, results = pickle.loads(file.read_bytes())
    print(proof, flush=True)
    return results


def checks(ours, stock):
    """Yields each check's kind, its case, and what is wrong or None."""
    for name, mine in ours.items():
        if name not in stock:
            yield "on ours alone", name, mine.get("failure")
            continue
        theirs = stock[name]
        if "failure" in theirs:
            yield "against stock", name, f"on stock: {theirs['failure']}"
        elif "failure" in mine:
            yield "against stock", name, mine["failure"]
        else:
            yield "against stock", name, difference(mine["answer"], theirs["expected"])

            twin = mine["mutable_twin"]
            if "answer" in stock.get(twin, ()) and not difference(theirs["answer"], stock[twin]["answer"]):
                yield "read-only against mutable", name, difference(mine["answer"], ours[twin].get("answer"))


def main():
    parser = argparse.ArgumentParser(prog="run compare", description=__doc__)
    parser.add_argument("words", nargs="*", metavar="WORD", help="run only the cases whose names hold all of these")
    words = parser.parse_args().words

    total = failures = 0
    for binding in library.BINDINGS:
        stock, ours = (record(name, binding, words) for name in library.LIBRARIES)
        counts = {}
        for kind, name, complaint in checks(ours, stock):
            counts[kind] = counts.get(kind, 0) + 1
            if complaint:
                failures += 1
                print(f"FAILED {name} ({binding}, {kind}): {complaint}")
        print(f"{binding}:", ", ".join(f"{count} {kind}" for kind, count in counts.items()), flush=True)
        total += sum(counts.values())
    print(f"{total - failures} of {total} checks passed")
    sys.exit(1 if failures or not total else 0)


if __name__ == "__main__":
    main()

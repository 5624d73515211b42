"""Trains models through DGL's front end, and exits with 1 if one of them does not learn."""

import argparse
import sys
from pathlib import Path

import library

MODELS = ("gcn", "tree_lstm", "sampled")


def main():
    parser = argparse.ArgumentParser(prog="run train", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="the folder that holds cora/ and sst/")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--library", choices=library.LIBRARIES, default="ours")
    parser.add_argument("--binding", choices=library.BINDINGS, default="cython")
    options = parser.parse_args()

    chosen = {"library": options.library, "binding": options.binding}
    failed = [model for model in options.models if library.start(f"training.{model}", options.data, **chosen).wait()]
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()

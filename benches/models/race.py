"""Runs each model beside its PyTorch peer, in turns on one thread, and prints a table of their best rates.

Each *_dyngrad.py is the natural program for one example, and stands for the models that users write: make the engine
fast, and leave the program alone. Each *_torch.py is batched by hand. The peers need torch and torch-geometric.

The folder of data sets holds esol/graphs.json, ethanol/train.xyz, sst/train.txt and
ud_english_ewt/en_ewt-ud-dev.conllu.
"""

import argparse
import json
import math
import os
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

THREAD_VARIABLES = "DYNGRAD_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"


class Race(NamedTuple):
    pair: str
    mode: str | None = None
    # How far the last losses may differ. Where a model makes choices, rounding can tip one, and the two runs then part.
    drift: float = 1e-3
    peer_mode: str | None = None


RACES = {
    "beam": Race("beam"),
    "parser": Race("parser", drift=0.01),
    "pooling": Race("pooling", drift=0.1),
    "transformer": Race("transformer"),
    "clouds": Race("clouds"),
    "syntax": Race("syntax", "plain"),
    "syntax-fold": Race("syntax", "fold"),
    "chart": Race("chart", "widths"),
    "chart-loops": Race("chart", "spans"),
    "forces": Race("schnet", "batches", drift=0.02),
    "forces-singly": Race("schnet", "molecules", drift=0.02),
    "dynamics": Race("schnet", "dynamics", peer_mode="dynamics"),
}


def run(python: str, program: str, *options: str) -> dict[str, Any]:
    command = [python, str(Path(__file__).with_name(program)), *options]
    done = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | dict.fromkeys(THREAD_VARIABLES, "1")
    )
    if done.returncode:
        raise RuntimeError(f"{program} ended with status {done.returncode}\n{done.stderr}")
    return json.loads(done.stdout.splitlines()[-1])


def check(race: Race, ours: dict[str, float], theirs: dict[str, float]) -> None:
    for key, expected in theirs.items():
        tolerance = 0 if isinstance(expected, int) else race.drift if key == "last_loss" else 1e-4
        if not math.isclose(ours[key], expected, rel_tol=tolerance):
            raise RuntimeError(f"{key} is {ours[key]}, and the peer's is {expected}")


def measure(race: Race, data: str, peers: str, rounds: int) -> tuple[str, float, float]:
    """The unit, our best rate and the peer's."""
    mode, peer_mode = (["--mode", own] if own else [] for own in (race.mode, race.peer_mode))
    own = other = 0.0
    for _ in range(rounds):
        ours = run(sys.executable, f"{race.pair}_dyngrad.py", "--data", data, *mode)
        theirs = run(peers, f"{race.pair}_torch.py", "--data", data, *peer_mode)
        check(race, ours["checks"], theirs["checks"])
        own, other = max(own, ours["per_second"]), max(other, theirs["per_second"])
    return ours["unit"], own, other


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"by default all of {', '.join(RACES)}")
    parser.add_argument("--data", required=True, metavar="DIR", help="the folder of data sets")
    parser.add_argument("--rounds", type=int, default=2, metavar="N", help="the runs of each program")
    parser.add_argument("--peers", default=sys.executable, metavar="PYTHON", help="a Python that has PyTorch")
    args = parser.parse_args()
    if unknown := [name for name in args.names if name not in RACES]:
        parser.error(f"no race is named {unknown[0]}; choose from {', '.join(RACES)}")
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")

    print("| Race | Each second | dyngrad | PyTorch | Ratio |\n|---|---|--:|--:|--:|", flush=True)
    failed = False
    for name in args.names or RACES:
        try:
            unit, own, other = measure(RACES[name], args.data, args.peers, args.rounds)
        except RuntimeError as error:
            print(f"{name}: {error}", file=sys.stderr)
            failed = True
        else:
            print(f"| `{name}` | {unit} | {own:,.0f} | {other:,.0f} | {own / other:.2f}× |", flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())

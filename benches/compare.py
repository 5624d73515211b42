"""Runs the workloads on dyngrad and on its peers in turn, prints a table, and draws a chart."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from programs import HERE, Outcome, Setting, command, limit, python, run

SEQUENCE_PEERS = ["DyNet", "PyTorch"]
PEERS = dict.fromkeys(["tree", "tagger", "serve", "lm"], SEQUENCE_PEERS) | dict.fromkeys(
    ["gcn", "gat", "sample"], ["DGL"]
)
MEGAFLOPS = {"tree": 42.1, "tagger": 284, "serve": 90.9, "lm": 21.6}
# Each pass along the 2.1 million edges must read a row of floats for every edge, of these widths.
GATHERED_WIDTHS = {"gcn": [128, 16, 16], "gat": [128, 16] * 3}
OTHER_SIZES = [{"hidden": size} for size in (32, 100, 512)] + [{"batch": size} for size in (1, 8, 256)]
# Fewer examples, or the peers would take an hour.
SHORT_PASS = {"count": 256}

Results = dict[str, Outcome]


def race(contestants: list[str], setting: Setting, data: Path, rounds: int) -> Results:
    for contestant in contestants:
        command(contestant, setting, data)  # builds it before anything is timed
    outcomes: dict[str, list[Outcome]] = {contestant: [] for contestant in contestants}
    for contestant in contestants * rounds:
        outcomes[contestant].append(run(contestant, setting, data))
        print(setting, contestant, outcomes[contestant][-1], file=sys.stderr)
    return {name: max(own, key=lambda outcome: outcome.per_second) for name, own in outcomes.items()}


def rate(results: Results, name: str) -> str:
    if name not in results:
        return ""
    return f"{results[name].per_second:{',.0f' if results[name].per_second >= 100 else '.3g'}}"


def over(results: Results, name: str, others: list[str]) -> float:
    return results[name].per_second / max(results[other].per_second for other in others)


def print_table(headings: list[str], rows: list[list[str]]) -> None:
    print("", *("| " + " | ".join(row) + " |" for row in [headings, ["---"] * len(headings), *rows]), sep="\n")


def share(workload: str, per_second: float, gigaflops: float, gigabytes: float) -> str:
    if workload in MEGAFLOPS:
        return f"{per_second * MEGAFLOPS[workload] / 1e3 / gigaflops:.0%}"
    if workload in GATHERED_WIDTHS:
        return f"{per_second * 2.1e6 * 4 * sum(GATHERED_WIDTHS[workload]) / 1e9 / gigabytes:.0%} of memory"
    return ""


def standard(workloads: list[str], data: Path, rounds: int, chart: Path | None) -> None:
    raced = {}
    for workload in workloads:
        ours = ["Rust"] + ["Rust, 2 threads"] * (workload != "sample")
        ours += ["Python"] * (workload in MEGAFLOPS) + ["C"] * (workload == "tree")
        raced[workload] = race(ours + PEERS[workload], Setting(workload), data, rounds)
    limits = limit("peak"), limit("bandwidth")
    print(f"One core: {limits[0]:.0f} GFLOP/s and {limits[1]:.1f} GB/s. Two: {limit('peak', copies=2):.0f} GFLOP/s.")
    native, layers = [], []
    for workload, results in raced.items():
        rust, rates = results["Rust"], [rate(results, name) for name in ("Rust", "DyNet", "PyTorch", "DGL")]
        threaded = f"{over(results, 'Rust, 2 threads', ['Rust']):.2f}×" if "Rust, 2 threads" in results else ""
        lead, own_share = over(results, "Rust", PEERS[workload]), share(workload, rust.per_second, *limits)
        native.append([f"`{workload}`", *rates, f"{lead:.1f}×", own_share, threaded, f"{rust.megabytes:.0f}"])
        for name in [name for name in ("Python", "C") if name in results]:
            lead, own_share = over(results, name, ["DyNet"]), share(workload, results[name].per_second, *limits)
            layers.append([f"`{workload}` in {name}", rate(results, name), f"{lead:.1f}×", own_share])
    headings = [
        "dyngrad",
        "DyNet",
        "PyTorch",
        "DGL",
        "Over the best peer",
        "Share of the limit",
        "Two threads",
        "Peak MB",
    ]
    print_table(["Units a second", *headings], native)
    print_table(["DyNet's programs, unchanged", "Units a second", "Over DyNet", "Share of the limit"], layers)
    if chart:
        leads = {workload: over(results, "Rust", PEERS[workload]) for workload, results in raced.items()}
        subprocess.run([python("chart"), HERE / "chart.py", json.dumps(leads), chart], check=True)


def sweep(workloads: list[str], data: Path, rounds: int) -> None:
    rows = []
    for workload in [workload for workload in workloads if workload in ("tree", "tagger")]:
        settings = {
            "{} {}".format(*next(iter(sizes.items()))): Setting(workload, sizes | SHORT_PASS) for sizes in OTHER_SIZES
        }
        for name, setting in (settings | {"AVX2, for dyngrad alone": Setting(workload, SHORT_PASS, "avx2")}).items():
            results = race(["Rust", *SEQUENCE_PEERS], setting, data, rounds)
            rates = [rate(results, name) for name in results]
            rows.append([f"`{workload}`, {name}", *rates, f"{over(results, 'Rust', SEQUENCE_PEERS):.1f}×"])
    print_table(["Units a second", "dyngrad", *SEQUENCE_PEERS, "Over the best peer"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder with sst/train.txt and wikiner/dev.txt")
    parser.add_argument("--only", nargs="+", choices=PEERS, default=list(PEERS), help="the workloads to run")
    parser.add_argument(
        "--rounds", type=int, choices=range(1, 100), metavar="N", default=2, help="runs of each program"
    )
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--chart", type=Path, help="an SVG or PNG file to draw")
    mode.add_argument("--sweep", action="store_true", help="run tree and tagger at other sizes instead")
    arguments = parser.parse_args()
    if arguments.sweep:
        sweep(arguments.only, arguments.data.resolve(), arguments.rounds)
    else:
        standard(arguments.only, arguments.data.resolve(), arguments.rounds, arguments.chart)


if __name__ == "__main__":
    main()

"""Times update_all with built-in functions on one thread, with the two libraries taking turns."""

import argparse
import json
import subprocess
import sys

import numpy as np

import library

# A message, a reducer, and the number of values on an edge. None is as many as on a node.
WORKLOADS = {
    "copy_src, sum": ("copy_src", "sum", 0),
    "copy_src, max": ("copy_src", "max", 0),
    "src_mul_edge, sum": ("src_mul_edge", "sum", 1),
    "copy_edge, sum": ("copy_edge", "sum", None),
}
PHASES = ("forward", "backward", "both")


def reply(worker):
    return json.loads(worker.stdout.readline() or sys.exit(f"a timing process ended with status {worker.wait()}"))


def one_pass(worker, workload):
    print(workload, file=worker.stdin, flush=True)
    return reply(worker)


def row(workload, workers, passes):
    # Untimed, because the first pass also builds the graph's layouts.
    stock, ours = (one_pass(worker, workload)["norms"] for worker in workers)
    assert np.allclose(ours, stock, rtol=1e-4), f"{workload}: the results' norms are {ours}; stock's are {stock}"

    turns = [[one_pass(worker, workload) for worker in workers] for _ in range(passes)]
    cells = [workload]
    for phase in PHASES:
        stock, ours = (min(timing[phase] for timing in timings) for timings in zip(*turns))
        cells += [f"{stock:.3f}", f"{ours:.3f}", f"{stock / ours:.1f}×"]
    return cells


def main():
    parser = argparse.ArgumentParser(prog="run speed", description=__doc__)
    parser.add_argument("--nodes", type=int, default=100_000)
    parser.add_argument("--edges", type=int, default=2_000_000, help="besides a self-loop on every node")
    parser.add_argument("--features", type=int, default=128)
    parser.add_argument("--passes", type=int, default=3)
    parser.add_argument("--binding", choices=library.BINDINGS, default="cython")
    options = parser.parse_args()

    sizes = options.nodes, options.edges, options.features
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    workers = [
        library.start("timing", *sizes, library=name, binding=options.binding, **pipes) for name in library.LIBRARIES
    ]
    for worker in workers:
        print(reply(worker))
    print(f"{options.nodes:,} nodes, {options.edges + options.nodes:,} edges, {options.features} features")
    print(f"Seconds, best of {options.passes} passes\n")

    header = ["update_all", *(title for phase in PHASES for title in (f"{phase}: stock", "ours", "ratio"))]
    widths = [max(map(len, WORKLOADS)), *(max(len(title), 6) for title in header[1:])]

    def show(cells):
        print(cells[0].ljust(widths[0]), *map(str.rjust, cells[1:], widths[1:]), sep="  ", flush=True)

    show(header)
    for workload in WORKLOADS:
        show(row(workload, workers, options.passes))
    for worker in workers:
        worker.communicate()
    sys.exit(any(worker.returncode for worker in workers))


if __name__ == "__main__":
    main()

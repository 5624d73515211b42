"""Tests and times the GPU back end on another machine, which needs no Rust and no network.

python benches/gpu.py pack bundle.tar.xz --data DIR    # here
tar xf bundle.tar.xz && python dyngrad-gpu/gpu.py run  # there
"""

import argparse
import importlib.util
import json
import math
import os
import re
import subprocess
import sys
import tarfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
FOLDER = "dyngrad-gpu"
PACKAGES = ["dyngrad", "dynet-compat", "dyngrad-cli", "dyngrad-bench"]
# The tests that are left out read files of the repository, and compute little.
SUITES = [
    ["engine", "gpu::"],
    ["command", "devices::"],
    ["compat"],
    ["engine", "--skip=gpu::", "--skip=files::", "--skip=plans_print"],
]
TESTS = sorted({name for name, *_ in SUITES})
TIMING_SECONDS = 45
# How far each may be from the CPU's. Training magnifies differences in rounding.
LOSSES = {"first_loss": 0.01, "last_loss": 0.05}
PROGRAMS = ["dyngrad", "dyngrad-bench"]
DATA_FILES = {"tree": "sst/train.txt", "tagger": "wikiner/dev.txt"}
# With the batch size, and the modules that PyTorch's side needs.
WORKLOADS = {
    "tree": (256, ["torch"]),
    "tagger": (256, ["torch"]),
    "gcn": (1, ["torch", "torch_geometric"]),
    "gat": (1, ["torch", "torch_geometric"]),
}


def build(profile: str) -> dict[str, str]:
    """The executables, by name."""
    command = ["cargo", "build", f"--profile={profile}", "--features=gpu", "--message-format=json-render-diagnostics"]
    command += [*(f"--package={name}" for name in PACKAGES), "--bins", *(f"--test={name}" for name in TESTS)]
    environment = os.environ | {f"CARGO_PROFILE_{profile.upper()}_STRIP": "true"}
    printed = subprocess.run(command, cwd=HERE, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout
    messages = map(json.loads, printed.splitlines())
    return {each["target"]["name"]: each["executable"] for each in messages if each.get("executable")}


def pack(bundle: Path, data: Path | None, profile: str) -> None:
    members = {name: HERE / name for name in ["gpu.py", "run_torch.py", "workload.py"]}
    members["tests/golden"] = HERE.parent / "compat/dynet-compat/tests/golden"
    members |= {f"data/{name}": data / name for name in DATA_FILES.values()} if data else {}
    if missing := [path for path in members.values() if not path.exists()]:
        sys.exit(f"{missing[0]} does not exist")
    built = build(profile)
    members |= {name: Path(built[name]) for name in [*TESTS, *PROGRAMS]}
    partial = bundle.with_name(f"{bundle.name}.partial")
    with tarfile.open(partial, "w:xz") as archive:
        for name, path in members.items():
            archive.add(path, f"{FOLDER}/{name}")
    partial.replace(bundle)


class Clock:
    """Gives each part its own limit, or what is left of the whole run's."""

    def __init__(self, minutes: float) -> None:
        self.end = time.monotonic() + 60 * minutes

    def left(self) -> float:
        return self.end - time.monotonic()

    def run(self, command: list[str], seconds: float, **variables: str) -> tuple[int | None, str]:
        """Its status, or `None` if it was stopped, and what it printed."""
        # The back end looks for CUDA's wheels around the programs on the path.
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
        environment, limit = os.environ | variables | {"PATH": path}, max(min(seconds, self.left()), 0)
        try:
            done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, timeout=limit)
        except subprocess.TimeoutExpired as stopped:
            return None, (stopped.stdout or b"").decode(errors="replace")
        return done.returncode, done.stdout.decode(errors="replace")


def report(clock: Clock, command: list[str], batch: int) -> dict[str, float] | str:
    """What a benchmark reports, or else why it does not."""
    status, printed = clock.run(command, TIMING_SECONDS, BENCH_DATA=str(HERE / "data"), BENCH_BATCH=str(batch))
    return "out of time" if status is None else "failed" if status else json.loads(printed.splitlines()[-1])


def agreement(on_gpu: dict[str, float] | str, on_cpu: dict[str, float] | str) -> str:
    if isinstance(on_gpu, str) or isinstance(on_cpu, str):
        return "not checked"
    agree = all(math.isclose(on_gpu[key], on_cpu[key], rel_tol=tolerance) for key, tolerance in LOSSES.items())
    return "agree" if agree else "differ: " + ", ".join(f"{on_gpu[key]:g} for {on_cpu[key]:g}" for key in LOSSES)


def race(clock: Clock, workloads: list[str], device: str, torch_device: str) -> bool:
    """Prints a table, and returns whether dyngrad ran them all with the CPU's losses."""
    print("| Units a second | GPU | PyTorch | Ratio | All cores | One core | Losses |", flush=True)
    print("|---" * 7 + "|", flush=True)
    succeeded = True
    for name in workloads:
        batch, modules = WORKLOADS[name]
        if name in DATA_FILES and not (HERE / "data" / DATA_FILES[name]).exists():
            print(f"| `{name}` | packed without --data |" + " |" * 5)
            continue
        ours = [f"{HERE}/dyngrad-bench", name, f"--data={HERE}/data", f"--batch={batch}"]
        gpu, cores, core = (
            report(clock, [*ours, flag], batch) for flag in (f"--device={device}", "--device=cpu", "--threads=1")
        )
        peer = [sys.executable, f"{HERE}/run_torch.py", name, "1", torch_device]
        theirs = report(clock, peer, batch) if all(map(importlib.util.find_spec, modules)) else "not installed"
        rates = [each if isinstance(each, str) else each["per_second"] for each in (gpu, theirs, cores, core)]
        ratio = "" if isinstance(gpu, str) or isinstance(theirs, str) else f"{rates[0] / rates[1]:.2f}×"
        cells = [f"`{name}`", *rates[:2], ratio, *rates[2:], losses := agreement(gpu, cores)]
        print(f"| {' | '.join(map(str, cells))} |", flush=True)
        succeeded &= losses == "agree"
    return succeeded


def passes_tests(clock: Clock, device: str) -> bool:
    """Whether none fails. Each suite may take half of the time that is left, and the last one all."""
    variables = {"DYNGRAD_DEVICE": device, "CARGO_MANIFEST_DIR": str(HERE), "CARGO_BIN_EXE_dyngrad": f"{HERE}/dyngrad"}
    passed = True
    for at, (name, *arguments) in enumerate(SUITES, 1):
        seconds = clock.left() / (1 if at == len(SUITES) else 2)
        status, printed = clock.run([str(HERE / name), *arguments], seconds, DYNGRAD_ALL_TRIALS="1", **variables)
        good, bad = (len(re.findall(rf"\.\.\. {word}$", printed, re.MULTILINE)) for word in ("ok", "FAILED"))
        note = ", and then it ran out of time" if status is None else ""
        print(f"{' '.join([name, *arguments])}: {good} passed and {bad} failed{note}", flush=True)
        if status or bad:
            print(re.sub(r".* \.\.\. ok\n", "", printed), flush=True)
            passed = False
    return passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    verbs = parser.add_subparsers(dest="verb", required=True)
    packing = verbs.add_parser("pack", help="build the tests and benchmarks into one file")
    packing.add_argument("bundle", type=Path)
    packing.add_argument("--data", type=Path, help="the folder of data sets, for tree and tagger")
    packing.add_argument("--profile", default="release", help="Cargo's profile")
    running = verbs.add_parser("run", help="run them, in the unpacked bundle")
    running.add_argument("--only", nargs="+", choices=["tests", *WORKLOADS], default=["tests", *WORKLOADS])
    running.add_argument("--minutes", type=float, default=8, help="the limit for all parts together")
    running.add_argument("--device", default="gpu", help="dyngrad's name for the GPU")
    running.add_argument("--torch-device", default="cuda", help="PyTorch's name for it")
    options = parser.parse_args()
    if options.verb == "pack":
        return pack(options.bundle, options.data, options.profile)
    if not (HERE / PROGRAMS[0]).exists():
        sys.exit("run the copy of this script that is in an unpacked bundle")
    # This names the adapter, or says why there is none.
    probe = ["train", "tree", "--examples=8", "--epochs=1", "--hidden-size=8", f"--device={options.device}"]
    clock = Clock(options.minutes)
    if (status := clock.run([str(HERE / "dyngrad"), *probe], 2 * TIMING_SECONDS)[0]) != 0:
        sys.exit("the first small run took too long" if status is None else 1)
    timed = race(clock, [name for name in WORKLOADS if name in options.only], options.device, options.torch_device)
    passed = "tests" not in options.only or passes_tests(clock, options.device)
    sys.exit(0 if passed and timed else 1)


if __name__ == "__main__":
    main()

"""Tests and times the GPU back end on another machine, which needs no Rust and no network.

python benches/gpu.py pack bundle.tar.xz --data DIR    # here
tar xf bundle.tar.xz && python dyngrad-gpu/gpu.py run  # there
"""

import argparse
import importlib.util
import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
FOLDER = "dyngrad-gpu"
PACKAGES = ["dyngrad", "dynet-compat", "dyngrad-cli", "dyngrad-bench"]
# The tests that are left out read files of the repository, and compute little.
TESTS = {"engine": ["--skip", "files::", "--skip", "plans_print"], "compat": [], "command": ["devices::"]}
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


def passes_tests(device: str) -> bool:
    variables = {"DYNGRAD_DEVICE": device, "CARGO_MANIFEST_DIR": str(HERE), "CARGO_BIN_EXE_dyngrad": f"{HERE}/dyngrad"}
    commands = [[str(HERE / name), "--quiet", *arguments] for name, arguments in TESTS.items()]
    return not any([subprocess.run(command, env=os.environ | variables).returncode for command in commands])


def rate(command: list[str], batch: int) -> float | None:
    """The units a second that a benchmark reports, unless it fails."""
    variables = {"BENCH_DATA": str(HERE / "data"), "BENCH_BATCH": str(batch)}
    done = subprocess.run(command, env=os.environ | variables, stdout=subprocess.PIPE, text=True)
    return None if done.returncode else float(json.loads(done.stdout.splitlines()[-1])["per_second"])


def race(workloads: list[str], device: str, torch_device: str) -> bool:
    """Prints a table, and returns whether dyngrad ran them all."""
    print("| Units a second | dyngrad | PyTorch | Ratio |\n|---|---|---|---|", flush=True)
    succeeded = True
    for name in workloads:
        batch, modules = WORKLOADS[name]
        if name in DATA_FILES and not (HERE / "data" / DATA_FILES[name]).exists():
            print(f"| `{name}` | packed without --data | | |")
            continue
        ours = rate(
            [f"{HERE}/dyngrad-bench", name, f"--data={HERE}/data", f"--device={device}", f"--batch={batch}"], batch
        )
        is_installed = all(map(importlib.util.find_spec, modules))
        theirs = (
            rate([sys.executable, f"{HERE}/run_torch.py", name, "1", torch_device], batch) if is_installed else None
        )
        cells = [ours or "failed", theirs or ("failed" if is_installed else "not installed")]
        ratio = f"{ours / theirs:.2f}×" if ours and theirs else ""
        print(f"| `{name}` | {cells[0]} | {cells[1]} | {ratio} |", flush=True)
        succeeded &= ours is not None
    return succeeded


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    verbs = parser.add_subparsers(dest="verb", required=True)
    packing = verbs.add_parser("pack", help="build the tests and benchmarks into one file")
    packing.add_argument("bundle", type=Path)
    packing.add_argument("--data", type=Path, help="the folder of data sets, for tree and tagger")
    packing.add_argument("--profile", default="release", help="Cargo's profile")
    running = verbs.add_parser("run", help="run them, in the unpacked bundle")
    running.add_argument("--only", nargs="+", choices=["tests", *WORKLOADS], default=["tests", *WORKLOADS])
    running.add_argument("--device", default="gpu", help="dyngrad's name for the GPU")
    running.add_argument("--torch-device", default="cuda", help="PyTorch's name for it")
    options = parser.parse_args()
    if options.verb == "pack":
        return pack(options.bundle, options.data, options.profile)
    if not (HERE / PROGRAMS[0]).exists():
        sys.exit("run the copy of this script that is in an unpacked bundle")
    # This names the adapter, or says why there is none.
    probe = ["train", "tree", "--examples=8", "--epochs=1", "--hidden-size=8", f"--device={options.device}"]
    if subprocess.run([str(HERE / "dyngrad"), *probe], stdout=subprocess.DEVNULL).returncode:
        sys.exit(1)
    passed = "tests" not in options.only or passes_tests(options.device)
    timed = race([name for name in WORKLOADS if name in options.only], options.device, options.torch_device)
    sys.exit(0 if passed and timed else 1)


if __name__ == "__main__":
    main()

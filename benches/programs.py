"""Builds or installs each contestant, and runs it."""

import json
import os
import subprocess
import sys
import venv
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve()
BUILT = TARGET / "benches"

PACKAGES = {
    "dynet38": ["dynet38==2.2", "numpy"],
    "torch": ["torch", "numpy"],
    "dgl": ["torch==2.2.1", "dgl==2.1.0", "torchdata==0.7.1", "numpy<2", "pandas", "pyyaml", "pydantic"],
    "chart": ["matplotlib"],
    "dyngrad": [str(ROOT)],
}


@dataclass(frozen=True)
class Setting:
    """A workload, and those of `hidden`, `batch` and `count` that differ from its own."""

    workload: str
    sizes: dict[str, int] = field(default_factory=dict)
    simd: str = ""


@dataclass(frozen=True)
class Outcome:
    per_second: float
    megabytes: float


@cache
def python(environment: str) -> Path:
    interpreter = BUILT / environment / "bin/python"
    if not interpreter.exists():
        venv.create(BUILT / environment, with_pip=True)
    install = [interpreter, "-m", "pip", "install", "-q", "--disable-pip-version-check"]
    subprocess.run([*install, *PACKAGES[environment]], check=True)
    return interpreter


@cache
def release() -> Path:
    subprocess.run(["cargo", "build", "-q", "--release", "-p", "dyngrad-bench", "-p", "dynet-c"], cwd=ROOT, check=True)
    return TARGET / "release"


@cache
def compiled(name: str, *flags: str) -> Path:
    BUILT.mkdir(parents=True, exist_ok=True)
    subprocess.run(["cc", HERE / f"{name}.c", "-o", BUILT / name, *flags], check=True)
    return BUILT / name


def limit(name: str, copies: int = 1) -> float:
    """What `peak` or `bandwidth` measures, summed over copies that run at once."""
    program = compiled(name, "-O2" if name == "peak" else "-O3", "-march=native")
    running = [subprocess.Popen([program], stdout=subprocess.PIPE) for _ in range(copies)]
    return sum(float(process.communicate()[0]) for process in running)


def command(contestant: str, setting: Setting, data: Path) -> list[str | Path]:
    workload = setting.workload
    # DyNet's autobatching only slows a model that is batched by hand.
    on_dynet = [HERE / "run_dynet.py", workload, "--dynet-autobatch", str(int(workload != "lm"))]
    # With autobatching, its memory cannot grow.
    on_dynet += ["--dynet-mem", str(32 * max(64, setting.sizes.get("batch", 0)))]
    match contestant:
        case "Rust" | "Rust, 2 threads":
            sizes = [f"--{name}={size}" for name, size in setting.sizes.items()]
            threads = "1" if contestant == "Rust" else "2"
            return [release() / "dyngrad-bench", workload, "--data", data, "--threads", threads, *sizes]
        case "C":
            linking = [f"-I{ROOT / 'include'}", f"-L{release()}", f"-Wl,-rpath,{release()}", "-ldynet_c"]
            return [compiled("run_capi", "-O2", *linking), data / "sst/train.txt"]
        case "Python":
            return [python("dyngrad"), *on_dynet]
        case "DyNet":
            return [python("dynet38"), *on_dynet]
        case "PyTorch":
            return [python("torch"), HERE / "run_torch.py", workload, "1"]
        case "DGL":
            return [python("dgl"), HERE / "run_dgl.py", workload, "1"]
    raise ValueError(f"there is no contestant {contestant!r}")


def run(contestant: str, setting: Setting, data: Path) -> Outcome:
    variables = {f"BENCH_{name.upper()}": str(size) for name, size in setting.sizes.items()}
    variables |= {"BENCH_DATA": str(data), "DYNGRAD_THREADS": "1", "DYNGRAD_SIMD": setting.simd, "OMP_NUM_THREADS": "1"}
    arguments = command(contestant, setting, data)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(arguments, env=os.environ | variables, text=True, **pipes) as process:
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        sys.exit(f"{contestant} failed on {setting.workload}:\n{printed}")
    report = json.loads(next(line for line in printed.splitlines() if line.startswith("{")))
    return Outcome(report["per_second"], usage.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10))

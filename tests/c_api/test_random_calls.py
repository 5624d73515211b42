"""No sequence of calls crashes, panics, hangs or writes an output when it fails. See random_calls.py."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from binding import DECLARED, LIBRARY

CLIENT = Path(__file__).resolve().with_name("random_calls.py")


def run(folder, seed, threads, steps):
    """The functions that succeeded at least once."""
    folder.mkdir()
    command = [sys.executable, CLIENT, str(seed), str(threads), str(steps)]
    environment = os.environ | {"DYNET_C_LIBRARY": str(LIBRARY.resolve())}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, timeout=300)
    if done.returncode != 0:
        calls = "\n".join((folder / "calls.log").read_text().splitlines()[-10:])
        errors = done.stderr[-2000:].decode(errors="replace")
        pytest.fail(f"seed {seed}, {threads} threads: exit {done.returncode} after\n{calls}\n{errors}", pytrace=False)
    return set((folder / "succeeded.txt").read_text().split())


def test_random_calls_are_survived_and_get_every_function_to_succeed(tmp_path):
    succeeded = set().union(*(run(tmp_path / str(seed), seed, 1, 2500) for seed in range(5)))
    assert set(DECLARED) - succeeded == set()


@pytest.mark.parametrize("seed", [100, 101])
def test_random_calls_from_threads_that_share_their_handles(tmp_path, seed):
    run(tmp_path / "run", seed, 4, 500)

"""Whatever is called with whatever, the interpreter lives and gets only ordinary exceptions."""

import sys

import pytest

from .support import our_packages, run

CALLS = 15_000


@pytest.mark.parametrize("seed", [1, 2])
def test_random_calls(seed, tmp_path):
    done = run(sys.executable, "-m", "drop_in.random_calls", seed, CALLS, path=[our_packages()], cwd=tmp_path)
    assert CALLS / 4 < int(done.stdout.split()[-1]) < CALLS
    assert "panicked" not in done.stderr

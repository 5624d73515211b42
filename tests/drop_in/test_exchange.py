"""Models that either saves load in the other."""

import json

from numpy.testing import assert_allclose

from . import exchange
from .support import run


def test_both_ways(dynet38_python, tmp_path_factory):
    ours, theirs = tmp_path_factory.mktemp("ours"), tmp_path_factory.mktemp("theirs")
    exchange.save(ours)
    loaded_there = json.loads(run(dynet38_python, "-m", "drop_in.exchange", theirs, ours).stdout)
    for loaded, saved in [(loaded_there, ours), (exchange.load(theirs), theirs)]:
        assert_allclose(loaded, [json.loads((saved / "outputs.json").read_text())] * 3, atol=1e-6)

    def headers(file):
        return [line for line in file.read_text().splitlines() if line.startswith("#")]

    for name in ["whole", "objects.data"]:
        assert headers(ours / name) == headers(theirs / name)

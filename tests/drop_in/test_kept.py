"""Hard inputs on which dynet38 is right."""

import locale
import shutil
import subprocess
from math import inf

import numpy as np
import pytest
from numpy.testing import assert_allclose

import dynet as dy

V = dy.inputVector


def test_sigmoids_of_large_numbers(pc):
    assert dy.logistic(V([-500, 95, 500])).value() == [0, 1, 1]
    p = pc.parameters_from_numpy(np.array([-200, 200]))
    assert dy.log_sigmoid(p).value() == [-200, 0]
    dy.sum_elems(dy.log_sigmoid(p) + dy.logistic(p)).backward()
    assert_allclose(p.grad_as_array(), [1, 0], atol=1e-6)


def test_softmax_of_large_numbers():
    assert_allclose(dy.softmax(V([1000, 999])).value(), [0.7311, 0.2689], atol=1e-4)
    assert dy.softmax(V([0, -inf])).value() == [1, 0]


def test_pickneglogsoftmax():
    assert dy.pickneglogsoftmax(V([1000, -1000]), 1).value() == 2000
    with pytest.raises(ValueError, match="index 5"):
        dy.pickneglogsoftmax(V([1, 2]), 5)


def test_batching_tells_like_nodes_apart(pc):
    table, x = pc.add_lookup_parameters((20, 1), init=1), V([1])
    sums = [x + (0.25, 0.5)[row % 2] for row in range(20)]
    losses = [dy.pickneglogsoftmax(dy.zeros(2 + row % 2), 0) for row in range(20)]
    dy.esum([*sums, *losses, *(dy.lookup(table, row, update=row != 7) for row in range(20))]).backward()
    assert dy.values(sums) == [1.25, 1.5] * 10
    assert_allclose(dy.values(losses), np.log([2, 3] * 10), rtol=1e-6)
    assert table.grad_as_array().ravel().tolist() == [row != 7 for row in range(20)]


@pytest.fixture
def decimal_comma(tmp_path, monkeypatch):
    """Few machines have such a locale installed, so one is compiled."""
    if not shutil.which("localedef"):
        pytest.skip("needs glibc's localedef")
    source, characters = tmp_path / "source", tmp_path / "characters"
    source.write_text('LC_NUMERIC\ndecimal_point "<U002C>"\nthousands_sep ""\ngrouping -1\nEND LC_NUMERIC\n')
    table = "".join(f"<U{code:04X}> \\x{code:02x}\n" for code in range(128))
    characters.write_text(f"<code_set_name> ANSI_X3.4-1968\nCHARMAP\n{table}END CHARMAP\n")
    # It warns of the categories that are left out.
    subprocess.run(["localedef", "-c", "-i", source, "-f", characters, tmp_path / "comma"], capture_output=True)
    monkeypatch.setenv("LOCPATH", str(tmp_path))
    locale.setlocale(locale.LC_NUMERIC, "comma")
    assert locale.localeconv()["decimal_point"] == ","
    yield
    locale.setlocale(locale.LC_NUMERIC, "C")


def test_files_under_a_decimal_comma_and_with_any_name(decimal_comma, pc, tmp_path):
    p, path = pc.parameters_from_numpy(np.array([1.5, -0.25])), tmp_path / "模型 é.m"
    pc.save(str(path))
    p.zero()
    pc.populate(str(path))
    assert p.value() == [1.5, -0.25] and "+1.50000000e+00" in path.read_text()


def test_sizes_and_indices_of_other_types(pc):
    assert dy.LSTMBuilder(1, 2, 2.0, pc).initial_state().add_input(V([1, 2])).output().dim() == ((2,), 1)
    p = pc.add_parameters((np.int64(3), 2.0))
    assert dy.pick(p, np.int64(1)).value() == p.as_array()[1].tolist()

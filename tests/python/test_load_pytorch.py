"""The files, names and errors of `load_pytorch`, which need no PyTorch. Its numbers are tested in tests/pytorch."""

import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from safetensors.numpy import save_file

import dyngrad as dg
from dyngrad import nn

W, B = np.arange(4.0).reshape(2, 2), np.array([5.0, 6.0])


def linear(name, scale=1):
    return {f"{name}.weight": W * scale, f"{name}.bias": B * scale}


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_a_file_of_each_type(tmp_path, dtype):
    save_file({"weight": W.astype(dtype), "bias": B.astype(dtype)}, tmp_path / "file", {"format": "pt"})
    layer = nn.Linear(2, 2)
    assert dg.load_pytorch(layer, tmp_path / "file") == dg.LoadReport([], [])
    assert_array_equal(layer.weight.numpy(), W.T)


def test_pytorch_is_not_imported(tmp_path):
    save_file({"weight": W}, tmp_path / "file")
    code = (
        "import sys, dyngrad as dg; dg.load_pytorch(dg.nn.Embedding(2, 2), 'file'); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


def test_other_files_are_refused(tmp_path):
    layer = nn.Linear(2, 2)
    layer.save(tmp_path / "ours")
    with pytest.raises(ValueError, match="read it with load"):
        dg.load_pytorch(layer, tmp_path / "ours")
    (tmp_path / "cut").write_bytes((tmp_path / "ours").read_bytes()[:-1])
    with pytest.raises(ValueError, match="not a whole safetensors file"):
        dg.load_pytorch(layer, tmp_path / "cut")


def test_names_follow_attributes_lists_dicts_and_other_objects():
    @dataclass
    class Holder:
        inner: nn.Linear

    model = dg.Module()
    model.stack, model.heads = [nn.Linear(2, 2), dg.relu, nn.Linear(2, 2)], {"a": nn.Linear(2, 2)}
    model.holder, model.weight = Holder(nn.Linear(2, 2)), dg.Parameter(W * 0)
    state = linear("stack.0") | linear("stack.2", 2) | linear("heads.a", 3) | linear("holder.inner", 4)
    dg.load_pytorch(model, state | {"weight": W})
    for scale, layer in enumerate([*model.stack[::2], model.heads["a"], model.holder.inner], 1):
        assert_array_equal(layer.weight.numpy(), W.T * scale)
    assert_array_equal(model.weight.numpy(), W)


def test_a_shared_layer_loads_under_any_of_its_names():
    model = [nn.Linear(2, 2)] * 2
    for state in linear("0"), linear("1"), linear("0") | linear("1"):
        dg.load_pytorch(model, state)
    with pytest.raises(ValueError, match="differ"):
        dg.load_pytorch(model, linear("0") | linear("1", 2))


def test_renaming():
    model = {"a": nn.Linear(2, 2), "fc10": nn.Linear(2, 2)}
    state = linear("module.fc1") | linear("module.fc10", 2) | linear("head")
    dg.load_pytorch(model, state, rename={"module.": "", "fc1": "a", "head": None})
    assert_array_equal(model["fc10"].bias.numpy(), B * 2)
    dg.load_pytorch(model, linear("A") | linear("FC10"), rename=str.lower)
    dg.load_pytorch({"outer": model}, linear("a") | linear("fc10"), rename={"": "outer"})
    with pytest.raises(ValueError, match="both renamed"):
        dg.load_pytorch(model, state, rename={"fc1": "fc10"})


def test_a_partial_load_reports():
    model = [nn.Linear(2, 2), nn.Gru(1, 1), nn.Linear(2, 2, bias=False)]
    report = dg.load_pytorch(model, linear("0") | {"other": B}, partial=True)
    assert report.unused == ["other"] and len(report.missing) == 10 and report.missing[-1] == "2/weight"
    assert_array_equal(model[0].bias.numpy(), B)


@pytest.mark.parametrize(
    ("second", "partial", "message"),
    [
        ({"1.weight": W}, False, r"missing: 1/bias \(from 1.bias\)"),
        (linear("1") | {"other": B}, False, "unused: other"),
        ({"1.weight": np.ones((2, 3))}, True, r"'1.weight' of \[2, 3\] does not fit"),
        ({"1.weight": W.astype("int8")}, True, "has the type int8"),
        ({"1.weight": W * 1e300}, True, "too large"),
    ],
)
def test_a_failed_load_changes_nothing(second, partial, message):
    model = [nn.Linear(2, 2), nn.Linear(2, 2)]
    with pytest.raises(ValueError, match=message):
        dg.load_pytorch(model, linear("0") | second, partial=partial)
    assert not model[0].bias.numpy().any()


def test_a_quantised_model_is_refused():
    with pytest.raises(ValueError, match="and then quantise"):
        dg.load_pytorch(dg.quantize([nn.Linear(2, 2)], "int8"), linear("0"))

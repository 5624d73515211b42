"""Every name that DyNet has, with its keywords and defaults."""

import ast
import importlib
import inspect
import pickle
import sys
from functools import reduce

import pytest

import _dynet
import dynet as dy

from .support import NAMES, our_packages, run_program

ROWS = [row for row in NAMES if row["kind"] != "flag"]
CALLABLE = [row for row in ROWS if row["kind"] in ["function", "method", "classmethod", "class", "alias"]]
# Called, these give placeholders, whatever the arguments.
NOT_CALLED = ["Expression", "Parameters", "LookupParameters", "Tensor", "SoftmaxBuilder"]
OTHER_DEFAULTS = {
    "dynet.Parameters.expr": {"update": True},
    # To tell what the call set from what a flag may set.
    "dynet_config.set": dict.fromkeys(
        "mem random_seed autobatch profiling weight_decay shared_parameters requested_gpus".split()
    ),
}


def name_of(row):
    return row["name"]


def find(name):
    module, *path = name.split(".")
    return reduce(getattr, path, importlib.import_module(module))


def listed_signature(row):
    scope = {}
    exec(f"from __future__ import annotations\ndef listed({row['parameters']}): pass", scope)
    return list(inspect.signature(scope["listed"]).parameters.values())


def our_signature(row):
    found = find(row["name"])
    # A class that has an `__init__` may have a `__new__` that takes anything.
    has_init = inspect.isclass(found) and inspect.isfunction(found.__init__)
    parameters = inspect.signature(found.__init__ if has_init else found).parameters
    return [own for own in parameters.values() if own.name != "self"]


@pytest.mark.parametrize("row", ROWS, ids=name_of)
def test_exists(row):
    found = find(row["name"])
    is_of_kind = {
        "class": inspect.isclass,
        "hidden class": inspect.isclass,
        "module": inspect.ismodule,
        "property": inspect.isdatadescriptor,
        "constant": lambda own: not callable(own),
    }
    assert is_of_kind.get(row["kind"], callable)(found)


@pytest.mark.parametrize("row", [row for row in CALLABLE if row["name"][6:] not in NOT_CALLED], ids=name_of)
def test_signature(row):
    listed, ours = listed_signature(row), our_signature(row)
    assert [(own.name, own.kind) for own in ours[: len(listed)]] == [(own.name, own.kind) for own in listed]
    assert all(own.default is not own.empty for own in ours[len(listed) :])
    defaults = {own.name: own.default for own in listed if own.default is not own.empty}
    defaults |= OTHER_DEFAULTS.get(row["name"], {})
    assert {own.name: own.default for own in ours if own.name in defaults} == defaults


def test_a_star_import_gives_exactly_the_listed_names():
    scope = {}
    exec("from dynet import *", scope)
    listed = {row["name"].split(".")[1] for row in ROWS if row["name"].startswith("dynet.")}
    assert {name for name in scope if name[0] != "_"} == {name for name in listed if name[0] != "_"}


def test_aliases_and_constants():
    assert dy.Model is dy.ParameterCollection and dy.LSTMBuilder is dy.VanillaLSTMBuilder
    assert (dy.__version__, dy.HAVE_CUDA) == ("2.1", False)


def test_bases():
    assert issubclass(dy.Parameters, dy.Expression) and issubclass(dy.LookupParameters, dy.Expression)
    for suffix, base in [
        ("Trainer", dy.Trainer),
        ("Initializer", dy.PyInitializer),
        ("LSTMBuilder", _dynet._RNNBuilder),
    ]:
        assert all(issubclass(own, base) for name, own in vars(dy).items() if name.endswith(suffix))


def test_pickles_name_the_module_that_dynet38_names():
    for name, own in vars(_dynet).items():
        if callable(own) and name[0] != "_":
            assert pickle.dumps(own, 0).startswith(b"c_dynet\n"), name
            assert pickle.loads(pickle.dumps(own)) is own


def test_the_stub_declares_all_of_the_extension():
    stub = ast.parse((our_packages() / "_dynet/_native.pyi").read_text())
    declared = {node.name for node in stub.body if isinstance(node, ast.ClassDef | ast.FunctionDef)}
    assert declared == set(sys.modules["dyngrad._native.dynet"].__all__)


def test_the_inner_module_works_without_the_outer_one():
    done = run_program("import _dynet, sys; _dynet.init(); print(_dynet.ones(2).value(), 'dynet' in sys.modules)")
    assert done.stdout == "[1.0, 1.0] False\n"


def test_recording_runs_no_python_code(pc):
    weight, table = pc.add_parameters((4, 4)), pc.add_lookup_parameters((3, 4))
    lstm, softmax = dy.LSTMBuilder(1, 4, 4, pc), dy.StandardSoftmaxBuilder(4, 3, pc)
    both_ways, calls = dy.BiRNNBuilder(2, 4, 4, pc, dy.GRUBuilder), []
    sys.setprofile(lambda frame, event, _: event == "call" and calls.append(frame.f_code))
    try:
        dy.renew_cg()
        x = dy.tanh(dy.parameter(weight) * table[1] + dy.inputVector([1, 2, 3, 4]))
        state = dy.StackedRNNState([lstm.initial_state()]).add_input(x)
        softmax.neg_log_softmax(both_ways.transduce([x, state.output()])[0], 1).backward()
    finally:
        sys.setprofile(None)
    assert calls == []
    functions = [find(row["name"]) for row in ROWS if row["kind"] == "function" and "Expression" in row["parameters"]]
    assert all(map(inspect.isbuiltin, functions))

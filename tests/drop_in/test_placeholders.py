"""The empty objects that libraries hold until they have real ones. Using one is an error."""

import copy
import inspect

import numpy as np
import pytest

import _dynet
import dynet as dy

CLASSES = [dy.Expression, dy.Parameters, dy.LookupParameters, dy.Tensor, dy.SoftmaxBuilder]


def arguments_for(method):
    samples = {"x": dy.ones(2), "fname": "unused", "arr": np.ones(2)}
    parameters = inspect.signature(method).parameters.values()
    return [samples.get(own.name, 0) for own in parameters if own.default is own.empty]


@pytest.mark.parametrize("kind", CLASSES)
def test_every_method_of_a_placeholder_says_what_it_is(kind):
    empty = kind()
    assert type(empty) is kind and empty and repr(empty) and str(empty)
    names = [name for name in dir(empty) if name[0] != "_"]
    assert names
    for name in names:
        method = getattr(empty, name)
        given = {"init_row": [0, [1.0]], "neg_log_softmax_batch": [dy.ones(2), [0]]}
        given |= dict.fromkeys(["batch", "rows_as_array", "rows_grad_as_array"], [[0]])
        with pytest.raises(ValueError, match="empty placeholder"):
            method(*given.get(name) or arguments_for(method))


@pytest.mark.parametrize("kind", CLASSES[:3])
def test_a_placeholder_is_no_operand_and_the_graph_stays_usable(kind, pc):
    x, empty, state = dy.ones(2), kind(), dy.GRUBuilder(1, 2, 2, pc).initial_state()
    uses = [
        lambda: x + empty,
        lambda: 2 * empty,
        lambda: -empty,
        lambda: empty[0],
        lambda: dy.tanh(empty),
        lambda: dy.esum([x, empty]),
        lambda: dy.forward([empty]),
        lambda: state.add_input(empty),
    ]
    for use in uses:
        with pytest.raises(ValueError, match="empty placeholder"):
            use()
    assert (x + x).value() == [2, 2]


@pytest.mark.parametrize("kind", CLASSES)
def test_a_subclass_has_arguments_of_its_own(kind):
    class Own(kind):
        def __init__(self, size, name):
            self.size, self.name = size, name

    assert vars(Own(3, name="own")) == {"size": 3, "name": "own"}


def test_the_trainers_base_is_a_placeholder_too():
    with pytest.raises(ValueError, match="empty placeholder"):
        dy.Trainer().update()


def test_a_real_object_is_never_copied_as_an_empty_one():
    for real in [dy.ones(2), dy.inputVector([1, 2]), dy.ones(2).tensor_value()]:
        with pytest.raises(TypeError):
            copy.copy(real)


@pytest.mark.parametrize("name", ["_lookupExpression", "_inputExpression", "_pickerExpression"])
def test_the_kinds_of_input_have_no_placeholders(name):
    kind = getattr(_dynet, name)
    for make in [kind, lambda: dy.Expression.__new__(kind)]:
        with pytest.raises(TypeError):
            make()

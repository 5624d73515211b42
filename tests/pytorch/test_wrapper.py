"""A `Wrapper` among PyTorch's conventions."""

import copy
import io
import pickle
from collections import OrderedDict, namedtuple
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import dyngrad as dg

torch = pytest.importorskip("torch")
from torch.testing import assert_close  # noqa: E402
from torch.utils.checkpoint import checkpoint  # noqa: E402

from dyngrad.torch import Wrapper  # noqa: E402


class Net(dg.Module):
    def __init__(self):
        self.layer = dg.nn.Linear(3, 2)

    def __call__(self, x):
        return self.layer(x).tanh()

    def method(self, x):
        return self(x)

    @dg.cell
    def cell(self, x):
        return self(x)


def in_torch(wrapper, x):
    weight, bias = wrapper.parameters()
    return (x @ weight.to(x) + bias.to(x)).tanh()


def assert_same_gradients(found, expected, tensors):
    assert_close(torch.autograd.grad(found, tensors), torch.autograd.grad(expected, tensors))


def shift(wrapper):
    # Through `data`, which leaves no trace in a tensor's version.
    for weight in wrapper.parameters():
        weight.data += 0.25


@pytest.fixture(autouse=True)
def seed():
    dg.seed(1)
    torch.manual_seed(1)


@pytest.fixture
def x():
    return torch.randn(4, 3, requires_grad=True)


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x[::2, 1:4],
        lambda x: x.T[:, :3],
        lambda x: x[:1, :3].expand(5, 3),
        lambda x: x[:0, :3],
        lambda x: x[1, ::2],
    ],
)
def test_strided_inputs(view):
    wrapper, whole = Wrapper(Net()), torch.randn(6, 6, requires_grad=True)
    found, expected = wrapper(view(whole)), in_torch(wrapper, view(whole))
    assert_close(found, expected)
    assert_same_gradients(found.sum(), expected.sum(), [whole, *wrapper.parameters()])


@pytest.mark.parametrize("dtype", [torch.float64, torch.bfloat16, torch.float16])
@pytest.mark.parametrize("converts_weights", [False, True])
def test_other_types_are_computed_in_float32(dtype, converts_weights):
    wrapper, x = Wrapper(Net()), torch.randn(4, 3, dtype=dtype, requires_grad=True)
    if converts_weights:
        wrapper.to(dtype)
    found, expected = wrapper(x), in_torch(wrapper, x.float()).to(dtype)
    tolerance = max(torch.finfo(dtype).eps, 1e-5)
    assert_close(found, expected, atol=tolerance, rtol=tolerance)
    gradients = [torch.autograd.grad(each.sum(), [x, *wrapper.parameters()]) for each in (found, expected)]
    assert_close(*gradients, atol=tolerance, rtol=tolerance)


def test_tensors_are_found_in_containers(x):
    Both = namedtuple("Both", ["rows", "ids"])
    notes = []

    def function(both, notes, *, scales):
        notes.append(type(both.ids))
        return {"picked": [both.rows[both.ids] * scales["a"]], "rest": Both(both.rows.sum(), "text")}

    scale = torch.tensor(2.0, requires_grad=True)
    result = Wrapper(function)(Both(x, torch.tensor([2, 0])), notes, scales=OrderedDict(a=scale))
    assert notes == [np.ndarray]
    assert result["rest"].ids == "text"
    assert_close(result["rest"].rows, x.sum())
    assert_same_gradients(result["picked"][0].sum(), (x[[2, 0]] * scale).sum(), [x, scale])


def test_a_result_without_expressions_is_returned_as_it_is(x):
    assert Wrapper(lambda x: x.argmax(-1).to_indices().tolist())(x) == x.argmax(-1).tolist()


def test_a_table_gets_gradients_without_any_floating_point_input():
    wrapper = Wrapper(dg.nn.Embedding(4, 2))
    wrapper(torch.tensor([3, 1, 3])).sum().backward()
    assert wrapper.weight.grad.tolist() == [[0, 0], [1, 1], [0, 0], [2, 2]]


def test_outputs_may_be_inputs_parameters_constants_and_repeats(x):
    net = Net()
    wrapper = Wrapper(lambda x: (x, x, net.layer.bias, dg.ones(2), x.argmax(-1)), net)
    sum(output.sum() for output in wrapper(x)).backward()
    assert_close(x.grad, torch.full_like(x, 2))
    assert wrapper.get_parameter("layer/bias").grad.tolist() == [1, 1]


def test_unused_outputs_and_inputs_add_nothing(x):
    unused = torch.ones(2, requires_grad=True)
    doubled, infinite = Wrapper(lambda x, _: (2 * x, (0 * x).log()))(x, unused)
    doubled.sum().backward()
    assert infinite.isinf().all()
    assert_close(x.grad, torch.full_like(x, 2))
    assert unused.grad is None


def test_tensors_may_change_in_place_after_the_call(x):
    given = x.clone()
    output = Wrapper(lambda x: (x * x).exp())(given)
    given.zero_()
    assert_same_gradients(output.mul_(3).sum(), (3 * (x * x).exp()).sum(), [x])


def test_several_calls_before_one_backward(x):
    wrapper = Wrapper(Net())

    def loss(call):
        return call(torch.cat([call(x), x[:, :1]], dim=1)).sum() + call(2 * x).square().sum()

    assert_same_gradients(loss(wrapper), loss(lambda x: in_torch(wrapper, x)), [x, *wrapper.parameters()])


def test_backward_uses_the_weights_of_its_own_call(x):
    wrapper = Wrapper(Net())
    expected = torch.autograd.grad(in_torch(wrapper, x).sum(), x)
    first = wrapper(x)
    shift(wrapper)
    assert_close(wrapper(x), in_torch(wrapper, x))
    assert_close(torch.autograd.grad(first.sum(), x), expected)


def test_retain_graph(x):
    wrapper = Wrapper(Net())
    found, tensors = wrapper(x), [x, *wrapper.parameters()]
    found[0].sum().backward(retain_graph=True)
    found[1:].sum().backward()
    assert_close([each.grad for each in tensors], torch.autograd.grad(in_torch(wrapper, x).sum(), tensors))
    with pytest.raises(RuntimeError, match="second time"):
        found.sum().backward()


def test_backward_frees_the_graph_while_the_loss_lives(x):
    loss = Wrapper(lambda x: x.sum())(x)
    recording = loss.grad_fn.call
    assert recording() is not None
    loss.backward()
    assert recording() is None


def test_a_penalty_on_gradients_trains_all_that_they_depend_on(x):
    before, wrapper = torch.nn.Linear(3, 3), Wrapper(Net())
    tensors = [x, *before.parameters(), *wrapper.parameters()]

    def penalty(function):
        energy = function(before(x)).sin().sum()
        slopes = torch.autograd.grad(energy, [x, tensors[-1]], create_graph=True)
        (curvature,) = torch.autograd.grad(slopes[0].square().sum(), x, create_graph=True)
        return energy + slopes[0].square().sum() + slopes[1].cos().sum() + curvature.sum()

    assert_same_gradients(penalty(wrapper), penalty(lambda x: in_torch(wrapper, x)), tensors)


@pytest.mark.parametrize("create_graph", [False, True])
def test_only_a_pass_to_all_leaves_reaches_a_trainers_gradients(x, create_graph):
    net = Net()
    mirrored, wrapper = Wrapper(copy.deepcopy(net)), Wrapper(net, [])
    found, expected = (
        torch.autograd.grad(each.sum(), x, create_graph=create_graph)[0] for each in (wrapper(x), in_torch(mirrored, x))
    )
    wrapper(x).sum().backward(inputs=[x])
    assert_close([found, x.grad], [expected, expected])
    assert net.gradient_norm() == 0
    if create_graph:
        found.square().sum().backward()
        expected = torch.autograd.grad(expected.square().sum(), list(mirrored.parameters()))
        assert_close([torch.tensor(own.grad) for own in net.parameters().values()], list(expected))


def test_threads_share_a_wrapper():
    wrapper = Wrapper(Net())
    weights = list(wrapper.parameters())

    def check(x):
        assert_same_gradients(wrapper(x).sum(), in_torch(wrapper, x).sum(), weights)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(check, torch.randn(100, 4, 3)))


def test_dropout_follows_the_mode_and_torchs_seed():
    wrapper, ones = Wrapper(lambda x: x.dropout(0.5)), torch.ones(200, requires_grad=True)
    torch.manual_seed(2)
    first, second = wrapper(ones), wrapper(ones)
    torch.manual_seed(2)
    with torch.no_grad():
        assert wrapper(ones).equal(first)
    assert set(first.tolist()) == {0, 2} and not first.equal(second)
    assert torch.autograd.grad(first.sum(), ones)[0].equal(first)
    plain = wrapper.eval()(ones)
    assert plain.equal(ones) and torch.autograd.grad(plain.sum(), ones)[0].equal(ones)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_without_gradients(mode, x):
    wrapper = Wrapper(Net())
    with mode():
        output = wrapper(x)
    assert not output.requires_grad
    assert_close(output, in_torch(wrapper, x))


@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpointing_repeats_the_dropout(reentrant, x):
    wrapper = Wrapper(lambda x: x.dropout(0.5))
    output = checkpoint(lambda x: wrapper(x).square(), x, use_reentrant=reentrant)
    output.sum().backward()
    assert_close(x.grad, 8 * x * (output != 0))


def test_batch_norm_and_its_statistics(x):
    wrapper, reference = Wrapper(dg.nn.BatchNorm(3)), torch.nn.BatchNorm1d(3)
    assert [name for name, _ in wrapper.named_buffers()] == ["running_mean", "running_variance"]
    factors = torch.randn(4, 3)
    for training in True, True, False:
        found, expected = wrapper.train(training)(x), reference.train(training)(x)
        assert_close(found, expected)
        assert_same_gradients((found * factors).sum(), (expected * factors).sum(), [x])
        assert_close(list(wrapper.buffers()), [reference.running_mean, reference.running_var])
    with torch.no_grad():
        assert_close(wrapper.train()(x), reference.train()(x))
    fresh = Wrapper(dg.nn.BatchNorm(3)).eval()
    fresh.load_state_dict(wrapper.state_dict())
    assert_close(fresh(x), reference.eval()(x))


def test_freezing_on_either_side(x):
    net = Net()
    net.layer.bias.frozen = True
    wrapper = Wrapper(net)

    def trained():
        wrapper.zero_grad()
        wrapper(x).sum().backward()
        found = [weight.grad is not None and bool(weight.grad.all()) for weight in wrapper.parameters()]
        assert found == [not parameter.frozen for parameter in net.parameters().values()]
        return found

    assert trained() == [True, False]
    wrapper.requires_grad_(True)
    assert trained() == [True, True]
    net.freeze()
    assert trained() == [False, False]
    assert x.grad.all()


def test_a_trainer_keeps_the_parameters_that_are_not_mirrored():
    table, net = dg.nn.Embedding(2, 3), Net()
    wrapper, rows = Wrapper(lambda ids: net(table(ids)), net), torch.from_dlpack(table.weight).requires_grad_()
    wrapper([0, 1]).sum().backward()
    assert_close(torch.tensor(table.weight.grad), torch.autograd.grad(in_torch(wrapper, rows).sum(), rows)[0])
    assert net.gradient_norm() == 0 and all(weight.grad.all() for weight in wrapper.parameters())


def test_weights_loaded_into_the_model_reach_the_wrapper(tmp_path, x):
    net, other = Net(), Net()
    wrapper = Wrapper(net)
    other.save(tmp_path / "weights")
    net.load(tmp_path / "weights")
    assert_close(wrapper(x), Wrapper(other)(x))
    assert_close(wrapper.state_dict(), Wrapper(other).state_dict())


def test_changes_on_both_sides_are_refused(x):
    net = Net()
    wrapper = Wrapper(net)
    shift(wrapper)
    net.copy_from(Net())
    with pytest.raises(RuntimeError, match="layer/weight was changed both"):
        wrapper(x)


def test_state_dict_within_a_larger_model(x):
    first, second = (torch.nn.Sequential(torch.nn.Linear(3, 3), Wrapper(Net())) for _ in range(2))
    assert list(first.state_dict()) == ["0.weight", "0.bias", "1.layer/weight", "1.layer/bias"]
    torch.save(first.state_dict(), file := io.BytesIO())
    second.load_state_dict(torch.load(io.BytesIO(file.getvalue()), weights_only=True))
    assert second(x).equal(first(x))


def test_names_that_pytorch_refuses_are_changed():
    model = {name: dg.Parameter(value) for value, name in enumerate(["a.b", "a_b", "training"])}
    wrapper = Wrapper(lambda: dg.sum(list(model.values())), model).eval()
    assert wrapper.state_dict() == {"a_b": 0, "a_b_": 1, "training_": 2}
    assert wrapper().item() == 3


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda wrapper: pickle.loads(pickle.dumps(wrapper))])
@pytest.mark.parametrize("part", [lambda net: net, lambda net: net.method, lambda net: net.cell])
def test_copies_are_independent(duplicate, part, x):
    original = Wrapper(part(Net()))
    original(x)
    shift(original)
    copied = duplicate(original)
    before = original(x)
    assert copied(x).equal(before)
    shift(copied)
    assert_same_gradients(copied(x).sum(), in_torch(copied, x).sum(), [x, *copied.parameters()])
    assert original(x).equal(before) and not copied(x).equal(before)


def test_a_copy_that_would_share_the_model_is_refused():
    net = Net()
    with pytest.raises(TypeError, match="would still use the original model"):
        copy.deepcopy(Wrapper(lambda x: net(x), net))


def test_errors_come_at_the_call_and_harm_nothing(x):
    with pytest.raises(TypeError, match="Module is not callable"):
        Wrapper(dg.Module())
    wrapper = Wrapper(Net())
    with pytest.raises(ValueError, match=r"\[3, 2\]"):
        wrapper(x.T)
    assert_close(wrapper(x), in_torch(wrapper, x))


def test_a_part_that_a_call_does_not_use_gets_no_gradient(x):
    model = dg.Module()
    model.used, model.idle = dg.Parameter([2.0]), dg.Parameter([3.0])
    wrapper = Wrapper(lambda x: x * model.used, model)
    wrapper(x).sum().backward()
    assert wrapper.idle.grad is None
    assert_close(wrapper.used.grad, x.detach().sum().reshape(1))


def test_numpy_cannot_cut_an_arguments_gradient(x):
    with pytest.raises(RuntimeError, match="gradient"):
        Wrapper(lambda x: dg.array(np.asarray(x * 2)))(x)

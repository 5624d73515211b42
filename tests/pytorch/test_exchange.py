"""Tensors and expressions meeting without a `Wrapper`."""

import pytest

import dyngrad as dg

torch = pytest.importorskip("torch")


class OnlyDLPack:
    def __init__(self, tensor):
        self.tensor = tensor

    def __dlpack__(self, **options):
        return self.tensor.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.tensor.__dlpack_device__()


@pytest.fixture(autouse=True)
def graph():
    with dg.Graph():
        yield


@pytest.mark.parametrize("offer", [lambda tensor: tensor, OnlyDLPack])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.float16, torch.int64, torch.uint8])
@pytest.mark.parametrize(
    "view",
    [lambda x: x, lambda x: x.T, lambda x: x[1, ::2], lambda x: x[:, :1].expand(3, 5), lambda x: x[:0], torch.max],
)
def test_there_and_back(offer, dtype, view):
    tensor = view(torch.arange(12).reshape(3, 4).to(dtype))
    torch.testing.assert_close(torch.from_dlpack(dg.array(offer(tensor))), tensor.float(), atol=0, rtol=0)


@pytest.mark.parametrize("kind", [dg.array, lambda values: dg.Parameter(values, frozen=True)])
def test_writing_to_a_tensor_changes_no_expression(kind):
    tensor = torch.ones(3)
    expression = kind(tensor)
    tensor.zero_()
    torch.from_dlpack(expression).zero_()
    assert expression.tolist() == [1, 1, 1]


@pytest.mark.parametrize("offer", [lambda tensor: tensor, OnlyDLPack])
def test_tensors_as_ids(offer):
    pairs = torch.tensor([[0, 2], [1, 2]])
    assert dg.Topology(*map(offer, pairs.T)) == dg.Topology.from_edges(offer(pairs)) == dg.Topology([0, 1], [2, 2])
    assert dg.array([5, 6, 7])[offer(pairs)].tolist() == [[5, 7], [6, 7]]


def test_operators_take_a_tensor_on_either_side():
    x, tensor = dg.array([1, 2]), torch.tensor([3.0, 4.0])
    loss = (tensor * x + x * tensor).sum() + tensor @ x
    loss.backward()
    assert x.grad.tolist() == [9, 12]


@pytest.mark.parametrize(
    "use",
    [
        lambda x, tensor: dg.array(tensor),
        lambda x, tensor: dg.array([tensor[0], tensor[1]]),
        lambda x, tensor: dg.concat([x, tensor]),
        lambda x, tensor: dg.nn.Linear(2, 2)(tensor),
        lambda x, tensor: x * tensor,
        lambda x, tensor: tensor @ x,
        lambda x, tensor: x + tensor[0],
    ],
)
def test_a_tensor_that_requires_grad_is_refused(use):
    with pytest.raises((TypeError, RuntimeError), match="requires grad"):
        use(dg.ones(2), torch.ones(2, requires_grad=True))

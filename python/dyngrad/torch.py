"""A dyngrad function or model as a differentiable PyTorch module. `import dyngrad` alone does not load this."""

import inspect
import itertools
import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch  # type: ignore[import-not-found, unused-ignore]
from numpy.typing import NDArray

from ._module import Model, Module
from ._native import ops
from ._native.core import Expr, Graph, Parameter, choose_as_loss, gradient_if_any, trained_input
from ._search import named_parameters

__all__ = ["Wrapper"]

# A mirrored parameter collects the gradient of one backward pass at a time.
_GRADIENT_LOCK = threading.RLock()


class Wrapper(torch.nn.Module):  # type: ignore[misc, unused-ignore]
    """Runs `function` in a graph of its own, so one call should cover a whole batch.

    In the arguments, and in their lists, tuples and dicts, floating-point tensors become expressions and other tensors
    NumPy arrays. In the result, expressions become tensors, of the first floating-point argument's type and device.
    The work is done on the CPU in `float32`, and has derivatives of any order. `train()` and `eval()` switch dropout.

    The parameters of `model` are mirrored in this module, under their own names, so that PyTorch's optimisers and
    `state_dict` cover them. By default it is the module that `function` is, or is a method of. Any other parameter
    keeps its gradient for a `dyngrad.Trainer`; pass `model=[]` to train them all that way.
    """

    def __init__(self, function: Callable[..., Any], model: Model | None = None) -> None:
        super().__init__()
        if not callable(function):
            found = type(function).__name__
            raise TypeError(f"Wrapper: {found} is not callable; give a function, or a method of the model")
        if model is None:
            owner = getattr(_unwrapped(function), "__self__", _unwrapped(function))
            model = owner if isinstance(owner, Module) else []
        self._function = function
        self._twins: dict[str, _Twin] = {}
        for name, parameter in named_parameters(model).items():
            # PyTorch refuses names with a dot, and those of a module's own attributes.
            name = name.replace(".", "_")
            while hasattr(self, name):
                name += "_"
            values = torch.tensor(parameter.numpy())
            if parameter.statistic:
                self.register_buffer(name, values)
            else:
                self.register_parameter(name, torch.nn.Parameter(values, requires_grad=not parameter.frozen))
            self._twins[name] = _Twin(name, parameter)

    def synchronize(self) -> None:
        """Passes changes of weights, and of what is frozen, between this module and the model, as each call does.

        Do it after the last step, before the model is used or saved alone. Changes on both sides raise `RuntimeError`.
        """
        for name, twin in self._twins.items():
            twin.synchronize(getattr(self, name))

    def forward(self, *args: Any, **keywords: Any) -> Any:
        """Calls the function."""
        if torch._C._are_functorch_transforms_active():  # type: ignore[attr-defined, unused-ignore]
            raise RuntimeError("Wrapper: torch.func's grad, vmap and the like cannot see into it; use torch.autograd")
        self.synchronize()
        tensors: list[torch.Tensor] = []
        sources: list[Expr] = []
        outputs: list[Expr] = []

        def enter(tensor: torch.Tensor) -> object:
            if not tensor.is_floating_point():
                return tensor.numpy(force=True)
            tensors.append(tensor)
            sources.append((trained_input if tensor.requires_grad else ops.array)(_to_numpy(tensor)))
            return sources[-1]

        # From PyTorch's generator, so that `torch.manual_seed` and recomputation repeat the draws.
        seed = int(torch.randint(1 << 62, (), device="cpu"))
        with Graph(training=self.training, gradients=torch.is_grad_enabled(), seed=seed) as graph:
            args, keywords = _replace((args, keywords), torch.Tensor, enter)
            result = self._function(*args, **keywords)
            _replace(result, Expr, lambda output: outputs.append(ops.array(output)))
        graph.forward()

        for name, twin in self._twins.items():
            if twin.parameter.statistic:
                twin.synchronize(getattr(self, name))
            else:
                tensors.append(getattr(self, name))
                sources.append(twin.parameter)
        if not outputs:
            return result
        values = iter(_Call(graph, sources, outputs).attach(tensors))
        return _replace(result, Expr, lambda _: next(values).to(tensors[0]) if tensors else next(values))

    def __getstate__(self) -> Any:
        if self._twins and inspect.isfunction(_unwrapped(self._function)):
            raise TypeError(
                "a copy of this Wrapper would still use the original model, as its function cannot be copied; "
                "wrap a Module or one of its methods, or keep the state_dict"
            )
        self.synchronize()
        return super().__getstate__()  # type: ignore[no-untyped-call, unused-ignore]


class _Twin:
    """A mirrored parameter, and its state when it last agreed with its tensor, which tells who has changed since."""

    def __init__(self, name: str, parameter: Parameter) -> None:
        self.name = name
        self.parameter = parameter
        self._values = parameter.numpy()
        self._frozen = parameter.frozen

    def synchronize(self, tensor: torch.Tensor) -> None:
        own, mirrored = self.parameter.numpy(), _to_numpy(tensor)
        if not _same(own, self._values) and not _same(own, mirrored):
            if not _same(mirrored, self._values):
                raise RuntimeError(
                    f"{self.name} was changed both in PyTorch and in the dyngrad model; "
                    "give each parameter one optimiser and one Wrapper"
                )
            with torch.no_grad():
                mirrored = _to_numpy(tensor.copy_(torch.tensor(own)))
        # Setting equal values would make the library pack the weights again.
        if not _same(own, mirrored):
            self.parameter.set(mirrored)
        if self.parameter.frozen != self._frozen:
            tensor.requires_grad_(not self.parameter.frozen)
        self.parameter.frozen = self._frozen = not tensor.requires_grad
        self._values = self.parameter.numpy()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Twin, (self.name, self.parameter)


@dataclass(eq=False)
class _Call:
    """What a call recorded. Each of the `sources` stands for a tensor."""

    graph: Graph
    sources: list[Expr]
    outputs: list[Expr]

    def attach(self, tensors: list[torch.Tensor]) -> Any:
        """The outputs, as tensors that depend on those of the sources."""
        # Stands for a Trainer's parameters, which only a pass to all leaves reaches.
        anchor = torch.empty(0, requires_grad=True)

        # Packed with the saved tensors, the graph is freed by `backward`, even if its loss is kept.
        # They come back without their values, but in their places in PyTorch's graph.
        def pack(tensor: torch.Tensor) -> Any:
            return self, tensor.new_empty(()).expand(tensor.shape)

        # PyTorch tells whether a pass needs the gradient of a view, but not always that of a leaf.
        views = [tensor.view_as(tensor) for tensor in (anchor, *tensors)]
        with torch.autograd.graph.saved_tensors_hooks(pack, lambda packed: packed[1]):
            return _Bridge.apply(self, *views)  # type: ignore[no-untyped-call, unused-ignore]

    def differentiate(self, given: list[tuple[Expr, torch.Tensor]], wanted: list[Expr], trains: bool) -> list[Any]:
        """The gradients of the `wanted` sources, from those `given` for outputs. One that was not used gets `None`."""
        with self.graph:
            # At a parameter's node, the gradient is that of this pass alone.
            wanted = wanted if trains else [ops.array(source) for source in wanted]
            loss = ops.sum([(output * _to_numpy(gradient)).sum() for output, gradient in given])
        with _GRADIENT_LOCK:
            self._clear_gradients()
            try:
                if trains:
                    loss.backward()
                else:
                    choose_as_loss(loss)
                found = [gradient_if_any(source) for source in wanted]
                return [None if values is None else torch.from_numpy(values) for values in found]
            finally:
                self._clear_gradients()

    def derive(self, given: list[tuple[Expr, torch.Tensor]], wanted: list[Expr], tensors: list[torch.Tensor]) -> Any:
        """The same as tensors that depend on the sources' `tensors`, and on the given gradients."""
        with self.graph:
            inputs = [trained_input(_to_numpy(gradient)) for _, gradient in given]
            loss = ops.sum([(output * factor).sum() for (output, _), factor in zip(given, inputs, strict=True)])
        call = _Call(self.graph, self.sources + inputs, ops.grad(loss, wanted))
        return call.attach(tensors + [gradient for _, gradient in given])

    def _clear_gradients(self) -> None:
        for source in self.sources:
            if isinstance(source, Parameter):
                source.grad = None


class _Bridge(torch.autograd.Function):  # type: ignore[misc, unused-ignore]
    @staticmethod
    def forward(context: Any, call: _Call, *tensors: torch.Tensor) -> Any:
        context.set_materialize_grads(False)
        context.save_for_backward(*tensors)
        context.call = weakref.ref(call)
        return tuple(torch.from_numpy(output.numpy()) for output in call.outputs)

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor | None) -> Any:
        # Raises PyTorch's usual error if an earlier pass has freed the graph.
        _, *tensors = context.saved_tensors
        call: _Call = context.call()
        trains, *is_wanted = (_is_reached(node) for node, _ in context.next_functions)
        pairs = zip(call.outputs, gradients, strict=True)
        given = [(output, gradient) for output, gradient in pairs if gradient is not None]
        wanted = list(itertools.compress(call.sources, is_wanted))
        found: list[Any] = [None] * len(wanted)
        if given and (trains or not torch.is_grad_enabled()):
            found = call.differentiate(given, wanted, trains)
        if given and wanted and torch.is_grad_enabled():
            found = list(call.derive(given, wanted, tensors))
        results: list[torch.Tensor | None] = [None] * len(tensors)
        for position, gradient in zip(itertools.compress(itertools.count(), is_wanted), found, strict=True):
            results[position] = None if gradient is None else gradient.to(tensors[position])
        return None, None, *results


def _is_reached(node: Any) -> bool:
    """Whether the running backward pass goes on to a node. `needs_input_grad` says only whether any pass could."""
    return node is not None and bool(torch._C._will_engine_execute_node(node))  # type: ignore[attr-defined, unused-ignore]


def _unwrapped(function: Callable[..., Any]) -> Any:
    """What is behind any decorators. A method stays bound."""
    return inspect.unwrap(function, stop=inspect.ismethod)


def _to_numpy(tensor: torch.Tensor) -> NDArray[np.float32]:
    values: NDArray[np.float32] = tensor.detach().float().numpy(force=True)
    return values


def _same(first: NDArray[np.float32], second: NDArray[np.float32]) -> bool:
    """Compares bits, so that NaN equals itself."""
    is_one_array = first.__array_interface__ == second.__array_interface__
    return is_one_array or np.array_equal(first.view(np.uint32), second.view(np.uint32))


def _replace(value: Any, kind: type, convert: Callable[[Any], object]) -> Any:
    """`value` with each `kind` in it converted. A container without any stays the same object."""
    if isinstance(value, kind):
        return convert(value)
    if not isinstance(value, dict | list | tuple):
        return value
    old = list(value.values()) if isinstance(value, dict) else value
    new = [_replace(part, kind, convert) for part in old]
    if all(after is before for after, before in zip(new, old, strict=True)):
        return value
    if isinstance(value, dict):
        return dict(zip(value, new, strict=True))
    return new if isinstance(value, list) else getattr(value, "_make", tuple)(new)

"""Sets up the recurrent builders. Their bases and states do the recording."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Self

from ._collection import ParameterCollection, check_collection
from ._native import Parameters, _Bidirectional, _Recurrent

__all__ = [
    "BiRNNBuilder",
    "CompactVanillaLSTMBuilder",
    "CoupledLSTMBuilder",
    "FastLSTMBuilder",
    "GRUBuilder",
    "LSTMBuilder",
    "SimpleRNNBuilder",
    "SparseLSTMBuilder",
    "VanillaLSTMBuilder",
]

_MOST_LAYERS = 1 << 16


class _RNNBuilder(_Recurrent):
    _kind: str
    _collection: ParameterCollection
    _spec: tuple[Any, ...]

    def __new__(cls, layers: int, input_dim: int, hidden_dim: int, model: ParameterCollection) -> Self:
        return cls._add(model, (layers, input_dim, hidden_dim))

    @classmethod
    def _add(cls, model: ParameterCollection, sizes: tuple[int, int, int], *options: Any) -> Self:
        check_collection(model, cls._kind)
        layer_norm, forget_bias = options or (False, 0.0)
        index = model._model.add_rnn(model._index, cls._kind, sizes, bool(layer_norm), forget_bias)
        return cls._over(model._part(index), (*map(int, sizes), *options))

    @classmethod
    def _over(cls, collection: ParameterCollection, spec: tuple[Any, ...]) -> Self:
        self = _Recurrent.__new__(cls, collection._model, collection._index)
        self._collection, self._spec = collection, spec
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self)._over, (self._collection, self._spec), vars(self)

    @property
    def spec(self) -> tuple[Any, ...]:
        """The arguments that made it, without the model."""
        return self._spec

    @classmethod
    def from_spec(cls, spec: Sequence[Any], model: ParameterCollection) -> Self:
        layers, inputs, hidden, *options = spec
        return cls(layers, inputs, hidden, model, *options)

    def whoami(self) -> str:
        return self._kind

    def param_collection(self) -> ParameterCollection:
        return self._collection

    def get_parameters(self) -> list[list[Parameters]]:
        """A list for each layer."""
        return self._collection._model.layers(self._collection._index)

    def set_dropout(self, f: float) -> None:
        self._set_dropouts((f, f, f))

    def disable_dropout(self) -> None:
        self.set_dropout(0)


class _MaskedBuilder(_RNNBuilder):
    def set_dropouts(self, d: float, d_r: float) -> None:
        """The rates for a layer's input and for its state."""
        self._set_dropouts((d, d_r, 0))

    def set_dropout_masks(self, batch_size: int = 1) -> None:
        self._redraw_masks(batch_size)


class SimpleRNNBuilder(_MaskedBuilder):
    _kind = "SimpleRNNBuilder"

    def set_dropouts(self, d: float, d_h: float) -> None:
        super().set_dropouts(d, d_h)


class GRUBuilder(_RNNBuilder):
    _kind = "GRUBuilder"


class CoupledLSTMBuilder(_RNNBuilder):
    _kind = "CoupledLSTMBuilder"


class FastLSTMBuilder(_RNNBuilder):
    _kind = "FastLSTMBuilder"


class CompactVanillaLSTMBuilder(_MaskedBuilder):
    _kind = "CompactVanillaLSTMBuilder"

    def set_weightnoise(self, std: float) -> None:
        self._set_weight_noise(std)


class _NormalizingBuilder(_MaskedBuilder):
    def __new__(
        cls,
        layers: int,
        input_dim: int,
        hidden_dim: int,
        model: ParameterCollection,
        ln_lstm: bool = False,
        forget_bias: float = 1.0,
    ) -> Self:
        return cls._add(model, (layers, input_dim, hidden_dim), ln_lstm, forget_bias)


class VanillaLSTMBuilder(_NormalizingBuilder):
    _kind = "VanillaLSTMBuilder"


class SparseLSTMBuilder(_NormalizingBuilder):
    _kind = "SparseLSTMBuilder"

    def set_sparsity(self, sparsity: float) -> None:
        """Masks this share of the weights: the smallest, over all layers."""
        self._set_sparsity(sparsity)


LSTMBuilder = VanillaLSTMBuilder


class BiRNNBuilder(_Bidirectional):
    """Layers of a forward and a backward builder, each half as wide as `hidden_dim`."""

    def __init__(
        self,
        num_layers: int,
        input_dim: int,
        hidden_dim: int,
        model: ParameterCollection,
        rnn_builder_factory: Callable[..., Any],
        builder_layers: list[tuple[Any, Any]] | None = None,
    ) -> None:
        check_collection(model, "BiRNNBuilder")
        if builder_layers is None and (not 1 <= num_layers <= _MOST_LAYERS or hidden_dim % 2):
            raise ValueError(
                f"BiRNNBuilder: expected 1 to {_MOST_LAYERS} layers of an even width, not {num_layers} of {hidden_dim}"
            )
        self.spec = (num_layers, input_dim, hidden_dim, rnn_builder_factory, builder_layers)
        self.model = model.add_subcollection("birnn")

        def half(layer: int) -> Any:
            return rnn_builder_factory(1, hidden_dim if layer else input_dim, hidden_dim // 2, self.model)

        if builder_layers is None:
            builder_layers = [(half(layer), half(layer)) for layer in range(num_layers)]
        self.builder_layers = builder_layers

    @classmethod
    def from_spec(cls, spec: Sequence[Any], model: ParameterCollection) -> Self:
        layers, inputs, hidden, factory, builders = spec
        return cls(layers, inputs, hidden, model, factory, builders)

    def whoami(self) -> str:
        return "BiRNNBuilder"

    def param_collection(self) -> ParameterCollection:
        return self.model

    def set_dropout(self, p: float) -> None:
        for pair in self.builder_layers:
            for builder in pair:
                builder.set_dropout(p)

    def disable_dropout(self) -> None:
        self.set_dropout(0)

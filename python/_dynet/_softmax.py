"""Sets up the softmax builders. Their bases do the recording."""

import os
from typing import Any, Self

from ._collection import ParameterCollection, check_collection
from ._errors import UsageError
from ._native import _FactoredSoftmax, _Softmax

__all__ = ["ClassFactoredSoftmaxBuilder", "SoftmaxBuilder", "StandardSoftmaxBuilder"]


class SoftmaxBuilder(_Softmax):
    """A distribution over classes. Unless `update`, its parameters get no gradients from a call."""

    _collection: ParameterCollection

    def __new__(cls, *args: Any, **keywords: Any) -> Self:
        """A placeholder, or the base of a program's own builder, whose `__init__` gets the arguments."""
        return super().__new__(cls, None, 0)

    @classmethod
    def _over(cls, collection: ParameterCollection) -> Self:
        self = super().__new__(cls, collection._model, collection._index)
        self._collection = collection
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        if "_collection" not in vars(self):
            return SoftmaxBuilder.__new__, (type(self),), vars(self)
        return type(self)._over, (self._collection,), vars(self)

    def param_collection(self) -> ParameterCollection:
        if "_collection" not in vars(self):
            raise UsageError("param_collection: this is an empty placeholder from SoftmaxBuilder()")
        return self._collection


class StandardSoftmaxBuilder(SoftmaxBuilder):
    """The logits are `W x + b`."""

    def __new__(cls, input_dim: int, num_classes: int, pc: ParameterCollection, bias: bool = True) -> Self:
        check_collection(pc, cls.__name__)
        return cls._over(pc._part(pc._model.add_softmax(pc._index, input_dim, num_classes, bias)))


class ClassFactoredSoftmaxBuilder(SoftmaxBuilder, _FactoredSoftmax):
    """Chooses a cluster, and then a word in it. Each line of the file gives a cluster and a word of `dic`."""

    def __new__(
        cls,
        input_dim: int,
        cluster_file: str | os.PathLike[str],
        dic: dict[str, int],
        pc: ParameterCollection,
        bias: bool = True,
    ) -> Self:
        check_collection(pc, cls.__name__)
        return cls._over(pc._part(pc._model.add_factored_softmax(pc._index, input_dim, cluster_file, dic, bias)))

"""DyNet's classes and functions. Unlike `dynet`, importing it reads no options: call `init` for that."""

# Programs that use `from dynet import *` rely on these four too.
import os as os
import pickle as pickle
import sys as sys

import numpy as np  # noqa: F401

from ._builders import *  # noqa: F403
from ._builders import _RNNBuilder as _RNNBuilder
from ._collection import *  # noqa: F403
from ._graph import *  # noqa: F403
from ._initializers import *  # noqa: F403
from ._native import *  # noqa: F403
from ._native import _inputExpression as _inputExpression
from ._native import _lookupBatchExpression as _lookupBatchExpression
from ._native import _lookupExpression as _lookupExpression
from ._native import _Model as _Model
from ._native import _pickerBatchExpression as _pickerBatchExpression
from ._native import _pickerExpression as _pickerExpression
from ._native import _sparseInputExpression as _sparseInputExpression
from ._native import _tensorInputExpression as _tensorInputExpression
from ._native import _vecInputExpression as _vecInputExpression
from ._options import *  # noqa: F403
from ._saving import *  # noqa: F403
from ._softmax import *  # noqa: F403
from ._trainers import *  # noqa: F403
from ._values import *  # noqa: F403


def _adopt() -> None:
    """Pickles name a class or function by its module, and DyNet's are all in this one."""
    for value in globals().values():
        if getattr(value, "__module__", "").startswith(("_dynet.", "dyngrad.")):
            value.__module__ = __name__


_adopt()

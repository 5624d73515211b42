"""All cases."""

from . import builders, inputs, models, operations, randomness, trainers  # noqa: F401
from .registry import CASES

__all__ = ["CASES"]

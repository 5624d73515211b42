"""Layers, with the arguments, defaults and `state_dict` keys of DGL's."""

from . import functional, pytorch
from .pytorch import *
from .pytorch import __getattr__ as __getattr__

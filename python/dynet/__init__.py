"""DyNet's interface, on dyngrad. Importing it applies `dynet_config` and the `--dynet-` flags."""

from __future__ import print_function  # noqa: UP010 (programs can see the name)

import sys as sys

import dynet_config as dynet_config
from _dynet import *  # noqa: F403
from _dynet import DynetParams, cg
from _dynet._native import _has_gpu

__version__ = "2.1"
__gitversion__ = "2.1-dyngrad"
HAVE_CUDA = _has_gpu()

_draws = "--dynet-viz" in sys.argv
if _draws:
    sys.argv.remove("--dynet-viz")


def print_graphviz(**kwarge: object) -> None:
    """With `--dynet-viz`, prints this thread's graph in Graphviz's language. The keywords change nothing."""
    print(cg()._to_dot() if _draws else "Run with --dynet-viz to draw the graph.\n", end="")


def _start() -> None:
    options = DynetParams()
    # DyNet reads no flags after `dynet_config.set`, so such a program may give them meanings of its own.
    options._read_flags(is_strict=dynet_config.get() is None)
    options.from_config(dynet_config._given or {})
    if dynet_config.gpu():
        options.set_requested_gpus(1)
    options.init()


_start()

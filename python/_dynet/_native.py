"""The extension's part for DyNet, under a name that has its stub beside it."""

from dyngrad._native.dynet import *  # noqa: F403

"""Exceptions that are both what DyNet raises and what Python programs expect."""


class RangeError(IndexError, ValueError):
    """An index or axis is out of range."""


class StaleError(RuntimeError, ValueError):
    """An expression or state has outlived its graph."""


class FileError(OSError, RuntimeError):
    """A model file cannot be read or written, or does not fit."""


class UsageError(ValueError, RuntimeError):
    """A setting or name is not valid, or a call comes at the wrong time."""

"""Options for `dynet`. Set them before importing it; they win over the command line's."""

from typing import Any

_DEFAULTS: dict[str, Any] = {
    "mem": "512",
    "seed": 0,
    "autobatch": 0,
    "profiling": 0,
    "weight_decay": 0,
    "shared_params": 0,
    "requested_gpus": 0,
    "gpu_mask": [],
}
_given: dict[str, Any] | None = None
_wants_gpu: bool | None = None


def set(
    mem: int | str | None = None,
    random_seed: int | None = None,
    autobatch: int | None = None,
    profiling: int | None = None,
    weight_decay: float | None = None,
    shared_parameters: int | None = None,
    requested_gpus: int | None = None,
    gpu_mask: list[int] | None = None,
) -> None:
    global _given
    values = [mem, random_seed, autobatch, profiling, weight_decay, shared_parameters, requested_gpus, gpu_mask]
    _given = {name: value for name, value in zip(_DEFAULTS, values, strict=True) if value is not None}


def get() -> dict[str, Any] | None:
    """All options, if `set` has been called."""
    return None if _given is None else _DEFAULTS | _given


def set_gpu(flag: bool = True) -> None:
    global _wants_gpu
    _wants_gpu = flag


def gpu() -> bool | None:
    return _wants_gpu

"""Start-up options and devices."""

import sys
from collections.abc import Mapping
from typing import Any

from ._errors import UsageError
from ._native import _initialize, _parse_options

__all__ = ["ERRMSG", "DeviceInfo", "DynetParams", "available_devices", "get_device_info", "init", "init_from_params"]

ERRMSG = "a GPU was asked for, but dynet runs only on the CPU here"
_PASSED_ON = ("mem", "seed", "weight_decay", "autobatch", "profiling")


class DynetParams:
    """Options for `init`. Memory follows use and batching is always on, so those two change nothing."""

    def __init__(self) -> None:
        self._own: dict[str, Any] = {"mem": 512, "seed": 0, "weight_decay": 0, "autobatch": 0, "profiling": 0}

    def _settings(self) -> tuple[str, int, float, int, int]:
        mem, seed, decay, autobatch, profiling = (self._own[name] for name in _PASSED_ON)
        return str(mem), int(seed), float(decay), int(autobatch), int(profiling)

    def from_args(self, shared_parameters: bool | None = None) -> None:
        if {argument.split("=")[0].replace("_", "-") for argument in sys.argv[1:]} & {"--dynet-gpu", "--dynet-gpus"}:
            self.set_requested_gpus(1)
        # Only the flags matter here, and other arguments need not be valid Unicode.
        arguments = [argument.encode(errors="replace").decode() for argument in sys.argv]
        self._own.update(zip(_PASSED_ON, _parse_options(self._settings(), arguments), strict=True))
        if shared_parameters is not None:
            self.set_shared_parameters(shared_parameters)

    def from_config(self, conf: Mapping[str, Any]) -> None:
        self._own.update(conf)

    def init(self) -> None:
        if (self._own.get("requested_gpus") or 0) > 0 or any(self._own.get("gpu_mask") or ()):
            raise RuntimeError(ERRMSG)
        _initialize(self._settings(), bool(self._own.get("shared_params")))

    def set_mem(self, mem: int) -> None:
        self._own["mem"] = mem

    def set_random_seed(self, random_seed: int) -> None:
        self._own["seed"] = random_seed

    def set_autobatch(self, autobatch: bool) -> None:
        self._own["autobatch"] = autobatch

    def set_profiling(self, profiling: int) -> None:
        self._own["profiling"] = profiling

    def set_weight_decay(self, weight_decay: float) -> None:
        self._own["weight_decay"] = weight_decay

    def set_shared_parameters(self, shared_parameters: bool) -> None:
        self._own["shared_params"] = shared_parameters

    def set_requested_gpus(self, requested_gpus: int) -> None:
        self._own["requested_gpus"] = requested_gpus

    def set_gpu_mask(self, gpu_mask: list[int]) -> None:
        self._own["gpu_mask"] = gpu_mask

    def set_cpu_mode(self) -> None:
        self._own.update(requested_gpus=0, gpu_mask=[])


def init(shared_parameters: bool | None = None) -> None:
    """Applies the options of the command line."""
    options = DynetParams()
    options.from_args(shared_parameters)
    options.init()


def init_from_params(params: DynetParams) -> None:
    params.init()


class DeviceInfo:
    def __init__(self, name: bytes, id: int, dtype: int) -> None:
        self.name, self.id, self.type = name, id, dtype


def available_devices() -> list[bytes]:
    return [b"CPU"]


def get_device_info(name: str | bytes) -> DeviceInfo:
    if name not in ("CPU", b"CPU"):
        raise UsageError(f"there is no device {name!r}; the only one is 'CPU'")
    return DeviceInfo(b"CPU", 0, -1)

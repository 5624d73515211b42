"""Start-up options and devices."""

import sys
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from ._errors import UsageError
from ._native import _are_valid_options, _device_names, _has_gpu, _initialize, _parse_options

__all__ = ["ERRMSG", "DeviceInfo", "DynetParams", "available_devices", "get_device_info", "init", "init_from_params"]

ERRMSG = "a GPU was asked for, but this build of dyngrad has no GPU back end"
_PASSED_ON = ("mem", "seed", "weight_decay", "autobatch", "profiling", "devices")


class DynetParams:
    """Options for `init`. Memory follows use and batching is always on, so those two change nothing."""

    def __init__(self) -> None:
        self._own: dict[str, Any] = dict(zip(_PASSED_ON, (512, 0, 0, 0, 0, ""), strict=True))

    def _settings(self) -> tuple[str, int, float, int, int, str]:
        mem, seed, decay, autobatch, profiling, devices = (self._own[name] for name in _PASSED_ON)
        return str(mem), int(seed), float(decay), int(autobatch), int(profiling), str(devices)

    def from_args(self, shared_parameters: bool | None = None) -> None:
        self._read_flags(is_strict=True)
        if shared_parameters is not None:
            self.set_shared_parameters(shared_parameters)

    def _read_flags(self, is_strict: bool) -> None:
        """Unless `is_strict`, a flag whose value is missing or makes no sense is left to the program."""
        flags = {argument.split("=")[0].replace("_", "-") for argument in sys.argv[1:]}
        if flags & {"--dynet-gpu", "--dynet-gpus"} and not _has_gpu():
            self.set_requested_gpus(1)
        # Only the flags matter here, and other arguments need not be valid Unicode.
        arguments = [argument.encode(errors="replace").decode() for argument in sys.argv]
        parsed = _parse_options(self._settings(), arguments if is_strict else _usable_flags(arguments))
        self._own.update(zip(_PASSED_ON, parsed, strict=True))

    def from_config(self, conf: Mapping[str, Any]) -> None:
        self._own.update(conf)

    def init(self) -> None:
        masked = [number for number, is_used in enumerate(self._own.get("gpu_mask") or ()) if is_used]
        if gpus := masked or range(self._own.get("requested_gpus") or 0):
            if not _has_gpu():
                raise RuntimeError(ERRMSG)
            self._own["devices"] = ",".join(f"GPU:{number}" for number in gpus)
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
        self._own.update(requested_gpus=0, gpu_mask=[], devices="CPU")


def _usable_flags(arguments: list[str]) -> list[str]:
    """A command line with only DyNet's valid flags, and any request for a GPU, which must not go unheard."""
    kept = [""]
    for flag, following in pairwise([*arguments[1:], "--"]):
        if flag.startswith("--dynet"):
            words = [flag] if "=" in flag or following.startswith("--") else [flag, following]
            if "GPU" in words[-1] or _are_valid_options(["", *words]):
                kept += words
    return kept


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
    return [name.encode() for name in _device_names()]


def get_device_info(name: str | bytes) -> DeviceInfo:
    names, wanted = available_devices(), name.encode() if isinstance(name, str) else name
    if wanted not in names:
        raise UsageError(f"there is no device {name!r}; expected one of {_device_names()}")
    return DeviceInfo(wanted, names.index(wanted), -1)

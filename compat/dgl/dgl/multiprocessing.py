"""`torch.multiprocessing`, and tensors that the ranks on one machine share."""

import pickle
from collections.abc import Callable, Sequence
from multiprocessing.reduction import ForkingPickler
from typing import Any

import torch
import torch.distributed
import torch.multiprocessing
from torch import Tensor


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(torch.multiprocessing, name)


def call_once_and_share(func: Callable[[], Tensor], shape: Sequence[int], dtype: torch.dtype, rank: int = 0) -> Tensor:
    """Calls `func` on one `rank`, and gives all of them its result in shared memory. They must have one parent."""
    is_owner, count = torch.distributed.get_rank() == rank, torch.distributed.get_world_size()
    own = func().to("cpu", dtype).reshape(*shape) if is_owner else None
    # Pickling moves it to shared memory, and each handle can be opened only once.
    handles = [bytes(ForkingPickler.dumps(own)) for _ in range(count)]
    torch.distributed.broadcast_object_list(handles, rank)
    shared: Tensor = pickle.loads(handles[torch.distributed.get_rank()])
    torch.distributed.barrier()
    return shared


def shared_tensor(shape: Sequence[int], dtype: torch.dtype = torch.float32) -> Tensor:
    """Zeros that all the ranks share."""
    return call_once_and_share(lambda: torch.zeros(*shape, dtype=dtype), shape, dtype)

"""What a trainer needs of `mpi4py`."""

import sys
from contextlib import suppress
from types import TracebackType
from typing import Any, Protocol, runtime_checkable


@runtime_checkable
class Communicator(Protocol):
    """Such as `mpi4py.MPI.COMM_WORLD`."""

    def Get_rank(self) -> int: ...
    def Get_size(self) -> int: ...
    def allgather(self, sendobj: Any, /) -> list[Any]: ...
    def Allreduce(self, sendbuf: Any, recvbuf: Any, /) -> None: ...
    def Abort(self, errorcode: int, /) -> None: ...


class _EndJob:
    """An exception hook. Without it, a rank that fails waits in `MPI_Finalize` while the others wait for its step."""

    def __init__(self, communicator: Communicator) -> None:
        self.communicator, self.rank, self.earlier = communicator, communicator.Get_rank(), sys.excepthook

    def __call__(self, kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
        self.earlier(kind, error, traceback)
        with suppress(OSError, ValueError):
            print(f"dyngrad: rank {self.rank} has failed, which ends the job", file=sys.stderr, flush=True)
            sys.stdout.flush()
        self.communicator.Abort(1)


def end_job_on_failure(communicator: Communicator) -> None:
    if not isinstance(communicator, Communicator):
        raise TypeError(f"the communicator is a {type(communicator).__name__}; expected one of mpi4py's")
    if communicator.Get_size() > 1 and not isinstance(sys.excepthook, _EndJob):
        sys.excepthook = _EndJob(communicator)

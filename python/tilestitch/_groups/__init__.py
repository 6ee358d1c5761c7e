"""The user's group, as the transport that `<tilestitch/group.h>` describes."""

import atexit
import sys
import traceback
from collections.abc import Callable
from functools import cache, partial

from .._native import ArgumentError, leave_groups


def connector(group: object) -> Callable[[], object]:
    """What makes a device's transport."""
    mpi, distributed = sys.modules.get("mpi4py.MPI"), sys.modules.get("torch.distributed")
    _leave_at_exit()
    if mpi is not None and isinstance(group, mpi.Intracomm) and group != mpi.COMM_NULL:
        from .mpi import MpiTransport

        return partial(MpiTransport, group)
    if distributed is not None and isinstance(group, distributed.ProcessGroup):
        from .torch import TorchTransport

        return partial(TorchTransport, group)
    raise ArgumentError(
        "group must be an mpi4py communicator, such as MPI.COMM_WORLD, or a torch.distributed process group, "
        f"such as dist.group.WORLD, and this process must be in it; not {group!r}"
    )


def leave(error: BaseException | None) -> None:
    """Tells the other ranks that this one is ending, and why."""
    cause = "" if error is None else "".join(traceback.format_exception_only(error)).strip()
    leave_groups(cause.encode(errors="backslashreplace").decode())


@cache
def _leave_at_exit() -> None:
    """MPI waits for all ranks as the process ends, so they must hear of it before that."""
    atexit.register(lambda: leave(getattr(sys, "last_value", None)))

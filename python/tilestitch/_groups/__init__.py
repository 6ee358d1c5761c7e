"""The user's group, as the transport that `<tilestitch/group.h>` describes."""

import atexit
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from .._native import ArgumentError, DeviceOptions, RunError, leave_groups, set_group

_has_connected = threading.Event()
_missed: list[object] = []


@contextmanager
def joining(options: DeviceOptions, group: object) -> Iterator[None]:
    """For the time in which a device is opened with these options."""
    if group is None:
        yield
        return
    connect = _connector(group)
    if group in _missed:
        raise ArgumentError(
            "the ranks did not all come when a device was last opened with this group, and its messages may "
            "still be on their way; give a new group"
        )
    set_group(options, connect)
    try:
        yield
    except (KeyboardInterrupt, RunError) as error:
        if not isinstance(error, RunError) or error.code == "timeout":
            _missed.append(group)
        raise


def _connector(group: object) -> Callable[[], object]:
    """What makes a device's transport."""
    mpi, distributed = sys.modules.get("mpi4py.MPI"), sys.modules.get("torch.distributed")
    _has_connected.set()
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
    leave_groups(_describe(error))


@atexit.register
def _leave_at_exit() -> None:
    """MPI waits for all ranks as the process ends, so they must hear of it before that."""
    error = getattr(sys, "last_value", None)
    leave(error)
    if error is not None and "mpi4py.MPI" in sys.modules and not _has_connected.is_set():
        from .mpi import bid_farewell

        bid_farewell(_describe(error))


def _describe(error: BaseException | None) -> str:
    if error is None:
        return ""
    return f"{type(error).__name__}: {error}".encode(errors="backslashreplace").decode()

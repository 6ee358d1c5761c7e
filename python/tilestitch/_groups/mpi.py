"""A transport over an mpi4py communicator."""

import itertools
import os
import time
from functools import cache

from mpi4py import MPI

from .._native import leave_groups

_TAG = 29811  # As in <tilestitch/mpi.h>.
_FAREWELL_TAG = _TAG + 1
_LONGEST_FAREWELL = 500  # So short that no MPI waits for its receiver.
_DUPLICATING_SECONDS = 15

# MPI may still read the bytes of a send that has not ended.
_abandoned: list[object] = []
# Why each rank of COMM_WORLD has ended. It says so once, and any group may ask.
_farewells: dict[int, str] = {}


@cache
def _leave_at_finalize() -> None:
    """MPI.Finalize begins by deleting the attributes of COMM_SELF."""
    MPI.COMM_SELF.Set_attr(MPI.Comm.Create_keyval(delete_fn=lambda *_: leave_groups("")), None)


def bid_farewell(cause: str) -> None:
    """For ranks that wait to open a device with this one. They would hear nothing from MPI."""
    if not MPI.Is_initialized() or MPI.Is_finalized():
        return
    message = cause[:_LONGEST_FAREWELL].encode()
    for peer in set(range(MPI.COMM_WORLD.size)) - {MPI.COMM_WORLD.rank}:
        MPI.COMM_WORLD.Isend(message, peer, _FAREWELL_TAG).Free()
    _abandoned.append(message)


class MpiTransport:
    """The first messages go through the user's communicator: a duplicate could not name a late rank."""

    def __init__(self, communicator: MPI.Intracomm) -> None:
        self.rank, self.ranks = communicator.rank, communicator.size
        self._communicator = communicator
        self._is_separate = False
        self._silent: set[int] = set()
        self._turns = itertools.cycle(range(self.ranks))
        self._sendings: list[tuple[MPI.Request, bytearray]] = []
        _leave_at_finalize()

    def send(self, to: int, message: bytearray) -> None:
        self._sendings.append((self._communicator.Isend(message, to, _TAG), message))

    def receive(self) -> tuple[int, bytearray, str] | None:
        self.has_sent_all()
        status = MPI.Status()
        for peer in itertools.islice(self._turns, self.ranks):
            if peer in self._silent or not (found := self._communicator.Improbe(peer, _TAG, status)):
                continue
            message = bytearray(status.count)
            found.Recv(message)
            if not (self._is_separate and message):
                self._silent.add(peer)
            return peer, message, ""
        return None if self._is_separate else self._find_farewell()

    def _find_farewell(self) -> tuple[int, bytearray, str] | None:
        status = MPI.Status()
        while found := MPI.COMM_WORLD.Improbe(MPI.ANY_SOURCE, _FAREWELL_TAG, status):
            cause = bytearray(status.count)
            found.Recv(cause)
            _farewells[status.source] = cause.decode()
        for rank, text in _farewells.items():
            [peer] = MPI.COMM_WORLD.group.Translate_ranks([rank], self._communicator.group)
            if peer != MPI.UNDEFINED:
                return peer, bytearray(), text
        return None

    def has_sent_all(self) -> bool:
        self._sendings = [(request, message) for request, message in self._sendings if not request.Test()]
        return not self._sendings

    def separate(self, is_threaded: bool) -> None:
        own, duplicating = self._communicator.Idup()
        deadline = time.monotonic() + _DUPLICATING_SECONDS
        while not duplicating.Test():
            if time.monotonic() > deadline:
                _abandoned.append((own, duplicating))
                raise TimeoutError(
                    "the other ranks had given up before this one came; raise TILESTITCH_ARRIVAL_TIMEOUT"
                )
            os.sched_yield()
        self._communicator = own
        self._is_separate = True
        self._silent.clear()
        if is_threaded and MPI.Query_thread() < MPI.THREAD_MULTIPLE:
            raise RuntimeError("ranks on several hosts need mpi4py.rc.thread_level = 'multiple'")

    def close(self) -> None:
        _abandoned.extend(self._sendings)
        if self._is_separate:
            self._communicator.Free()

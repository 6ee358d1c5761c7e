"""A transport over a torch.distributed process group. Gloo ends a transfer only in a wait: hence threads."""

import itertools
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import timedelta
from queue import Empty, SimpleQueue
from typing import cast

import torch
import torch.distributed as dist

_FIRST_TAG = 0x7473_0000
# A wait that times out closes all of the group's connections.
_FOR_EVER = timedelta(days=3650)
_CLOSING_SECONDS = 1
_TWIN_TIMEOUT = timedelta(minutes=2)

# Each device on a group has a tag of its own.
_tags: weakref.WeakKeyDictionary[dist.ProcessGroup, Iterator[int]] = weakref.WeakKeyDictionary()
_twins: weakref.WeakKeyDictionary[dist.ProcessGroup, dist.ProcessGroup] = weakref.WeakKeyDictionary()


def _with_gloo(group: dist.ProcessGroup) -> dist.ProcessGroup:
    """Other back ends carry only a device's memory."""
    if "cpu:gloo" in dist.get_backend_config(group):
        return group
    if group not in _twins:
        ranks = dist.get_process_group_ranks(group)
        twin = dist.new_group(ranks, _TWIN_TIMEOUT, backend="gloo", use_local_synchronization=True)
        _twins[group] = cast("dist.ProcessGroup", twin)
    return _twins[group]


def _tensor_of(message: bytearray) -> torch.Tensor:
    return torch.frombuffer(message, dtype=torch.uint8)


def _start(work: Callable[[int], None], peer: int) -> threading.Thread:
    thread = threading.Thread(target=work, args=(peer,), name=f"tilestitch rank {peer}", daemon=True)
    thread.start()
    return thread


class TorchTransport:
    def __init__(self, group: dist.ProcessGroup) -> None:
        self.rank, self.ranks = group.rank(), group.size()
        self._group = _with_gloo(group)
        self._tag = next(_tags.setdefault(self._group, itertools.count(_FIRST_TAG)))
        self._received: SimpleQueue[tuple[int, bytearray, str]] = SimpleQueue()
        self._has_met = threading.Event()  # Until then, only the first message of each peer is passed on.
        peers = [peer for peer in range(self.ranks) if peer != self.rank]
        self._unsent: dict[int, SimpleQueue[bytearray]] = {peer: SimpleQueue() for peer in peers}
        self._posted, self._sent = dict.fromkeys(peers, 0), dict.fromkeys(peers, 0)
        self._threads = [_start(work, peer) for peer in peers for work in (self._send_all, self._receive_all)]

    def send(self, to: int, message: bytearray) -> None:
        self._posted[to] += 1
        self._unsent[to].put(message)

    def receive(self) -> tuple[int, bytearray, str] | None:
        try:
            return self._received.get_nowait()
        except Empty:
            return None

    def has_sent_all(self) -> bool:
        return self._sent == self._posted

    def separate(self, is_threaded: bool) -> None:
        self._has_met.set()

    def close(self) -> None:
        """A thread that is still in gloo as the interpreter ends would abort the process."""
        self._has_met.set()
        for unsent in self._unsent.values():
            unsent.put(bytearray())
        deadline = time.monotonic() + _CLOSING_SECONDS
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))

    def _send_all(self, peer: int) -> None:
        while True:
            message = self._unsent[peer].get()
            # A lost peer is reported by the thread that receives from it.
            with suppress(RuntimeError):
                self._group.send([torch.tensor([len(message)], device="cpu")], peer, self._tag).wait(
                    _FOR_EVER
                )
                if message:
                    self._group.send([_tensor_of(message)], peer, self._tag).wait(_FOR_EVER)
            self._sent[peer] += 1
            if not message:
                return

    def _receive_all(self, peer: int) -> None:
        try:
            while message := self._receive_one(peer):
                self._received.put((peer, message, ""))
                self._has_met.wait()
            self._received.put((peer, message, ""))
        except RuntimeError as error:
            self._received.put((peer, bytearray(), str(error).splitlines()[0]))

    def _receive_one(self, peer: int) -> bytearray:
        size = torch.zeros(1, dtype=torch.int64, device="cpu")
        self._group.recv([size], peer, self._tag).wait(_FOR_EVER)
        message = bytearray(int(size))
        if message:
            self._group.recv([_tensor_of(message)], peer, self._tag).wait(_FOR_EVER)
        return message

"""What a chip's process does for the controller. A task is one level-2 run."""

import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tilestitch import RunError

from .._native import THREADS_FOR_POLLING, DomainMember, Interrupter, get_element_size
from ..callables import ChipCallable
from ..chip_worker import ChipWorker
from ..config import RuntimeBinaries
from ..errors import with_code
from ..settings import is_sim, settings
from ..tensors import ArgDirection, ChipTensor, TaskArgs, describe
from .arguments import Argument, host_memory
from .host_memory import SharedFile


@dataclass(frozen=True)
class ChipTask:
    run: int
    slot: int
    tensors: Sequence[Argument]
    scalars: Sequence[int]
    file_number: int  # For --graph and the like.


@contextmanager
def _unwinding_when_ended() -> Iterator[None]:
    """A build has compilers and a temporary folder, which must not outlive this process."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _has_gaps(tensor: ChipTensor) -> bool:
    return tensor.nbytes() > 0 and tensor.strides != describe(0, tensor.shapes, tensor.dtype).strides


def _elements(tensor: ChipTensor, memory: NDArray[np.uint8]) -> NDArray[Any]:
    size = get_element_size(tensor.dtype)
    return np.ndarray(tensor.shapes, f"u{size}", memory, strides=[size * step for step in tensor.strides])


class ChipServer:
    """It is made in the controller, and used only after the fork."""

    def __init__(self, file: SharedFile, interruptions: Connection) -> None:
        self._file = file
        self._interruptions = interruptions
        self._worker = ChipWorker()
        self._domains: dict[int, DomainMember] = {}
        self._interrupted_run = 0
        self._latest = 0, Interrupter()  # Of a task: its run, and what stops it.

    def open(self, device_id: int, binaries: RuntimeBinaries, has_peers: bool) -> None:
        self._is_sim = is_sim(str(binaries.platform))
        if has_peers and self._is_sim and settings.threads is None:
            # A kernel that waits for a peer holds its thread, and the peer may wait for another kernel here.
            settings.threads = THREADS_FOR_POLLING
        try:
            with _unwinding_when_ended():
                self._worker.init(device_id, binaries)
        except RunError as error:
            if error.code != "forked":
                raise
            remedy = "start level-3 workers before any of level 2, or from another process"
            text = f"the controller has opened an NPU itself, and CANN does not survive a fork; {remedy}"
            raise with_code(RunError(text), error.code) from None
        threading.Thread(target=self._take_interruptions, daemon=True).start()

    def close(self) -> None:
        self._domains.clear()
        self._worker.finalize()

    def load(self, slot: int, chip: ChipCallable) -> None:
        with _unwinding_when_ended():
            self._worker._register_callable_at_slot(slot, chip)

    def unload(self, slot: int) -> None:
        self._worker._unregister_slot(slot)

    def run(self, task: ChipTask) -> None:
        interrupter = Interrupter()
        # This thread and the other each write first and then read, so one of them sees both.
        self._latest = task.run, interrupter
        if self._interrupted_run == task.run:
            interrupter.interrupt()
        options = settings.options_of_run(task.file_number)
        interrupter.watch(options)
        with self._arguments_of(task) as args:
            self._worker._run_with(task.slot, args, options, meets_peers=bool(self._domains))

    def malloc(self, size: int) -> int:
        return self._worker.malloc(size)

    def free(self, address: int) -> None:
        self._worker.free(address)

    def committed(self) -> int:
        return self._worker.committed_device_memory

    def copy(self, address: int, block: int, size: int, to_device: bool) -> None:
        host = np.frombuffer(self._file.map(block, size), np.uint8)
        if to_device:
            self._worker.copy_to(address, host.ctypes.data, size)
        else:
            self._worker.copy_from(host.ctypes.data, address, size)

    def open_window(self, domain: int, size: int) -> bytes:
        self._domains[domain] = DomainMember(self._worker._device().heap, size, self._is_sim)
        return self._domains[domain].handle()

    def admit(self, domain: int, rank: int, handles: Sequence[bytes]) -> None:
        for peer, handle in enumerate(handles):
            if peer != rank:
                self._domains[domain].admit(handle)

    def connect(self, domain: int, rank: int, handles: Sequence[bytes]) -> tuple[int, int]:
        """The addresses of the context and of the window."""
        member = self._domains[domain]
        return member.connect(rank, handles), member.base

    def close_window(self, domain: int) -> None:
        self._domains.pop(domain, None)

    def _take_interruptions(self) -> None:
        while True:
            self._interrupted_run = self._interruptions.recv()
            run, interrupter = self._latest
            if run == self._interrupted_run:
                interrupter.interrupt()

    @contextmanager
    def _arguments_of(self, task: ChipTask) -> Iterator[TaskArgs]:
        """A run takes a tensor whole, gaps included. Other chips may write the gaps, so it gets a copy."""
        signature = dict(enumerate(self._worker._slots[task.slot][0].signature))
        args, copies_back = TaskArgs(), []
        for index, memory in enumerate(host_memory(task.tensors, self._file)):
            tensor = task.tensors[index].layout
            if memory is not None:
                host = memory[: tensor.nbytes()]
                if _has_gaps(tensor) or not host.flags.writeable:
                    host = host.copy()
                    if signature.get(index) != ArgDirection.IN and memory.flags.writeable:
                        copies_back.append((_elements(tensor, memory), _elements(tensor, host)))
                tensor = replace(tensor, data=host.ctypes.data, host=host)
            args.add_tensor(tensor)
        for scalar in task.scalars:
            args.add_scalar(scalar)
        yield args
        for original, copy in copies_back:
            original[...] = copy

"""The processes of a running level-3 worker, and the memory that they share with the controller."""

import signal
from collections.abc import Sequence
from multiprocessing import Pipe
from multiprocessing.connection import Connection

from ..buffers import BackendKind, Buffer, Identities
from ..config import RuntimeBinaries
from ..tensors import host_bytes
from .chip_server import ChipServer
from .host_memory import SharedFile, shared_mappings
from .processes import Family, Process, gather
from .sub_server import SubFunction, SubServer


class Node:
    def __init__(self) -> None:
        self.family = Family()  # The chips come first among its members.
        self.chips: list[Process] = []
        self.subs: list[Process] = []
        self.identities = Identities()
        self.inherited = shared_mappings()
        self._file = SharedFile()
        self._interruptions: list[tuple[Connection, Connection]] = []

    def start_chips(self, device_ids: Sequence[int], binaries: RuntimeBinaries | None) -> None:
        for index, device_id in enumerate(device_ids):
            # Its other pipe is not read while a task runs.
            self._interruptions.append(Pipe(duplex=False))
            server = ChipServer(self._file, self._interruptions[index][0])
            self.chips.append(self.family.fork(f"chip {index} (device {device_id})", server, signal.SIGTERM))
        has_peers = len(device_ids) > 1
        pairs = zip(self.chips, device_ids, strict=True)
        gather(chip.call("open", device_id, binaries, has_peers) for chip, device_id in pairs)

    def start_subs(self, count: int, functions: dict[int, SubFunction]) -> None:
        server = SubServer(self._file, functions)
        for index in range(count):
            self.subs.append(self.family.fork(f"sub_worker {index}", server, signal.SIGKILL))

    def interrupt(self, chip: int, run: int) -> None:
        """Ends the chip's task of this run, also if it has yet to begin."""
        self._interruptions[chip][1].send(run)

    def host_buffer(self, nbytes: int, kind: BackendKind) -> Buffer:
        if nbytes <= 0:
            raise ValueError(f"a buffer's nbytes must be positive, not {nbytes}")
        block = self._file.allocate(nbytes)
        return Buffer(self.identities.new(), kind, host_bytes(block.buf).ctypes.data, nbytes, shm=block)

    def close(self) -> None:
        self.family.close()
        self._file.close()
        for ends in self._interruptions:
            for end in ends:
                end.close()

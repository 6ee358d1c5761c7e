"""Chips that share windows, for the length of one run."""

import itertools
from collections.abc import Sequence
from concurrent.futures import wait
from dataclasses import dataclass
from typing import Self

from .._native import COMM_MAX_RANK_NUM
from ..buffers import BackendKind, Buffer
from .node import Node
from .processes import gather

_allocation_ids = itertools.count()


@dataclass
class CommBufferSpec:
    name: str
    dtype: str
    count: int
    nbytes: int
    load_from_host: bool = False  # simpler ignores these two as well.
    store_to_host: bool = False


@dataclass
class ChipDomainContext:
    name: str
    domain_rank: int
    domain_size: int
    device_ctx: int
    local_window_base: int
    actual_window_size: int
    buffers: dict[str, Buffer]


def _mistake(workers: Sequence[int], chips: int, size: int, specs: Sequence[CommBufferSpec]) -> str | None:
    names, total = [spec.name for spec in specs], sum(spec.nbytes for spec in specs)
    if not 0 < len(workers) <= COMM_MAX_RANK_NUM:
        return f"workers must be non-empty, and at most {COMM_MAX_RANK_NUM}"
    if len(set(workers)) < len(workers):
        return f"workers contains duplicates: {workers}"
    if unknown := [worker for worker in workers if not 0 <= worker < chips]:
        return f"worker_id {unknown[0]} outside [0, {chips}); an id is an index into device_ids"
    if not 0 < size < 2**63:
        return f"window_size must be positive and fit in 63 bits, but is {size}"
    if len(set(names)) < len(names):
        return f"duplicate buffer names: {names}"
    if any(spec.nbytes < 0 for spec in specs):
        return "a buffer's nbytes is negative"
    if total > size:
        return f"the buffers take {total} bytes, which exceeds window_size={size}"
    return None


class CommDomainHandle:
    def __init__(
        self, node: Node, name: str, workers: Sequence[int], size: int, specs: Sequence[CommBufferSpec]
    ) -> None:
        """Returns when every member has mapped every window. After a failure none keeps anything."""
        if mistake := _mistake(workers, len(node.chips), size, specs):
            raise ValueError(f"allocate_domain: {mistake}")
        self.name = name
        self.workers = tuple(workers)
        self.allocation_id = next(_allocation_ids)
        self.contexts: dict[int, ChipDomainContext] = {}
        self.released = self.freed = False
        self._members = [node.chips[worker] for worker in workers]
        try:
            addresses = self._connect(size)
        except BaseException:
            self._free()
            raise
        for rank, (worker, (context, base)) in enumerate(zip(workers, addresses, strict=True)):
            starts = itertools.accumulate((spec.nbytes for spec in specs), initial=base)
            buffers = {
                spec.name: Buffer(node.identities.new(), BackendKind.VMM_WINDOW, start, spec.nbytes, worker)
                for spec, start in zip(specs, starts, strict=False)
            }
            self.contexts[worker] = ChipDomainContext(name, rank, len(workers), context, base, size, buffers)

    def __getitem__(self, worker: int) -> ChipDomainContext:
        if self.released:
            raise RuntimeError(f"the domain '{self.name}' is already released; submit its tasks before that")
        return self.contexts[worker]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def release(self) -> None:
        """The memory stays until the run's tasks have ended."""
        self.released = True

    def _connect(self, size: int) -> list[tuple[int, int]]:
        domain, ranks = self.allocation_id, list(enumerate(self._members))
        handles = gather(chip.call("open_window", domain, size) for chip in self._members)
        gather(chip.call("admit", domain, rank, handles) for rank, chip in ranks)
        return gather(chip.call("connect", domain, rank, handles) for rank, chip in ranks)

    def _holds(self, worker: int, address: int) -> bool:
        """Whether it is that of the worker's context, or within its window."""
        if context := self.contexts.get(worker):
            offset = address - context.local_window_base
            return address == context.device_ctx or 0 <= offset < context.actual_window_size
        return False

    def _free(self) -> None:
        # Only a chip that has died can fail here, and its window went with it.
        wait([chip.call("close_window", self.allocation_id) for chip in self._members])
        for context in self.contexts.values():
            for buffer in context.buffers.values():
                buffer.close()
        self.released = self.freed = True

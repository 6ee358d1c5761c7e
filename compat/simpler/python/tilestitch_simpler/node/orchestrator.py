"""What a level-3 orchestration function is given. It is valid only during that call."""

import operator
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn, Self

from .._native import DataType, TaskOrder
from ..buffers import BackendKind, Buffer
from ..config import CallConfig
from ..errors import NotOffered, UnknownAttribute
from ..settings import settings
from ..tensors import TaskArgs, describe
from . import device_memory
from .arguments import READS, WRITES, Packer, Use
from .chip_server import ChipTask
from .domains import CommBufferSpec, CommDomainHandle
from .node import Node
from .placement import Task
from .registry import CHIP, PYTHON, NodeHandle, Registry
from .run import Run, Work
from .sub_server import SubTask


class Orchestrator:
    def __init__(self, node: Node, registry: Registry, run: Run) -> None:
        self._node, self._registry, self._run = node, registry, run
        self._packer = Packer(node.identities.owner, node.inherited)
        self._order = TaskOrder()
        self._tasks = 0
        self._scopes: list[list[Buffer]] = [[]]  # What each has allocated. There are none after the call.

    def __getattr__(self, name: str) -> NoReturn:
        raise UnknownAttribute(f"Orchestrator.{name}")

    def submit_next_level(
        self, callable_handle: NodeHandle, args: TaskArgs, config: CallConfig | None = None, *, worker: int
    ) -> None:
        self._submit_to_chips("submit_next_level", callable_handle, [args], config, [worker])

    def submit_next_level_group(
        self,
        callable_handle: NodeHandle,
        args_list: Sequence[TaskArgs],
        config: CallConfig | None = None,
        *,
        workers: Sequence[int],
    ) -> None:
        self._submit_to_chips("submit_next_level_group", callable_handle, args_list, config, workers)

    def submit_sub(self, callable_handle: NodeHandle, args: TaskArgs | None = None) -> None:
        self._submit_to_subs("submit_sub", callable_handle, [TaskArgs() if args is None else args])

    def submit_sub_group(self, callable_handle: NodeHandle, args_list: Sequence[TaskArgs]) -> None:
        self._submit_to_subs("submit_sub_group", callable_handle, args_list)

    def allocate_domain(
        self, *, name: str, workers: Sequence[int], window_size: int, buffers: Sequence[CommBufferSpec] = ()
    ) -> CommDomainHandle:
        node = self._control("allocate_domain")
        if name in self._live_domains():
            raise ValueError(f"allocate_domain: the domain '{name}' is already live; release it first")
        domain = CommDomainHandle(node, name, [*map(int, workers)], int(window_size), list(buffers))
        self._run.domains.append(domain)
        return domain

    def release_domain(self, handle: CommDomainHandle) -> None:
        handle.release()

    def create_worker_chip_region(self, **_: object) -> NoReturn:
        raise NotOffered("memory shared with a running orchestration (create_worker_chip_region)")

    def create_worker_chip_queue(self, **_: object) -> NoReturn:
        raise NotOffered("queues to a running orchestration (create_worker_chip_queue)")

    def alloc(self, shape: Sequence[int], dtype: DataType) -> Buffer:
        self._require_open("alloc")
        if len(shape) == 0:
            raise ValueError("alloc: the shape must have at least one dimension")
        buffer = self._node.host_buffer(max(describe(0, shape, dtype).nbytes(), 1), BackendKind.FORK_SHM)
        self._scopes[-1].append(buffer)
        return buffer

    def scope_begin(self) -> None:
        self._require_open("scope_begin")
        self._scopes.append([])

    def scope_end(self) -> None:
        """Its buffers go once their tasks have ended, and the caller has dropped them."""
        if len(self._scopes) < 2:
            raise RuntimeError("scope_end: no scope is open")
        self._scopes.pop()

    @contextmanager
    def scope(self) -> Iterator[Self]:
        self.scope_begin()
        try:
            yield self
        finally:
            self.scope_end()

    def alloc_child_tensor(self, worker_id: int, shapes: Sequence[int], dtype: DataType) -> Buffer:
        return device_memory.allocate(self._control("alloc_child_tensor"), worker_id, shapes, dtype)

    def free(self, handle: Buffer) -> None:
        device_memory.free(self._control("free"), handle)

    def copy_to(self, dst: Buffer, src: Buffer) -> None:
        device_memory.copy(self._control("copy_to"), dst, src, to_device=True)

    def copy_from(self, dst: Buffer, src: Buffer) -> None:
        device_memory.copy(self._control("copy_from"), src, dst, to_device=False)

    def committed_device_memory(self, worker_id: int) -> int:
        return device_memory.committed(self._control("committed_device_memory"), worker_id)

    def _close(self) -> None:
        self._scopes.clear()
        self._run.close()

    def _live_domains(self) -> dict[str, CommDomainHandle]:
        return {domain.name: domain for domain in self._run.domains if not domain.released}

    def _require_open(self, api: str) -> None:
        if not self._scopes:
            raise RuntimeError(f"{api}: an orchestrator is valid only while its run's graph is being built")

    def _control(self, api: str) -> Node:
        """Waits until the chips are this run's."""
        self._require_open(api)
        if self._tasks > 0:
            raise RuntimeError(f"{api} cannot follow a task submission in the same run; move it before them")
        self._run.has_its_turn.wait()
        return self._node

    def _chip_id(self, value: Any, api: str) -> int:
        if isinstance(value, bool) or not hasattr(value, "__index__"):
            raise TypeError(f"{api}: a worker must be an integer, not {value!r}")
        if not 0 <= value < len(self._node.chips):
            raise ValueError(
                f"{api}: {value} is not a registered worker; give a non-negative index into device_ids"
            )
        return operator.index(value)

    def _submit_to_chips(
        self,
        api: str,
        handle: NodeHandle,
        args_list: Sequence[TaskArgs],
        config: CallConfig | None,
        workers: Sequence[int],
    ) -> None:
        chips = [self._chip_id(worker, api) for worker in workers]
        if len(chips) != len(args_list):
            lengths = f"{len(chips)} and {len(args_list)}"
            raise ValueError(f"{api}: workers length must match args_list length, but they are {lengths}")
        if len(set(chips)) < len(chips):
            raise ValueError(f"{api}: workers must not contain duplicates, but is {chips}")
        entry = self._registry.find(handle, api, CHIP)
        if config is not None:
            config.validate()
        members, uses, communicates = [], [], False
        for chip, args in zip(chips, args_list, strict=True):
            tensors, its_uses = self._packer.pack(args, chip, api)
            members.append(
                ChipTask(self._run.number, entry.slot, tensors, args._scalars, settings.count_run())
            )
            uses += its_uses
            addresses = [*args._scalars, *(tensor.layout.data for tensor in tensors if tensor.on_device)]
            communicates |= any(self._is_of_a_domain(chip, address) for address in addresses)
        task = Task(self._tasks, len(chips), chips, communicates=communicates)
        self._add(api, task, uses, Work(entry.name, members, [args._tensors for args in args_list]))

    def _is_of_a_domain(self, chip: int, address: int) -> bool:
        return any(domain._holds(chip, address) for domain in self._run.domains)

    def _submit_to_subs(self, api: str, handle: NodeHandle, args_list: Sequence[TaskArgs]) -> None:
        entry = self._registry.find(handle, api, PYTHON)
        if len(args_list) > len(self._node.subs):
            raise ValueError(f"{api}: {len(args_list)} members must start together; raise num_sub_workers")
        members, uses = [], []
        for args in args_list:
            tensors, its_uses = self._packer.pack(args, None, api)
            members.append(SubTask(entry.slot, tensors, args._scalars))
            uses += its_uses
        task = Task(self._tasks, len(members), chips=())
        self._add(api, task, uses, Work(entry.name, members, [args._tensors for args in args_list]))

    def _add(self, api: str, task: Task, uses: Sequence[Use], work: Work) -> None:
        self._require_open(api)
        if task.size == 0:
            raise ValueError(f"{api}: args_list must not be empty")
        if self._run.failure is not None:
            raise self._run.failure
        for view, tag in uses:
            if tag in READS:
                task.producers |= self._order.writers_of(view)
        for view, tag in uses:
            if tag in WRITES:
                self._order.add_writer(task.number, view)
        self._tasks += 1
        self._run.add(task, work)

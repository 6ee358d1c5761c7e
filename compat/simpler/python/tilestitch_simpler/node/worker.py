"""simpler's Worker, at level 3: the chips of one host."""

import itertools
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import wait
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple, NoReturn

from .._native import DataType
from ..buffers import BackendKind, Buffer
from ..callables import ChipCallable
from ..config import CallConfig, RuntimeBuilder
from ..errors import NotOffered
from ..run_handle import RunHandle, raise_unseen_failure
from ..tensors import ChipTensor, in_storage
from . import device_memory
from .domains import CommDomainHandle
from .lane import Lane
from .node import Node
from .orchestrator import Orchestrator
from .registry import NodeHandle, Registry
from .run import Run
from .sub_server import SubFunction

Orchestration = Callable[[Orchestrator, Any, CallConfig], object]

_RUNS_IN_FLIGHT = 2
# They size or time what tilestitch does not have. At this level simpler reads no device_id either.
_IGNORED_OPTIONS = {"heap_ring_size", "startup_timeout_s", "py_control_timeout_s", "device_id"}


class _Submitted(NamedTuple):
    orchestrator: Orchestrator
    handle: RunHandle


class NodeWorker:
    def __init__(
        self,
        *,
        platform: str | None = None,
        runtime: str = "tensormap_and_ringbuffer",
        device_ids: Sequence[int] = (),
        num_sub_workers: int = 0,
        **others: object,
    ) -> None:
        if unknown := others.keys() - _IGNORED_OPTIONS:
            raise NotOffered(f"the Worker option {min(unknown)}")
        self._device_ids = [int(device_id) for device_id in device_ids]
        if self._device_ids and platform is None:
            raise ValueError("a Worker with device_ids needs a platform, such as platform='a2a3sim'")
        if num_sub_workers < 0:
            raise ValueError(f"num_sub_workers must not be negative, but is {num_sub_workers}")
        self._binaries = None if platform is None else RuntimeBuilder(platform).get_binaries(runtime)
        self._sub_count = num_sub_workers
        self._registry = Registry(has_chips=bool(self._device_ids), has_subs=num_sub_workers > 0)
        self._node: Node | None = None
        self._is_closed = False
        self._buffers: set[Buffer] = set()
        self._run_numbers = itertools.count(1)
        self._runs: list[_Submitted] = []  # In flight, or failed and not yet waited for.
        self._submitting = threading.RLock()  # Held while a graph is built, and for control outside a run.
        self._building: Orchestrator | None = None

    def init(self, prewarm_config: CallConfig | None = None) -> None:
        if self._is_closed or self._node is not None:
            raise RuntimeError("the worker is already initialized, or has been closed; make a new one")
        self._registry.require_targets()
        self._node, self._lane = Node(), Lane()
        try:
            self._node.start_chips(self._device_ids, self._binaries)
            self._node.start_subs(self._sub_count, self._registry.functions())
            self._registry.load_chips(self._node)
        except BaseException:
            self._node.family.fail("the worker did not start")
            self.close()
            raise

    def close(self) -> None:
        """Waits for the runs. Raises the failure of one that nobody has waited for."""
        with self._submitting:
            self._require_no_graph("close")
            node, self._node, self._is_closed = self._node, None, True
        if node is None:
            return
        try:
            self._lane.finish()
        except BaseException:  # Ctrl-C.
            node.family.fail("the worker was interrupted while it closed")
            raise
        finally:
            node.close()
            while self._buffers:
                self._buffers.pop().close()
        runs, self._runs = self._runs, []
        raise_unseen_failure(run.handle for run in runs)

    def register(self, target: ChipCallable | SubFunction) -> NodeHandle:
        is_new = self._node is None and not self._is_closed
        return self._registry.add(target, None if is_new else self._running("register"))

    def unregister(self, handle: NodeHandle) -> None:
        entry = self._registry.remove(handle)
        if entry is not None and self._node is not None:
            self._lane.post(partial(entry.unload, self._node))  # After the runs that may use it.

    def run(self, callable: Orchestration, args: Any = None, config: CallConfig | None = None) -> None:
        orchestrator, handle = self._submit(callable, args, config)
        try:
            handle.wait()
        except KeyboardInterrupt as error:
            handle._was_awaited = True
            orchestrator._run.cancel(error)
            raise

    def submit(
        self, callable: Orchestration, args: Any = None, config: CallConfig | None = None
    ) -> RunHandle:
        return self._submit(callable, args, config).handle

    @property
    def live_domains(self) -> dict[str, CommDomainHandle]:
        return {name: each for run in self._runs for name, each in run.orchestrator._live_domains().items()}

    def make_tensor_arg(
        self, tensor: Any, shapes: Sequence[int], dtype: DataType, *, strides: Sequence[int] | None = None
    ) -> ChipTensor:
        return in_storage(tensor, shapes, dtype, strides)

    def create_buffer(self, nbytes: int) -> Buffer:
        node = self._running("create_buffer")
        if not node.family.members:
            raise RuntimeError("create_buffer requires at least one forked chip or sub-worker")
        buffer = node.host_buffer(int(nbytes), BackendKind.POSIX_SHM)
        self._buffers.add(buffer)
        return buffer

    def release_buffer(self, buffer: Buffer) -> None:
        for run in self._in_flight():
            if not buffer.closed and buffer.identity.buffer_id in run.orchestrator._packer.buffers:
                raise RuntimeError("the buffer is still referenced by an in-flight run; wait for that first")
        buffer.close()
        self._buffers.discard(buffer)

    def alloc_shared_tensor(self, shapes: Sequence[int], dtype: DataType) -> Buffer:
        if self._building is None:
            raise RuntimeError("alloc_shared_tensor is for a run's graph; outside one, use create_buffer")
        return self._building.alloc(shapes, dtype)

    def malloc(self, size: int) -> NoReturn:
        raise TypeError("malloc is L2-only; at level 3, use alloc_child_tensor")

    def alloc_child_tensor(self, worker_id: int, shapes: Sequence[int], dtype: DataType) -> Buffer:
        with self._control("alloc_child_tensor") as node:
            return device_memory.allocate(node, worker_id, shapes, dtype)

    def free(self, handle: Buffer) -> None:
        with self._control("free") as node:
            device_memory.free(node, handle)

    def copy_to(self, dst: Buffer, src: Buffer) -> None:
        with self._control("copy_to") as node:
            device_memory.copy(node, dst, src, to_device=True)

    def copy_from(self, dst: Buffer, src: Buffer) -> None:
        with self._control("copy_from") as node:
            device_memory.copy(node, src, dst, to_device=False)

    def committed_device_memory(self, worker_id: int = 0) -> int:
        with self._control("committed_device_memory") as node:
            return device_memory.committed(node, worker_id)

    def _submit(self, function: Orchestration, args: Any, config: CallConfig | None) -> _Submitted:
        with self._submitting:
            self._require_no_graph("submit")
            self._wait_for_room()
            node = self._running("submit")
            run = Run(node, next(self._run_numbers))
            orchestrator = Orchestrator(node, self._registry, run)
            submitted = _Submitted(orchestrator, RunHandle(self._lane.post(run.execute)))
            try:
                self._runs = [*(each for each in self._runs if each.handle._has_news()), submitted]
                self._building = orchestrator
                function(orchestrator, args, config or CallConfig())
            except BaseException as error:
                submitted.handle._was_awaited = True
                run.cancel(error)
                orchestrator._close()
                wait([submitted.handle._future])
                raise
            finally:
                self._building = None
            orchestrator._close()
            return submitted

    def _wait_for_room(self) -> None:
        """As in simpler, no graph is built beside a run that has a domain."""
        in_flight = self._in_flight()
        if len(in_flight) >= _RUNS_IN_FLIGHT:
            wait([in_flight[0].handle._future])
        wait([run.handle._future for run in in_flight if run.orchestrator._run.domains])

    def _in_flight(self) -> list[_Submitted]:
        return [run for run in self._runs if not run.handle.done]

    def _require_no_graph(self, api: str) -> None:
        if self._building is not None:
            raise RuntimeError(f"{api} cannot be called from the worker's own orchestration function")

    def _running(self, api: str) -> Node:
        if self._node is None:
            remedy = "it has been closed" if self._is_closed else "call init() first"
            raise RuntimeError(f"{api} requires an initialized worker; {remedy}")
        self._node.family.require_alive()
        return self._node

    @contextmanager
    def _control(self, api: str) -> Iterator[Node]:
        """For a call that goes to a chip outside any task."""
        with self._submitting:
            if self._building is not None:  # Then this thread builds it.
                yield self._building._control(api)
            elif self._in_flight():
                raise RuntimeError(
                    f"{api}: a run is still in flight; wait for it, or call this from within it"
                )
            else:
                yield self._running(api)

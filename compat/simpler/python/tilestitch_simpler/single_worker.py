"""simpler's Worker, at level 2: one chip."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from typing import Any

from ._native import DataType
from .buffers import BackendKind, Buffer, Identities
from .callables import ChipCallable
from .chip_worker import CallableHandle, ChipWorker
from .config import CallConfig, RuntimeBuilder
from .errors import NotOffered
from .run_handle import RunHandle, raise_unseen_failure
from .tensors import ChipTensor, TaskArgs, host_bytes, on_host


class SingleWorker:
    def __init__(
        self,
        *,
        platform: str | None = None,
        runtime: str = "tensormap_and_ringbuffer",
        device_id: int = 0,
        **others: object,
    ) -> None:
        if others:
            raise NotOffered(f"the Worker option {next(iter(others))}")
        if platform is None:
            raise ValueError("Worker needs a platform, such as platform='a2a3sim'")
        self._identities = Identities()
        self._binaries = RuntimeBuilder(platform).get_binaries(runtime)
        self._device_id = device_id
        self._chip_worker = ChipWorker()
        self._early: dict[CallableHandle, ChipCallable] = {}  # Registered before init().
        self._is_closed = False
        self._queue = ThreadPoolExecutor(max_workers=1)
        self._unawaited: list[RunHandle] = []  # All but the last have failed.

    def init(self, prewarm_config: CallConfig | None = None) -> None:
        self._when_idle().init(self._device_id, self._binaries)
        for handle, chip in self._early.items():
            self._chip_worker._register_callable_at_slot(handle.slot_id, chip)
        self._early.clear()

    def close(self) -> None:
        """Raises the failure of a submitted run that nobody has waited for."""
        self._is_closed = True
        self._queue.shutdown()
        self._chip_worker.finalize()
        runs, self._unawaited = self._unawaited, []
        raise_unseen_failure(runs)

    def register(self, chip: ChipCallable) -> CallableHandle:
        if not isinstance(chip, ChipCallable):
            raise NotOffered("registering anything but a ChipCallable")
        if self._when_idle().initialized:
            return self._chip_worker.register_callable(chip)
        handle = CallableHandle()
        self._early[handle] = chip
        return handle

    def unregister(self, handle: CallableHandle) -> None:
        self._early.pop(handle, None)
        self._when_idle().unregister_callable(handle)

    def run(
        self, handle: CallableHandle, args: TaskArgs | None = None, config: CallConfig | None = None
    ) -> None:
        self._running().run(handle, args or TaskArgs(), config)

    def submit(
        self, handle: CallableHandle, args: TaskArgs | None = None, config: CallConfig | None = None
    ) -> RunHandle:
        """Waits for the run before it, and returns while this one goes on."""
        run = RunHandle(self._queue.submit(self._running().run, handle, copy(args or TaskArgs()), config))
        self._unawaited.append(run)
        return run

    def malloc(self, size: int) -> Buffer:
        return Buffer(self._identities.new(), BackendKind.DEVICE_MALLOC, self._running().malloc(size), size)

    def free(self, buffer: Buffer) -> None:
        self._running().free(buffer.base)

    def copy_to(self, dst: Buffer, src: Any) -> None:
        memory = host_bytes(src)
        self._running().copy_to(dst.base, memory.ctypes.data, memory.size)

    def copy_from(self, dst: Any, src: Buffer) -> None:
        memory = host_bytes(dst)
        if not memory.flags.writeable:
            raise ValueError("copy_from needs a writable destination")
        self._running().copy_from(memory.ctypes.data, src.base, memory.size)

    def committed_device_memory(self) -> int:
        return self._running().committed_device_memory

    def make_tensor_arg(self, host: Any, shapes: Sequence[int], dtype: DataType) -> ChipTensor:
        return on_host(host, shapes, dtype)

    def _when_idle(self) -> ChipWorker:
        """Waits for a submitted run. Its failure stays with its handle."""
        if self._is_closed:
            raise RuntimeError("the worker has been closed; make a new one")
        # Future.exception() is what waits.
        self._unawaited = [run for run in self._unawaited if run._future.exception() and not run._was_awaited]
        return self._chip_worker

    def _running(self) -> ChipWorker:
        if not self._when_idle().initialized:
            raise RuntimeError("the worker is not running: call init() first")
        return self._chip_worker

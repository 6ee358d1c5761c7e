"""simpler's Worker, at level 2: one chip."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from copy import copy
from dataclasses import dataclass
from typing import Any, NoReturn, Self

from ._native import DataType
from .callables import ChipCallable
from .chip_worker import CallableHandle, ChipWorker
from .config import CallConfig, RuntimeBuilder
from .errors import NotOffered, UnknownAttribute
from .tensors import ChipTensor, TaskArgs, describe, host_bytes, on_host


@dataclass(frozen=True)
class Buffer:
    base: int
    nbytes: int

    def tensor(
        self,
        shapes: Sequence[int],
        dtype: DataType,
        strides: Sequence[int] | None = None,
        byte_offset: int = 0,
    ) -> ChipTensor:
        tensor = describe(self.base + byte_offset, shapes, dtype, strides)
        if not 0 <= byte_offset <= self.nbytes - tensor.nbytes():
            raise ValueError(f"{tensor.nbytes()} bytes at offset {byte_offset} do not fit in {self.nbytes}")
        return tensor


class RunHandle:
    def __init__(self, future: Future[None]) -> None:
        self._future = future
        self._was_awaited = False

    @property
    def done(self) -> bool:
        return self._future.done()

    def wait(self, timeout: float | None = None) -> None:
        """Raises the run's failure, or TimeoutError."""
        self._future.exception(timeout)
        self._was_awaited = True
        self._future.result()

    result = wait


class Worker:
    def __init__(
        self,
        level: int = 2,
        *,
        platform: str | None = None,
        runtime: str = "tensormap_and_ringbuffer",
        device_id: int = 0,
        enable_sdma: bool = False,
        **others: object,
    ) -> None:
        if level != 2:
            raise NotOffered(f"several chips or hosts (level {int(level)}), only level 2")
        if enable_sdma:
            raise NotOffered("the SDMA engine")
        if others:
            raise NotOffered(f"the Worker option {next(iter(others))}")
        if platform is None:
            raise ValueError("Worker needs a platform, such as platform='a2a3sim'")
        self.level = level
        self._binaries = RuntimeBuilder(platform).get_binaries(runtime)
        self._device_id = device_id
        self._chip_worker = ChipWorker()
        self._early: dict[CallableHandle, ChipCallable] = {}  # Registered before init().
        self._is_closed = False
        self._queue = ThreadPoolExecutor(max_workers=1)
        self._unawaited: list[RunHandle] = []  # All but the last have failed.

    def __getattr__(self, name: str) -> NoReturn:
        raise UnknownAttribute(f"Worker.{name}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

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
        for run in runs:
            if not run._was_awaited:
                run.wait()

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
        return Buffer(self._running().malloc(size), size)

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
        self._unawaited = [run for run in self._unawaited if run._future.exception() and not run._was_awaited]
        return self._chip_worker

    def _running(self) -> ChipWorker:
        if not self._when_idle().initialized:
            raise RuntimeError("the worker is not running: call init() first")
        return self._chip_worker

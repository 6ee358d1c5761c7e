"""One device, with its memory and the callables that are registered on it."""

import dataclasses
import itertools
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from .. import _native
from .._native import DeviceTensor, Program
from . import call
from .callables import ChipCallable
from .config import CallConfig, RuntimeBinaries
from .failures import NotOffered, UnknownAttribute
from .folder import with_folder
from .settings import configure_logging, device_name, is_sim, settings
from .tensors import TaskArgs

_POLLING_CALLS = ("SPIN_WAIT_HINT", "cache_invalidate_range")
# The orchestration's, and one for each core of simpler's simulator.
_THREADS_FOR_POLLING = 1 + 3 * 8
# No two workers share a slot, so none takes another's handle. Scenes choose those below 64 for themselves.
_slots = itertools.count(64)


@dataclass(frozen=True)
class CallableHandle:
    slot_id: int = dataclasses.field(default_factory=lambda: next(_slots))


class ChipWorker:
    def __init__(self) -> None:
        self._devices: dict[int | None, _native.Device] = {}  # By their threads.
        self._blocks: dict[int, DeviceTensor] = {}  # By their addresses.
        self._slots: dict[int, tuple[ChipCallable, Program]] = {}

    def __getattr__(self, name: str) -> NoReturn:
        raise UnknownAttribute(f"ChipWorker.{name}")

    @property
    def initialized(self) -> bool:
        return bool(self._devices)

    def init(
        self,
        device_id: int,
        bins: RuntimeBinaries,
        log_level: int | str | None = None,
        prewarm_config: CallConfig | None = None,
        enable_sdma: bool = False,
    ) -> None:
        if self.initialized:
            raise RuntimeError("the worker has been initialised already")
        if enable_sdma:
            raise NotOffered("the SDMA engine")
        platform = getattr(bins, "platform", None) or settings.platform
        if platform is None:
            raise ValueError(
                "these RuntimeBinaries name no platform; give -p, or get them from RuntimeBuilder"
            )
        if isinstance(log_level, str):
            configure_logging(log_level)
        elif log_level is not None:
            settings.log_level = log_level
        self.device_id = device_id
        self._platform = platform
        self._dispatcher = bins.dispatcher_path
        self._open(settings.threads)

    def finalize(self) -> None:
        self._slots.clear()
        self._blocks.clear()
        self._devices.clear()

    def register_callable(self, chip: ChipCallable) -> CallableHandle:
        handle = CallableHandle()
        self._register_callable_at_slot(handle.slot_id, chip)
        return handle

    def unregister_callable(self, handle: CallableHandle) -> None:
        self._unregister_slot(handle.slot_id)

    def run(
        self, handle: CallableHandle, args: TaskArgs, config: CallConfig | None = None, **more: Any
    ) -> None:
        self._run_slot(handle.slot_id, args, dataclasses.replace(config or CallConfig(), **more))

    def malloc(self, size: int) -> int:
        if size <= 0:
            raise ValueError(f"malloc takes a positive number of bytes, not {size}")
        block = self._device().tensor(np.zeros(size, np.uint8))
        self._blocks[block._address] = block
        return block._address

    def free(self, address: int) -> None:
        if self._blocks.pop(address, None) is None:
            raise ValueError(f"{address:#x} did not come from malloc, or has been freed")

    def copy_to(self, dst: int, src: int, size: int) -> None:
        self._block_holding(dst, size)._copy_bytes(dst, src, size, True)

    def copy_from(self, dst: int, src: int, size: int) -> None:
        self._block_holding(src, size)._copy_bytes(src, dst, size, False)

    @property
    def committed_device_memory(self) -> int:
        return sum(block.shape[0] for block in self._blocks.values())

    def _block_holding(self, address: int, size: int) -> DeviceTensor:
        for start, block in self._blocks.items():
            if start <= address <= address + size <= start + block.shape[0]:
                return block
        raise ValueError(f"the {size} bytes at {address:#x} are not within one live buffer from malloc")

    def _open(self, threads: int | None) -> _native.Device:
        if threads not in self._devices:
            on_cpu = is_sim(self._platform)
            name = device_name(self._platform) + ("" if on_cpu else f":{self.device_id}")
            timeout, deterministic = settings.task_timeout(on_cpu), False
            options = _native.DeviceOptions(
                threads or 0, timeout, settings.check, settings.serial, deterministic, settings.emulate
            )
            if self._dispatcher is not None and not on_cpu:
                options.dispatcher = self._dispatcher
            self._devices[threads] = _native.Device(name, options)
        return self._devices[threads]

    def _device(self, polls: bool = False) -> _native.Device:
        if not self.initialized:
            raise RuntimeError("the worker is not running: call init() first, and nothing after it is closed")
        # An orchestration that polls memory counts on all cores running at once, whatever their kernels do.
        if polls and is_sim(self._platform) and settings.threads is None:
            return self._open(_THREADS_FOR_POLLING)
        return self._open(settings.threads)

    # simpler's scenes use these three, though they are private.
    def _register_callable_at_slot(self, slot: int, chip: ChipCallable) -> None:
        if slot in self._slots:
            raise RuntimeError(f"slot {slot} already holds a callable")
        source = chip.orchestration
        device = self._device(polls=source is not None and any(map(source.mentions, _POLLING_CALLS)))
        program = with_folder(chip, self._platform, lambda folder, how: device.load(folder, how, False))
        self._slots[slot] = chip, program

    def _unregister_slot(self, slot: int) -> None:
        self._slots.pop(slot, None)

    def _run_slot(self, slot: int, args: TaskArgs, config: CallConfig | None = None) -> None:
        if slot not in self._slots:
            raise RuntimeError("this callable is not registered on this worker")
        if config is not None:
            config.validate()
        for tensor in args._tensors:
            if tensor.host is None:
                self._block_holding(tensor.data, tensor.nbytes())
        chip, program = self._slots[slot]
        call.run(program, chip, args, self._blocks)

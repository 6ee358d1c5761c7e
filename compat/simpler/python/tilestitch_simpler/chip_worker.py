"""One device, with its memory and the callables that are registered on it."""

import dataclasses
import itertools
import sys
from dataclasses import dataclass
from typing import Any, NoReturn

from tilestitch._native import DeviceOptions, RunOptions

from ._native import ChipDevice, LoadedCallable, TensorArgument
from .callables import ChipCallable, unique_names
from .config import CallConfig, RuntimeBinaries
from .errors import NotOffered, UnknownAttribute, as_simpler_raises
from .flags import LOG_LEVELS
from .settings import configure_logging, is_sim, native_platform, settings
from .tensors import ArgDirection, TaskArgs

# No two workers share a slot, so none takes another's handle. Scenes choose those below 64 for themselves.
_slots = itertools.count(64)


@dataclass(frozen=True)
class CallableHandle:
    slot_id: int = dataclasses.field(default_factory=lambda: next(_slots))


def _tensor_arguments(chip: ChipCallable, args: TaskArgs) -> list[TensorArgument]:
    names = unique_names(tensor.name or f"tensor_{index}" for index, tensor in enumerate(args._tensors))
    arguments = []
    for index, (name, tensor) in enumerate(zip(names, args._tensors, strict=True)):
        is_input = index < len(chip.signature) and chip.signature[index] == ArgDirection.IN
        is_writable = tensor.host is None or tensor.host.flags.writeable
        layout = tensor.data, tensor.shapes, tensor.strides, tensor.dtype
        arguments.append(TensorArgument(name, *layout, tensor.host is None, is_input, is_writable))
    return arguments


class ChipWorker:
    def __init__(self) -> None:
        self._opened: ChipDevice | None = None
        self._slots: dict[int, tuple[ChipCallable, LoadedCallable]] = {}

    def __getattr__(self, name: str) -> NoReturn:
        raise UnknownAttribute(f"ChipWorker.{name}")

    @property
    def initialized(self) -> bool:
        return self._opened is not None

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
            raise ValueError("these RuntimeBinaries name no platform; give -p, or use RuntimeBuilder")
        if isinstance(log_level, str):
            configure_logging(log_level)
        elif log_level is not None:
            settings.log_level = log_level
        self.device_id = device_id
        timeout = settings.task_timeout(is_sim(platform))
        deterministic = False
        options = DeviceOptions(
            settings.threads or 0, timeout, settings.check, settings.serial, deterministic, settings.emulate
        )
        options.keep_going = settings.keep_going
        if bins.dispatcher_path is not None and not is_sim(platform):
            options.dispatcher = bins.dispatcher_path
        self._opened = ChipDevice(native_platform(platform), device_id, options)

    def finalize(self) -> None:
        self._slots.clear()
        self._opened = None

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
        return self._device().heap.malloc(size)

    def free(self, address: int) -> None:
        self._device().heap.free(address)

    def copy_to(self, dst: int, src: int, size: int) -> None:
        self._device().heap.copy_to(dst, src, size)

    def copy_from(self, dst: int, src: int, size: int) -> None:
        self._device().heap.copy_from(dst, src, size)

    @property
    def committed_device_memory(self) -> int:
        return 0 if self._opened is None else self._opened.heap.committed()

    def _device(self) -> ChipDevice:
        if self._opened is None:
            raise RuntimeError("the worker is not running: call init() first, and nothing after it is closed")
        return self._opened

    # simpler's scenes use these three, though they are private.
    def _register_callable_at_slot(self, slot: int, chip: ChipCallable) -> None:
        if slot in self._slots:
            raise RuntimeError(f"slot {slot} already holds a callable")
        with as_simpler_raises():
            self._slots[slot] = chip, self._device().load(chip.native(), settings.build_options())

    def _unregister_slot(self, slot: int) -> None:
        self._slots.pop(slot, None)

    def _run_slot(self, slot: int, args: TaskArgs, config: CallConfig | None = None) -> None:
        if slot not in self._slots:
            raise RuntimeError("this callable is not registered on this worker")
        if config is not None:
            config.validate()
        self._run_with(slot, args, settings.options_of_run(settings.count_run()))

    def _run_with(self, slot: int, args: TaskArgs, options: RunOptions, meets_peers: bool = False) -> None:
        chip, loaded = self._slots[slot]
        tensors = _tensor_arguments(chip, args)
        with as_simpler_raises():
            stats = self._device().run(
                loaded, tensors, args._scalars, meets_peers, settings.log_level, options
            )
        if settings.log_level <= LOG_LEVELS["timing"]:
            # In one write, since several chips may print at once.
            sys.stderr.write(f"{stats.tasks} tasks, {stats.edges} edges, {stats.seconds:.6f} seconds\n")

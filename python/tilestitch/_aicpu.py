"""Ops of your own on the AICPU of an Ascend device."""

from collections.abc import Iterable

from . import _native
from ._build import StrPath, checked_integer
from ._device import Device
from ._native import ArgumentError, DeviceTensor

_MOST_BLOCKS = 65535


class AicpuOps:
    """A library of C functions `uint32_t op(void* arguments)`, installed on the device's AICPU.

    An op that crashes, returns anything but 0 or outlives CANN's watchdog leaves the device unusable.

    Args:
        file: A shared library for the AICPU, or a `.cpp` file, which is compiled into one.
        names: The functions to be launched.
    """

    __module__ = "tilestitch"

    def __init__(self, device: Device, file: StrPath, names: Iterable[str]) -> None:
        self._ops = _native.AicpuOps(device._device, file, [names] if isinstance(names, str) else list(names))

    def launch(self, name: str, arguments: object = b"", blocks: int = 1) -> None:
        """Calls the op once for each block, all with one copy of the arguments, and waits for them.

        Args:
            arguments: Bytes, as from `struct.pack`, or any other buffer.
        """
        try:
            packed = memoryview(arguments).tobytes()  # type: ignore[arg-type]
        except TypeError:
            kind = type(arguments).__name__
            raise ArgumentError(f"an op's arguments are bytes, as from struct.pack, not a {kind}") from None
        self._ops.launch(name, packed, checked_integer(blocks, "blocks", 1, _MOST_BLOCKS))

    def address_of(self, tensor: DeviceTensor) -> int:
        """Where an op finds the first element of a tensor of this device."""
        if not isinstance(tensor, DeviceTensor):
            raise ArgumentError("an op can only reach tensors of its own device: make one with Device.tensor")
        return self._ops.address_of(tensor)

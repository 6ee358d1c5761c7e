"""A runtime for Ascend NPU tile programs."""

from ._device import Device, build
from ._native import ArgumentError, CompileError, DeviceTensor, Error, Program, RunError, Stats

__all__ = [
    "ArgumentError",
    "CompileError",
    "Device",
    "DeviceTensor",
    "Error",
    "Program",
    "RunError",
    "Stats",
    "build",
]

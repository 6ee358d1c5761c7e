"""A runtime for Ascend NPU tile programs."""

from ._build import pin_digest
from ._device import Device, build
from ._native import ArgumentError, CompileError, DeviceTensor, Error, Program, RunError, Stats
from ._specialize import Specialized, plan_specialization, specialize

__all__ = [
    "ArgumentError",
    "CompileError",
    "Device",
    "DeviceTensor",
    "Error",
    "Program",
    "RunError",
    "Specialized",
    "Stats",
    "build",
    "pin_digest",
    "plan_specialization",
    "specialize",
]

"""A runtime for Ascend NPU tile programs."""

from pathlib import Path as _Path

from . import _native
from ._aicpu import AicpuOps
from ._build import Warning, pin_digest
from ._device import Device, build
from ._kernel import DeviceKernel
from ._native import (
    ArgumentError,
    CompileError,
    DeviceTensor,
    Error,
    KernelEstimate,
    Program,
    Run,
    RunError,
    Specialized,
    Stats,
)
from ._specialize import plan_specialization, specialize
from ._tune import Trial, tune

# Holds lib/, include/ and share/: the value for CMAKE_PREFIX_PATH.
PREFIX = _Path(_native.__file__).parent

__all__ = [
    "PREFIX",
    "AicpuOps",
    "ArgumentError",
    "CompileError",
    "Device",
    "DeviceKernel",
    "DeviceTensor",
    "Error",
    "KernelEstimate",
    "Program",
    "Run",
    "RunError",
    "Specialized",
    "Stats",
    "Trial",
    "Warning",
    "build",
    "pin_digest",
    "plan_specialization",
    "specialize",
    "tune",
]

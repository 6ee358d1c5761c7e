import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

_Path = str | os.PathLike[str]

VERSION: str

class Error(Exception):
    code: str

class ArgumentError(Error): ...
class CompileError(Error): ...
class RunError(Error): ...

class KernelEstimate:
    @property
    def name(self) -> str: ...
    @property
    def calls(self) -> int: ...
    @property
    def blocks(self) -> int: ...
    @property
    def seconds(self) -> float: ...
    @property
    def core_seconds(self) -> float: ...
    @property
    def bound(self) -> str: ...
    @property
    def bytes_loaded(self) -> int: ...
    @property
    def bytes_stored(self) -> int: ...
    @property
    def flops(self) -> int: ...
    @property
    def pipes(self) -> dict[str, float]: ...
    @property
    def buffer_peaks(self) -> dict[str, int]: ...

class Stats:
    @property
    def tasks(self) -> int: ...
    @property
    def edges(self) -> int: ...
    @property
    def seconds(self) -> float: ...
    @property
    def replayed(self) -> bool: ...
    @property
    def reused(self) -> int: ...
    @property
    def estimated_seconds(self) -> float | None: ...
    @property
    def estimated_kernels(self) -> list[KernelEstimate]: ...

class DeviceTensor:
    def numpy(self) -> NDArray[Any]: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...

class Program:
    def __call__(self, /, **arguments: object) -> dict[str, Any]: ...
    def run(
        self,
        arguments: Mapping[str, object],
        *,
        spare: Mapping[str, object] | None = None,
        graph: _Path | None = None,
        trace: _Path | None = None,
        report: _Path | None = None,
        findings: _Path | None = None,
        dump: Mapping[int, _Path] | None = None,
    ) -> dict[str, Any]: ...
    @property
    def stats(self) -> Stats: ...

class DeviceOptions:
    dispatcher: _Path
    keep_going: bool
    debug: bool
    stop_at_nan: bool
    estimate: bool
    def __init__(
        self, threads: int, timeout: float, check: bool, serial: bool, deterministic: bool, emulate: bool, /
    ) -> None: ...

class Device:
    def __init__(self, name: str, options: DeviceOptions, /) -> None: ...
    def load(self, folder: _Path, options: BuildOptions, replay: bool, /) -> Program: ...
    def tensor(self, array: object) -> DeviceTensor: ...

def build(folder: _Path, options: BuildOptions, device: str, emulate: bool, /) -> None: ...
def inspect_device(
    name: str,
    options: BuildOptions,
    emulate: bool,
    watchdog_seconds: float,
    report: Callable[[Finding], None],
    /,
) -> list[Finding]: ...
def run_options(
    graph: _Path = ..., trace: _Path = ..., report: _Path = ..., findings: _Path = ...
) -> RunOptions: ...

_Trial = tuple[dict[str, str], str, bytes, float, str, list[bytes]]

class TuneOptions:
    def __init__(
        self,
        build: BuildOptions,
        sweep: dict[str, list[str]],
        device: str,
        measure: bool,
        emulate: bool,
        threads: int,
        timeout: float,
        /,
    ) -> None: ...

def tune(
    folder: _Path,
    arguments: Mapping[str, object],
    spare: Mapping[str, object] | None,
    options: TuneOptions,
    report: Callable[[int, int, _Trial], None],
) -> list[_Trial]: ...

class RunOptions: ...
class BuildOptions: ...
class SpecializeRequest: ...

class Specialized:
    @property
    def cached(self) -> bool: ...

class CacheUsage:
    folder: Path
    files: int
    bytes: int
    limit: int

class Finding:
    ok: bool
    subject: str
    detail: str
    remedy: str

def build_options(
    constants: list[tuple[bytes, bytes]],
    pins: list[tuple[bytes, bytes]],
    jobs: int,
    timeout: float,
    explain: Callable[[str], None] | None,
    warn: Callable[[str], None] | None,
    progress: Callable[[int, int, str], None] | None,
) -> BuildOptions: ...
def cache_usage() -> CacheUsage: ...
def trim_cache(size: int, /) -> CacheUsage: ...
def parse_size(text: bytes, source: str, /) -> int: ...
def inspect_compilers() -> list[Finding]: ...
def pin_digest(prefix: bytes, folder: _Path, /) -> str: ...
def run_pinned(command: list[bytes], options: BuildOptions, /) -> int: ...
def specialize_request(
    kernel: bytes,
    arguments: list[tuple[int, bytes]],
    options: list[bytes],
    super_kernel: bool,
    sk_options: list[bytes],
    /,
) -> SpecializeRequest: ...
def plan_specialization(manifest: _Path, request: SpecializeRequest, /) -> dict[str, Any]: ...
def specialize(
    manifest: _Path, request: SpecializeRequest, out: _Path, how: BuildOptions, /
) -> Specialized: ...

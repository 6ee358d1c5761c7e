from collections.abc import Sequence
from enum import IntEnum

from tilestitch._build import StrPath
from tilestitch._native import BuildOptions, DeviceOptions, RunOptions, Stats

_Ints = Sequence[int]
_Tensors = Sequence[TensorArgument]

THREADS_FOR_POLLING: int
COMM_MAX_RANK_NUM: int

class Unsupported(Exception): ...
class LoadedCallable: ...

class DataType(IntEnum):
    FLOAT32 = 0  # And the others of basics.h.

class SourceFile:
    def __init__(self, path: StrPath, include_dirs: Sequence[StrPath], /) -> None: ...

class Incore:
    def __init__(self, func_id: int, name: str, is_vector: bool, source: SourceFile, /) -> None: ...

class Callable:
    def __init__(self, file: SourceFile | None, entry: str, config: str, cores: list[Incore], /) -> None: ...

class Platform:
    def __init__(self, installation: StrPath, chip: str, is_sim: bool, emulate: bool, /) -> None: ...

class ProgramFolder:
    def __init__(self, chip: Callable, platform: Platform, options: BuildOptions, /) -> None: ...

class TensorArgument:
    def __init__(
        self,
        name: str,
        address: int,
        shapes: _Ints,
        strides: _Ints,
        dtype: DataType,
        on_device: bool,
        is_input: bool,
        is_writable: bool,
        /,
    ) -> None: ...

class DeviceHeap:
    def malloc(self, size: int, /) -> int: ...
    def free(self, address: int, /) -> None: ...
    def copy_to(self, on_device: int, on_host: int, size: int, /) -> None: ...
    def copy_from(self, on_host: int, on_device: int, size: int, /) -> None: ...
    def committed(self) -> int: ...

class DomainMember:
    base: int
    def __init__(self, heap: DeviceHeap, size: int, is_sim: bool, /) -> None: ...
    def handle(self) -> bytes: ...
    def admit(self, handle: bytes, /) -> None: ...
    def connect(self, rank: int, handles: Sequence[bytes], /) -> int: ...

class Interrupter:
    def interrupt(self) -> None: ...
    def watch(self, options: RunOptions, /) -> None: ...

class View:
    def __init__(
        self, memory: int, offset: int, element_bytes: int, shape: _Ints, strides: _Ints, /
    ) -> None: ...

class TaskOrder:
    def writers_of(self, view: View, /) -> set[int]: ...
    def add_writer(self, task: int, view: View, /) -> None: ...

class ChipDevice:
    heap: DeviceHeap
    def __init__(self, platform: Platform, device_id: int, options: DeviceOptions, /) -> None: ...
    def load(self, chip: Callable, options: BuildOptions, /) -> LoadedCallable: ...
    def run(
        self,
        chip: LoadedCallable,
        tensors: _Tensors,
        scalars: _Ints,
        meets_peers: bool,
        log_level: int,
        options: RunOptions,
        /,
    ) -> Stats: ...

def get_element_size(dtype: DataType, /) -> int: ...

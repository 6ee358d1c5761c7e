"""What a sub-worker's process does for the controller. A task is one call of a Python function."""

import pickle
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .._native import DataType
from ..errors import NotOffered
from .arguments import Argument, host_memory
from .host_memory import SharedFile


class MappedArg(NamedTuple):
    buffer: memoryview  # From the tensor's first byte on.
    byte_offset: int
    shapes: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: DataType


class MappedArgs(list[MappedArg]):
    def __init__(self, tensors: Sequence[MappedArg], scalars: Sequence[int]) -> None:
        super().__init__(tensors)
        self._scalars = scalars

    def tensor_count(self) -> int:
        return len(self)

    def scalar_count(self) -> int:
        return len(self._scalars)

    def scalar(self, index: int) -> int:
        return self._scalars[index]


SubFunction = Callable[[MappedArgs], object]


@dataclass(frozen=True)
class SubTask:
    slot: int
    tensors: Sequence[Argument]
    scalars: Sequence[int]


class SubServer:
    """It is made in the controller, and used only after the fork, which brings the first functions along."""

    def __init__(self, file: SharedFile, functions: dict[int, SubFunction]) -> None:
        self._file = file
        self._functions = functions

    def close(self) -> None:
        self._functions.clear()

    def load(self, slot: int, pickled: bytes) -> None:
        self._functions[slot] = pickle.loads(pickled)

    def unload(self, slot: int) -> None:
        self._functions.pop(slot, None)

    def run(self, task: SubTask) -> None:
        tensors = []
        for argument, memory in zip(task.tensors, host_memory(task.tensors, self._file), strict=True):
            assert memory is not None  # The controller refuses a device's tensors.
            buffer = memory.data if argument.copy is None else memory.data.toreadonly()
            offset = 0 if argument.in_file is None else argument.in_file.start
            layout = argument.layout
            tensors.append(MappedArg(buffer, offset, layout.shapes, layout.strides, layout.dtype))
        try:
            self._functions[task.slot](MappedArgs(tensors, task.scalars))
        except NotOffered:
            raise
        except BaseException as error:
            last = traceback.extract_tb(error.__traceback__)[-1]
            raise RuntimeError(f"{type(error).__name__}: {error} ({last.filename}:{last.lineno})") from None

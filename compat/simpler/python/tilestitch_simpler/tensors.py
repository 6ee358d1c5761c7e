"""Tensors, scalars and lists of them, as a worker takes them."""

import ctypes
import math
import numbers
import operator
import struct
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._native import DataType, get_element_size

MAX_RANK = 5
_TYPE_NAMES = {"FLOAT8_E4M3FN": "FP8E4M3FN", "FLOAT8_E8M0FNU": "FP8E8M0", "FLOAT4_E2M1FN_X2": "FP4E2M1"}

ArgDirection = IntEnum("ArgDirection", "SCALAR IN OUT INOUT", start=0)
TensorArgType = IntEnum("TensorArgType", "INPUT OUTPUT INOUT OUTPUT_EXISTING NO_DEP", start=0)


def to_datatype(dtype: object) -> DataType:
    """Of a NumPy or torch type."""
    name = str(dtype).removeprefix("torch.").upper()
    name = _TYPE_NAMES.get(name, name)
    if name not in DataType.__members__:
        raise TypeError(f"simpler's tensors cannot hold {dtype}; convert it, for instance to float32")
    return DataType[name]


def scalar_to_uint64(value: Any) -> int:
    """A float gives its 32 bits, a c_double its 64. An integer is sign-extended."""
    if isinstance(value, ctypes.c_float | ctypes.c_double):
        return int.from_bytes(bytes(value), "little")
    if isinstance(value, ctypes._SimpleCData):
        value = value.value or 0
    elif getattr(value, "ndim", None) == 0:
        value = value.item()
    if isinstance(value, numbers.Integral):
        if not -(2**63) <= int(value) < 2**64:
            raise ValueError(f"the scalar {value} does not fit in 64 bits")
        return int(value) % 2**64
    if isinstance(value, numbers.Real):
        return int.from_bytes(struct.pack("<f", value), "little")
    raise TypeError(f"a scalar is a number or a ctypes number, not a {type(value).__name__}")


def memory_at(address: int, count: int) -> NDArray[np.uint8]:
    return np.frombuffer(memoryview((ctypes.c_uint8 * count).from_address(address)), np.uint8)


def host_bytes(host: Any) -> NDArray[np.uint8]:
    """The memory of a torch tensor, a NumPy array or a buffer. It is valid while `host` lives."""
    if hasattr(host, "data_ptr"):
        if host.device.type != "cpu" or not host.is_contiguous():
            raise ValueError("a host tensor must be contiguous and on the CPU; use .cpu().contiguous()")
        return memory_at(host.data_ptr(), host.numel() * host.element_size())
    if not isinstance(host, np.ndarray):
        return np.frombuffer(host, np.uint8)
    if not host.flags.c_contiguous:
        raise ValueError("a host tensor must be contiguous; use numpy.ascontiguousarray")
    return host.reshape(-1).view(np.uint8)


@dataclass(frozen=True)
class ChipTensor:
    """Strides count elements. `host` is its memory, unless it is on the device. `owner` keeps that alive."""

    data: int
    shapes: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: DataType
    host: NDArray[np.uint8] | None = field(default=None, repr=False, compare=False)
    owner: object = field(default=None, repr=False, compare=False)
    name: str | None = field(default=None, compare=False)

    @staticmethod
    def make(data: int, shapes: Sequence[int], dtype: DataType, child_memory: bool = False) -> "ChipTensor":
        if child_memory:
            return describe(data, shapes, dtype)
        return on_host(memory_at(data, math.prod(shapes) * get_element_size(DataType(dtype))), shapes, dtype)

    def nbytes(self) -> int:
        """From its first byte to its last."""
        if 0 in self.shapes:
            return 0
        last = sum((extent - 1) * stride for extent, stride in zip(self.shapes, self.strides, strict=True))
        return (last + 1) * get_element_size(self.dtype)


def describe(
    address: int, shapes: Sequence[int], dtype: DataType, strides: Sequence[int] | None = None
) -> ChipTensor:
    extents = tuple(map(operator.index, shapes)) or (1,)
    if strides is None:
        strides = [math.prod(extents[axis + 1 :]) for axis in range(len(extents))]
    if len(extents) > MAX_RANK or len(strides) != len(extents):
        raise ValueError(f"a tensor has at most {MAX_RANK} axes, each with a stride; this is {extents}")
    if not all(0 <= n < 2**32 for n in (*extents, *strides)):
        raise ValueError(f"the shape {extents} and the strides {tuple(strides)} must be from 0 to 2^32 - 1")
    return ChipTensor(address, extents, tuple(strides), DataType(dtype))


def on_host(host: Any, shapes: Sequence[int] | None = None, dtype: DataType | None = None) -> ChipTensor:
    """A tensor over the host's memory, by default with its own shape and type."""
    memory = host_bytes(host)
    dtype = to_datatype(host.dtype) if dtype is None else dtype
    tensor = describe(memory.ctypes.data, host.shape if shapes is None else shapes, dtype)
    if tensor.nbytes() > memory.size:
        raise ValueError(f"the shape {tensor.shapes} needs {tensor.nbytes()} bytes, not {memory.size}")
    return replace(tensor, host=memory[: tensor.nbytes()], owner=host)


def in_storage(
    host: Any, shapes: Sequence[int], dtype: DataType, strides: Sequence[int] | None
) -> ChipTensor:
    """It starts where `host` does, which may have gaps, and may reach as far as the memory behind that."""
    if hasattr(host, "untyped_storage"):
        if host.device.type != "cpu":
            raise ValueError("a host tensor must be on the CPU; use .cpu()")
        start, end = host.data_ptr(), host.untyped_storage().data_ptr() + host.untyped_storage().nbytes()
    else:
        whole = array = host if isinstance(host, np.ndarray) else host_bytes(host)
        while isinstance(whole.base, np.ndarray):
            whole = whole.base
        start, end = array.ctypes.data, np.lib.array_utils.byte_bounds(whole)[1]
    tensor = describe(start, shapes, dtype, strides)
    if tensor.nbytes() > end - start:
        raise ValueError(f"the shape {tensor.shapes} needs {tensor.nbytes()} bytes, not {end - start}")
    return replace(tensor, host=memory_at(start, tensor.nbytes()), owner=host)


class TaskArgs:
    """Also ChipStorageTaskArgs. The tags order level-3 tasks. A chip goes by the callable's signature."""

    # Tuples, so that a shallow copy does not see later changes.
    _tensors: tuple[ChipTensor, ...] = ()
    _tags: tuple[TensorArgType, ...] = ()
    _scalars: tuple[int, ...] = ()

    def __len__(self) -> int:
        return len(self._tensors) + len(self._scalars)

    def clear(self) -> None:
        self._tensors = self._tags = self._scalars = ()

    def add_tensor(self, tensor: ChipTensor, tag: TensorArgType = TensorArgType.INPUT) -> None:
        if not isinstance(tensor, ChipTensor):
            raise TypeError("add_tensor takes what Buffer.tensor, make_tensor_arg or ChipTensor.make gives")
        if self._scalars:
            raise RuntimeError("a tensor was added after a scalar; add the tensors first")
        self._tags += (TensorArgType(tag),)
        self._tensors += (tensor,)

    def add_scalar(self, value: object) -> None:
        self._scalars += (scalar_to_uint64(value),)

    def tensor(self, index: int) -> ChipTensor:
        return self._tensors[index]

    def tag(self, index: int) -> TensorArgType:
        return self._tags[index]

    def set_tag(self, index: int, tag: TensorArgType) -> None:
        tags = list(self._tags)
        tags[index] = TensorArgType(tag)
        self._tags = tuple(tags)

    def scalar(self, index: int) -> int:
        return self._scalars[index]

    def tensor_count(self) -> int:
        return len(self._tensors)

    def scalar_count(self) -> int:
        return len(self._scalars)

"""One run of an orchestration. The records here are those of compat/simpler/runtime/call.h."""

import struct
import sys
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from .._native import DeviceTensor, Program, RunError
from .callables import ChipCallable
from .failures import explain
from .flags import LOG_LEVELS
from .names import claim
from .settings import settings
from .tensors import MAX_RANK, ArgDirection, ChipTensor, TaskArgs, get_element_size

_MAX_TENSORS = 256
_MAX_SCALARS = 128
_HEADER = struct.Struct("<2iq4i")
_KERNEL = struct.Struct("<64s2i")
_BLOCK = struct.Struct("<2Q")
_TENSOR = struct.Struct("<64sQ3I5I5I4x")
_SCALAR = struct.Struct("<Q")


def _overlapping(tensors: list[ChipTensor]) -> set[int]:
    """The indices of those that share memory with another."""
    found: set[int] = set()
    end, furthest = 0, 0
    for index, tensor in sorted(enumerate(tensors), key=lambda each: each[1].data):
        if tensor.data < end:
            found |= {index, furthest}
        end, furthest = max((end, furthest), (tensor.data + tensor.nbytes(), index))
    return found


def _tensor_record(name: str, tensor: ChipTensor, must_be_restored: bool) -> bytes:
    rank = len(tensor.shapes)
    padding = (0,) * (MAX_RANK - rank)
    address = tensor.data if tensor.host is None else 0
    layout = (*tensor.shapes, *padding, *tensor.strides, *padding)
    return _TENSOR.pack(name.encode(), address, must_be_restored, tensor.dtype, rank, *layout)


def _is_input(chip: ChipCallable, index: int) -> bool:
    return index < len(chip.signature) and chip.signature[index] == ArgDirection.IN


def _describe(
    chip: ChipCallable, args: TaskArgs, names: list[str], blocks: Mapping[int, DeviceTensor]
) -> NDArray[np.uint64]:
    counts = len(chip.incores), len(blocks), args.tensor_count(), args.scalar_count()
    records = [_HEADER.pack(0, settings.log_level, settings.check, *counts)]
    for incore in chip.incores:
        records.append(_KERNEL.pack(incore.name.encode(), incore.func_id, incore.source.core_type == "aic"))
    records += (_BLOCK.pack(address, block.shape[0]) for address, block in blocks.items())
    # Putting an input back would undo what was written through a tensor that shares its memory.
    shared = _overlapping(args._tensors)
    for index, tensor in enumerate(args._tensors):
        records.append(_tensor_record(names[index], tensor, _is_input(chip, index) and index not in shared))
    records += (_SCALAR.pack(scalar) for scalar in args._scalars)
    return np.frombuffer(bytearray().join(records), np.uint64)


def _host_arrays(chip: ChipCallable, args: TaskArgs, names: list[str]) -> dict[str, NDArray[np.generic]]:
    """As unsigned integers, since a program cannot declare every DataType."""
    arrays = {}
    for index, (name, tensor) in enumerate(zip(names, args._tensors, strict=True)):
        memory = tensor.host
        if memory is None:
            continue
        if not memory.flags.writeable:
            if not _is_input(chip, index):
                raise ValueError(
                    f"the tensor '{name}' is an output, but it is read-only; pass a writable copy"
                )
            memory = memory.copy()
        arrays[name] = memory.view(f"u{get_element_size(tensor.dtype)}").reshape(tensor.shapes)
    return arrays


def run(program: Program, chip: ChipCallable, args: TaskArgs, blocks: Mapping[int, DeviceTensor]) -> None:
    """`blocks` is the device's memory, by address."""
    if args.tensor_count() > _MAX_TENSORS or args.scalar_count() > _MAX_SCALARS:
        raise ValueError(f"an orchestration takes at most {_MAX_TENSORS} tensors and {_MAX_SCALARS} scalars")
    taken: set[str] = set()
    names = [claim(label or f"tensor_{index}", taken) for index, label in enumerate(args._names)]
    arrays = _host_arrays(chip, args, names)
    call = _describe(chip, args, names, blocks)

    settings.runs += 1
    arguments = {**arrays, "simpler call": call, "simpler run": settings.runs}
    try:
        results = program.run(arguments, **settings.files_of_run(settings.runs))  # type: ignore[arg-type]
    except RunError as error:
        was_waiting, *_ = _HEADER.unpack_from(call.data)
        raise explain(error, bool(was_waiting)) from None
    # An input that was written gets its content back.
    for name, array in arrays.items():
        if f"saved {name}" in results:
            array.reshape(-1).view(np.uint8)[:] = results[f"saved {name}"]
    if settings.log_level <= LOG_LEVELS["timing"]:
        stats = program.stats
        print(f"{stats.tasks} tasks, {stats.edges} edges, {stats.seconds:.6f} seconds", file=sys.stderr)

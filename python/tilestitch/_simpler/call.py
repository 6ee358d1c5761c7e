"""One run of an orchestration. The records here are those of src/simpler/runtime/call.h."""

import struct
import sys
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from .._native import DeviceTensor, Program, RunError
from .callables import ChipCallable, identifier, unique
from .failures import explain
from .flags import LOG_LEVELS
from .settings import settings
from .tensors import ArgDirection, ChipTensor, TaskArgs, get_element_size

_MAX_TENSORS = 256
_MAX_SCALARS = 128
_HEADER = struct.Struct("<2iq4i")
_KERNEL = struct.Struct("<64s2i")
_BLOCK = struct.Struct("<2Q")
_TENSOR = struct.Struct("<64sQ3I5I5I4x")


def _overlapping(tensors: list[ChipTensor]) -> set[int]:
    found: set[int] = set()
    end, furthest = 0, 0
    for index, tensor in sorted(enumerate(tensors), key=lambda each: each[1].data):
        if tensor.data < end:
            found |= {index, furthest}
        end, furthest = max((end, furthest), (tensor.data + tensor.nbytes(), index))
    return found


def _record(name: str, tensor: ChipTensor, is_input: bool) -> bytes:
    rank = len(tensor.shapes)
    padding = (0,) * (5 - rank)
    address = tensor.data if tensor.host is None else 0
    layout = (*tensor.shapes, *padding, *tensor.strides, *padding)
    return _TENSOR.pack(name.encode(), address, is_input, tensor.dtype, rank, *layout)


def run(program: Program, chip: ChipCallable, args: TaskArgs, blocks: Mapping[int, DeviceTensor]) -> None:
    """`blocks` is the device's memory, by address."""
    if args.tensor_count() > _MAX_TENSORS or args.scalar_count() > _MAX_SCALARS:
        raise ValueError(f"an orchestration takes at most {_MAX_TENSORS} tensors and {_MAX_SCALARS} scalars")
    counts = len(chip.incores), len(blocks), args.tensor_count(), args.scalar_count()
    records = [_HEADER.pack(0, settings.log_level, settings.check, *counts)]
    records += (_KERNEL.pack(k.name.encode(), k.func_id, k.source.core_type == "aic") for k in chip.incores)
    records += (_BLOCK.pack(address, block.shape[0]) for address, block in blocks.items())

    inputs = {index for index, direction in enumerate(chip.signature) if direction == ArgDirection.IN}
    shared = _overlapping(args._tensors)
    arrays: dict[str, NDArray[np.generic]] = {}
    taken: set[str] = set()
    for index, (tensor, label) in enumerate(zip(args._tensors, args._names, strict=True)):
        name = unique(identifier(label or f"tensor_{index}"), taken)
        # Putting an input back would undo what was written through a tensor that shares its memory.
        records.append(_record(name, tensor, index in inputs and index not in shared))
        if tensor.host is None:
            continue
        if not tensor.host.flags.writeable and index not in inputs:
            raise ValueError(f"the tensor '{name}' is an output, but it is read-only; pass a writable copy")
        memory = tensor.host if tensor.host.flags.writeable else tensor.host.copy()
        arrays[name] = memory.view(f"u{get_element_size(tensor.dtype)}").reshape(tensor.shapes)
    records += (struct.pack("<Q", scalar) for scalar in args._scalars)

    call = np.frombuffer(bytearray().join(records), np.uint64)
    settings.runs += 1
    arguments = {"simpler call": call, "simpler run": settings.runs}
    try:
        results = program.run({**arrays, **arguments}, **settings.files_of_run(settings.runs))  # type: ignore[arg-type]
    except RunError as error:
        raise explain(error, was_waiting=_HEADER.unpack_from(call.data)[0] != 0) from None
    # An input that was written gets its content back.
    for name, content in results.items():
        if name.startswith("saved "):
            arrays[name.removeprefix("saved ")].reshape(-1).view(np.uint8)[:] = content
    if settings.log_level <= LOG_LEVELS["timing"]:
        stats = program.stats
        print(f"{stats.tasks} tasks, {stats.edges} edges, {stats.seconds:.6f} seconds", file=sys.stderr)

"""A task's tensors, in the form in which they reach another process."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._native import TaskOrder, View, get_element_size
from ..buffers import AddressSpace, Buffer
from ..tensors import ChipTensor, TaskArgs, TensorArgType, memory_at
from .host_memory import Mapping, SharedFile, shared_mappings

READS = TensorArgType.INPUT, TensorArgType.INOUT
WRITES = TensorArgType.OUTPUT, TensorArgType.OUTPUT_EXISTING, TensorArgType.INOUT


class InFile(NamedTuple):
    block: int  # Its offset in the shared file.
    size: int
    start: int  # Within the block.


@dataclass(frozen=True)
class Argument:
    """It can be pickled. Memory that is neither in the file nor copied is at the layout's own address."""

    layout: ChipTensor
    on_device: bool = False
    in_file: InFile | None = None
    copy: NDArray[np.uint8] | None = None


class Use(NamedTuple):
    view: View
    tag: TensorArgType


def host_memory(arguments: Sequence[Argument], file: SharedFile) -> list[NDArray[np.uint8] | None]:
    """In a child: each tensor's bytes from its first one on, or None if it is on the device."""
    blocks: dict[int, NDArray[np.uint8]] = {}  # Views of one buffer must be seen to overlap.

    def find(argument: Argument) -> NDArray[np.uint8] | None:
        if argument.on_device or argument.copy is not None:
            return argument.copy
        if argument.in_file is None:
            return memory_at(argument.layout.data, argument.layout.nbytes())
        block, size, start = argument.in_file
        if block not in blocks:
            blocks[block] = np.frombuffer(file.map(block, size), np.uint8)
        return blocks[block][start:]

    return [find(argument) for argument in arguments]


def _view(tensor: ChipTensor, memory: int, start: int) -> View:
    return View(memory, tensor.data - start, get_element_size(tensor.dtype), tensor.shapes, tensor.strides)


def _refuse_overlap(uses: dict[int, Use], api: str) -> None:
    order = TaskOrder()
    for index, use in uses.items():
        if writers := order.writers_of(use.view):
            raise ValueError(
                f"{api}: arguments {min(writers)} and {index} of one task write overlapping bytes; "
                "pass one INOUT tensor, or views that are apart"
            )
        if use.tag in WRITES:
            order.add_writer(index, use.view)


class Packer:
    """In the controller, for one run."""

    def __init__(self, owner: bytes, inherited: set[Mapping]) -> None:
        self._owner = owner
        self._inherited = inherited
        self._still_inherited: set[Mapping] = set()  # Those not unmapped or replaced since the fork.
        self._seen: dict[int, ChipTensor] = {}  # By address. Being held, they keep their mappings.
        self.buffers: set[int] = set()  # The ids of those that the run has used.

    def pack(self, args: TaskArgs, chip: int | None, api: str) -> tuple[list[Argument], list[Use]]:
        """`chip` is None for a sub-worker."""
        if not isinstance(args, TaskArgs):
            raise TypeError(f"{api} expects TaskArgs, not {type(args).__name__}")
        arguments, uses = [], {}
        for index, (tensor, tag) in enumerate(zip(args._tensors, args._tags, strict=True)):
            try:
                argument, view = self._pack_tensor(tensor, tag, chip)
            except ValueError as error:
                raise ValueError(f"{api}: argument {index} {error}") from None
            arguments.append(argument)
            if view is not None:
                uses[index] = Use(view, tag)
        _refuse_overlap(uses, api)
        return arguments, list(uses.values())

    def _pack_tensor(
        self, tensor: ChipTensor, tag: TensorArgType, chip: int | None
    ) -> tuple[Argument, View | None]:
        layout = replace(tensor, host=None, owner=None)
        if isinstance(buffer := tensor.owner, Buffer):
            self._check(buffer, chip)
            self.buffers.add(buffer.identity.buffer_id)
            view = _view(tensor, buffer.identity.buffer_id, buffer.base)
            if buffer.shm is None:
                return Argument(layout, on_device=True), view
            place = InFile(buffer.shm.offset, buffer.nbytes, tensor.data - buffer.base)
            return Argument(layout, in_file=place), view
        if tensor.host is None:
            raise ValueError("is a bare device address; at level 3, use the tensor() of its Buffer")
        if mapping := self._mapping_of(tensor):
            return Argument(layout), _view(tensor, mapping.start, mapping.start)
        if tag in WRITES and tensor.nbytes() > 0:
            raise ValueError(
                f"is tagged {tag.name}, an access that its memory does not grant to other processes; "
                "call share_memory_() on it before init(), or use create_buffer"
            )
        return Argument(layout, copy=tensor.host), None

    def _check(self, buffer: Buffer, chip: int | None) -> None:
        if buffer.identity.owner_instance_id != self._owner:
            raise ValueError("is in a buffer of another Worker")
        if buffer.address_space == AddressSpace.HOST:
            if buffer.closed:
                raise ValueError("is in a released buffer")
        elif chip is None:
            raise ValueError(
                "is a DEVICE-space tensor, and a sub-worker takes only the host's; use copy_from"
            )
        elif buffer.closed or buffer.owner_worker_id != chip:
            reason = "has been freed" if buffer.closed else f"is on worker {buffer.owner_worker_id}"
            raise ValueError(f"is not a live allocation on target worker {chip}: it {reason}")

    def _mapping_of(self, tensor: ChipTensor) -> Mapping | None:
        def find(mappings: set[Mapping]) -> Mapping | None:
            holders = (each for each in mappings if each.start <= tensor.data <= each.end - tensor.nbytes())
            return next(holders, None)

        if find(self._inherited) is None:
            return None
        if tensor.data not in self._seen:
            self._seen[tensor.data] = tensor
            self._still_inherited = self._inherited & shared_mappings()
        return find(self._still_inherited)

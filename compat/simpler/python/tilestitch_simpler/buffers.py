"""A block of a worker's memory, on a device or shared between the processes of the host."""

import itertools
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from ._native import DataType
from .tensors import ChipTensor, describe

OWNER_INSTANCE_ID_BYTES = 8

AddressSpace = IntEnum("AddressSpace", "HOST DEVICE", start=0)
AccessMode = IntEnum("AccessMode", "READ WRITE READWRITE", start=0)
BackendKind = IntEnum(
    "BackendKind", "FORK_SHM POSIX_SHM VMM_WINDOW REMOTE_SIDECAR DEVICE_MALLOC FORK_COW", start=0
)


class CanonicalIdentity(NamedTuple):
    owner_instance_id: bytes
    buffer_id: int
    generation: int = 1


class Identities:
    """Those of one worker's buffers."""

    def __init__(self) -> None:
        self.owner = os.urandom(OWNER_INSTANCE_ID_BYTES)
        self._numbers = itertools.count(1)

    def new(self) -> CanonicalIdentity:
        return CanonicalIdentity(self.owner, next(self._numbers))


class SharedBlock(NamedTuple):
    """Its memory lasts as long as any view of `buf`."""

    buf: memoryview
    size: int
    offset: int  # In the worker's shared file.


@dataclass(eq=False)
class Buffer:
    identity: CanonicalIdentity
    backend_kind: BackendKind
    base: int
    nbytes: int
    owner_worker_id: int = 0
    shm: SharedBlock | None = None
    access: AccessMode = AccessMode.READWRITE
    closed: bool = False

    @property
    def address_space(self) -> AddressSpace:
        on_device = self.backend_kind in (BackendKind.DEVICE_MALLOC, BackendKind.VMM_WINDOW)
        return AddressSpace.DEVICE if on_device else AddressSpace.HOST

    def tensor(
        self,
        shapes: Sequence[int],
        dtype: DataType,
        strides: Sequence[int] | None = None,
        byte_offset: int = 0,
    ) -> ChipTensor:
        if self.closed:
            raise ValueError("a released buffer has no tensors; make a new buffer")
        tensor = describe(self.base + byte_offset, shapes, dtype, strides)
        if not 0 <= byte_offset <= self.nbytes - tensor.nbytes():
            raise ValueError(f"{tensor.nbytes()} bytes at offset {byte_offset} do not fit in {self.nbytes}")
        if self.shm is None:
            return replace(tensor, owner=self)
        memory = np.frombuffer(self.shm.buf, np.uint8)
        return replace(tensor, owner=self, host=memory[byte_offset : byte_offset + tensor.nbytes()])

    def close(self) -> None:
        self.closed = True
        self.shm = None

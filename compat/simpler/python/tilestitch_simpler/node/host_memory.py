"""The host's memory that a worker's processes share: its own buffers, and mappings that they inherited."""

import ctypes
import mmap
import os
import threading
import weakref
from typing import NamedTuple

from ..buffers import SharedBlock

_libc = ctypes.CDLL(None, use_errno=True)
_libc.mmap.restype = ctypes.c_void_p
_libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_int64]
_MAP_FAILED = ctypes.c_void_p(-1).value


def _unmap(address: int, size: int, owner: int | None) -> None:
    span = ctypes.c_void_p(address), ctypes.c_size_t(size)
    if os.getpid() == owner:  # A child drops only its view.
        _libc.madvise(*span, mmap.MADV_REMOVE)
    _libc.munmap(*span)


class SharedFile:
    """It has no name, so it leaves none behind. Children inherit it, and map the blocks they need."""

    def __init__(self) -> None:
        self._descriptor = os.memfd_create("tilestitch buffers")
        self._size = 0
        self._lock = threading.Lock()

    def allocate(self, size: int) -> SharedBlock:
        """Zeros. An offset is never used again: a freed block is a hole."""
        pages = -(-size // mmap.PAGESIZE)
        if pages > os.sysconf("SC_PHYS_PAGES"):  # Linux would grant it, and kill the process that uses it.
            raise MemoryError(f"a buffer of {size} bytes is larger than this host's memory")
        with self._lock:
            offset = self._size
            self._size += pages * mmap.PAGESIZE
            os.ftruncate(self._descriptor, self._size)
        return SharedBlock(self.map(offset, size, owner=os.getpid()), size, offset)

    def map(self, offset: int, size: int, owner: int | None = None) -> memoryview:
        """Python's own mmap would hold a descriptor for each block."""
        access = mmap.PROT_READ | mmap.PROT_WRITE
        address = _libc.mmap(None, size, access, mmap.MAP_SHARED, self._descriptor, offset)
        if address == _MAP_FAILED:
            raise MemoryError(f"cannot map a buffer of {size} bytes: {os.strerror(ctypes.get_errno())}")
        memory = (ctypes.c_uint8 * size).from_address(address)
        weakref.finalize(memory, _unmap, address, size, owner).atexit = False
        return memoryview(memory).cast("B")

    def close(self) -> None:
        os.close(self._descriptor)


class Mapping(NamedTuple):
    start: int
    end: int
    source: tuple[bytes, ...]  # The offset, device and inode: the addresses may be used again.


def shared_mappings() -> set[Mapping]:
    """Those that this process can write."""
    mappings = set()
    with open("/proc/self/maps", "rb") as lines:
        for line in lines:
            addresses, access, *source = line.split()[:5]
            if access == b"rw-s":
                start, end = (int(address, 16) for address in addresses.split(b"-"))
                mappings.add(Mapping(start, end, tuple(source)))
    return mappings

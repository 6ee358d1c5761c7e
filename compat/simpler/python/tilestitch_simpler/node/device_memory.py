"""Buffers on the chips of a level-3 worker."""

from collections.abc import Sequence

from .._native import DataType
from ..buffers import AddressSpace, BackendKind, Buffer
from ..tensors import describe
from .node import Node
from .processes import Process


def _chip(node: Node, worker_id: int) -> Process:
    if not 0 <= worker_id < len(node.chips):
        raise IndexError(f"worker_id {worker_id} is out of range: the worker has {len(node.chips)} chips")
    return node.chips[worker_id]


def _chip_of(node: Node, buffer: Buffer, api: str) -> Process:
    if not isinstance(buffer, Buffer) or buffer.address_space != AddressSpace.DEVICE:
        raise ValueError(f"{api}: expected a DEVICE handle, as from alloc_child_tensor")
    if buffer.closed or buffer.identity.owner_instance_id != node.identities.owner:
        raise ValueError(f"{api}: the buffer is not a live allocation: it was freed, or is another Worker's")
    return node.chips[buffer.owner_worker_id]


def allocate(node: Node, worker_id: int, shapes: Sequence[int], dtype: DataType) -> Buffer:
    nbytes = describe(0, shapes, dtype).nbytes()
    address = _chip(node, worker_id).call("malloc", nbytes).result()
    return Buffer(node.identities.new(), BackendKind.DEVICE_MALLOC, address, nbytes, worker_id)


def free(node: Node, buffer: Buffer) -> None:
    chip = _chip_of(node, buffer, "free")
    if buffer.backend_kind == BackendKind.VMM_WINDOW:
        raise ValueError("free: this buffer is in a domain's window; release the domain instead")
    chip.call("free", buffer.base).result()
    buffer.close()


def copy(node: Node, on_device: Buffer, on_host: Buffer, to_device: bool) -> None:
    """As many bytes as the host's buffer has."""
    api = "copy_to" if to_device else "copy_from"
    if not isinstance(on_host, Buffer):
        raise TypeError(f"{api}: at level 3 the host side must be a Buffer from create_buffer")
    if on_host.shm is None or on_host.identity.owner_instance_id != node.identities.owner:
        raise ValueError(f"{api}: the host side must be a HOST handle of this Worker, and not released")
    chip = _chip_of(node, on_device, api)
    if on_host.nbytes > on_device.nbytes:
        raise ValueError(
            f"{api}: the host's buffer of {on_host.nbytes} bytes exceeds the device's of {on_device.nbytes}; "
            "all of the host's is copied, so make it no larger"
        )
    chip.call("copy", on_device.base, on_host.shm.offset, on_host.nbytes, to_device).result()


def committed(node: Node, worker_id: int) -> int:
    return int(_chip(node, worker_id).call("committed").result())

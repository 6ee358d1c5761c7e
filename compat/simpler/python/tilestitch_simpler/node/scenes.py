"""What a level-3 scene's orchestration function is given, and the helpers that it imports."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from ..buffers import Buffer
from ..scene_args import TaskArgsBuilder, to_task_args
from ..tensors import ArgDirection, ChipTensor, TaskArgs, host_bytes, on_host, to_datatype


class CallableNamespace:
    def __init__(self, entries: dict[str, object]) -> None:
        self._kept: list[object] = []
        vars(self).update(entries)

    def keep(self, *values: object) -> object:
        self._kept += values
        return values[0] if len(values) == 1 else values or None


def _refuse_aliases(memories: dict[str, Any]) -> None:
    for first, second in itertools.combinations(memories, 2):
        if np.may_share_memory(memories[first], memories[second]):
            raise ValueError(
                f"the tensors '{first}' and '{second}' alias each other, but each moves to a buffer of its "
                "own; make them apart in generate_args"
            )


def _like(tensor: Any, memory: memoryview) -> Any:
    if isinstance(tensor, np.ndarray):
        return np.frombuffer(memory, tensor.dtype).reshape(tensor.shape)
    import torch

    return torch.frombuffer(memory, dtype=tensor.dtype).view(tensor.shape)


@contextmanager
def rehosted(worker: Any, args: TaskArgsBuilder) -> Iterator[None]:
    """A case's tensors are made after the fork, so they move to buffers that the processes can map."""
    memories = {name: host_bytes(getattr(args, name)) for name in args.tensor_names()}
    _refuse_aliases(memories)
    with ExitStack() as buffers:
        for name, memory in memories.items():
            if memory.size > 0:
                buffer = args._rehost_handles[name] = worker.create_buffer(memory.size)
                buffers.callback(buffer.close)
                buffer.shm.buf[:] = memory.data
                args._replace_tensor(name, _like(getattr(args, name), buffer.shm.buf))
        yield


def rehosted_buffer_for(test_args: TaskArgsBuilder, tensor: Any) -> Buffer:
    address = host_bytes(tensor).ctypes.data
    for buffer in test_args._rehost_handles.values():
        if buffer.base == address:
            return buffer
    raise ValueError("this tensor is not a rehosted arg: it must start where one of the case's tensors does")


def rehosted_ref_for(test_args: TaskArgsBuilder, tensor: Any) -> ChipTensor:
    return rehosted_buffer_for(test_args, tensor).tensor(tensor.shape, to_datatype(tensor.dtype))


def rehosted_ref(test_args: TaskArgsBuilder, name: str) -> ChipTensor:
    return replace(rehosted_ref_for(test_args, getattr(test_args, name)), name=name)


def build_task_args(
    test_args: TaskArgsBuilder, orch_signature: Sequence[ArgDirection], worker: object = None
) -> tuple[TaskArgs, list[str]]:
    def describe(tensor: Any) -> ChipTensor:
        is_rehosted = test_args._rehost_handles and host_bytes(tensor).size > 0
        return rehosted_ref_for(test_args, tensor) if is_rehosted else on_host(tensor)

    return to_task_args(test_args, orch_signature, describe=describe)

"""A case's arguments, and the comparison of its outputs. Tensors are NumPy's or torch's."""

import copy
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .buffers import Buffer
from .tensors import ArgDirection, ChipTensor, TaskArgs, TensorArgType, on_host

_WRITING_TAGS = {ArgDirection.OUT: TensorArgType.OUTPUT_EXISTING, ArgDirection.INOUT: TensorArgType.INOUT}


class TensorArg(NamedTuple):
    name: str
    value: Any


class Scalar(NamedTuple):
    name: str
    value: Any


class TaskArgsBuilder:
    """Tensors, then scalars. Each value is an attribute."""

    def __init__(self, *specs: TensorArg | Scalar) -> None:
        self._tensors: dict[str, Any] = {}
        self._scalars: dict[str, Any] = {}
        self._rehost_handles: dict[str, Buffer] = {}  # At level 3: where the tensors have moved to.
        for spec in specs:
            match spec:
                case TensorArg(name, value):
                    self.add_tensor(name, value)
                case Scalar(name, value):
                    self.add_scalar(name, value)
                case _:
                    raise TypeError(f"TaskArgsBuilder takes TensorArg and Scalar, not {type(spec).__name__}")

    def add_tensor(self, name: str, value: Any) -> None:
        if self._scalars:
            raise ValueError(f"the tensor '{name}' comes after a scalar; put the tensors first")
        self._add(self._tensors, name, value)

    def add_scalar(self, name: str, value: Any) -> None:
        self._add(self._scalars, name, value)

    @property
    def specs(self) -> list[TensorArg | Scalar]:
        return [*map(TensorArg._make, self._tensors.items()), *map(Scalar._make, self._scalars.items())]

    def tensor_names(self) -> list[str]:
        return list(self._tensors)

    def clone(self) -> "TaskArgsBuilder":
        return TaskArgsBuilder(*(spec._replace(value=duplicate(spec.value)) for spec in self.specs))

    def _replace_tensor(self, name: str, value: Any) -> None:
        self._tensors[name] = vars(self)[name] = value

    def _add(self, kind: dict[str, Any], name: str, value: Any) -> None:
        if hasattr(self, name):
            raise ValueError(f"the name '{name}' is taken, by another argument or by TaskArgsBuilder")
        kind[name] = vars(self)[name] = value


def duplicate(value: Any) -> Any:
    return value.clone() if hasattr(value, "clone") else copy.copy(value)


def to_task_args(
    test_args: TaskArgsBuilder,
    signature: Sequence[ArgDirection],
    worker: object = None,
    describe: Callable[[Any], ChipTensor] = on_host,
) -> tuple[TaskArgs, list[str]]:
    """Also gives the names of the outputs."""
    names = test_args.tensor_names()
    if len(names) > len(signature):
        raise ValueError(f"the orchestration's signature has no direction for '{names[len(signature)]}'")
    args = TaskArgs()
    for spec in test_args.specs:
        try:
            if isinstance(spec, TensorArg):
                tag = _WRITING_TAGS.get(signature[args.tensor_count()], TensorArgType.INPUT)
                args.add_tensor(replace(describe(spec.value), name=spec.name), tag)
            else:
                args.add_scalar(spec.value)
        except (TypeError, ValueError) as error:
            raise type(error)(f"argument '{spec.name}': {error}") from None
    outputs = [name for name, direction in zip(names, signature, strict=False) if direction in _WRITING_TAGS]
    return args, outputs


def _as_numpy(tensor: Any) -> Any:
    """In a type that NumPy can subtract, and that holds every value."""
    if hasattr(tensor, "detach"):
        if tensor.is_floating_point() and tensor.element_size() < 4:
            tensor = tensor.float()
        tensor = tensor.detach().numpy()
    array = np.asarray(tensor)
    return array if array.dtype.kind in "iu" or array.itemsize >= 4 else array.astype(np.float32)


def _mismatch(actual: Any, expected: Any, rtol: float, atol: float) -> str | None:
    actual, expected = np.broadcast_arrays(_as_numpy(actual), _as_numpy(expected))
    if np.array_equal(actual, expected):
        return None
    # Large integers that differ may be equal as floats.
    wrong = ~np.isclose(actual, expected, rtol, atol) if rtol or atol else actual != expected
    if not wrong.any():
        return None
    first = tuple(int(i) for i in np.unravel_index(wrong.argmax(), wrong.shape))
    largest = np.abs(actual[wrong].astype(np.float64) - expected[wrong]).max()
    return (
        f"{wrong.sum()} of {wrong.size} elements differ; at {first} it is {actual[first]}, not "
        f"{expected[first]}; the worst is off by {largest:g}, with RTOL {rtol} and ATOL {atol}"
    )


def compare_outputs(
    test_args: TaskArgsBuilder, golden_args: TaskArgsBuilder, names: Iterable[str], rtol: float, atol: float
) -> None:
    for name in names:
        if mismatch := _mismatch(getattr(test_args, name), getattr(golden_args, name), rtol, atol):
            # Tests written for simpler look for the first words.
            raise AssertionError(f"Golden mismatch on '{name}': {mismatch}")

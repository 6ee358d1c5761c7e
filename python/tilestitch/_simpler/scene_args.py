"""A case's arguments, and the comparison of its outputs. Tensors are NumPy's or torch's."""

import copy
import sys
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .tensors import ArgDirection, TaskArgs, on_host


class TensorArg(NamedTuple):
    name: str
    value: Any


class Scalar(NamedTuple):
    name: str
    value: Any


class TaskArgsBuilder:
    """Tensors, then scalars. Each value is an attribute."""

    def __init__(self, *specs: TensorArg | Scalar) -> None:
        self._specs: list[TensorArg | Scalar] = []
        for spec in specs:
            if not isinstance(spec, TensorArg | Scalar):
                raise TypeError(f"TaskArgsBuilder takes TensorArg and Scalar, not {type(spec).__name__}")
            self._add(spec)

    def add_tensor(self, name: str, value: Any) -> None:
        self._add(TensorArg(name, value))

    def add_scalar(self, name: str, value: Any) -> None:
        self._add(Scalar(name, value))

    @property
    def specs(self) -> list[TensorArg | Scalar]:
        return self._specs

    def tensor_names(self) -> list[str]:
        return [spec.name for spec in self._specs if isinstance(spec, TensorArg)]

    def clone(self) -> "TaskArgsBuilder":
        return TaskArgsBuilder(*(spec._replace(value=duplicate(spec.value)) for spec in self._specs))

    def _add(self, spec: TensorArg | Scalar) -> None:
        if hasattr(self, spec.name):
            raise ValueError(f"the name '{spec.name}' is taken, by another argument or by TaskArgsBuilder")
        if isinstance(spec, TensorArg) and self._specs and isinstance(self._specs[-1], Scalar):
            raise ValueError(f"the tensor '{spec.name}' comes after a scalar; put the tensors first")
        self._specs.append(spec)
        setattr(self, spec.name, spec.value)


def duplicate(value: Any) -> Any:
    return value.clone() if hasattr(value, "clone") else copy.copy(value)


def to_task_args(
    test_args: TaskArgsBuilder, signature: Sequence[ArgDirection], worker: object = None
) -> tuple[TaskArgs, list[str]]:
    """Also gives the names of the outputs."""
    names = test_args.tensor_names()
    if len(names) > len(signature):
        raise ValueError(
            f"the tensor '{names[len(signature)]}' has no direction in the orchestration's signature"
        )
    args = TaskArgs()
    for spec in test_args.specs:
        try:
            if isinstance(spec, TensorArg):
                args.add_tensor(on_host(spec.value), name=spec.name)
            else:
                args.add_scalar(spec.value)
        except (TypeError, ValueError) as error:
            raise type(error)(f"argument '{spec.name}': {error}") from None
    written = ArgDirection.OUT, ArgDirection.INOUT
    return args, [name for name, direction in zip(names, signature, strict=False) if direction in written]


def _as_numpy(tensor: Any) -> Any:
    """In a type that NumPy can subtract, and that holds every value."""
    if hasattr(tensor, "detach"):
        is_narrow = tensor.is_floating_point() and tensor.element_size() < 4
        tensor = (tensor.detach().to(sys.modules["torch"].float32) if is_narrow else tensor.detach()).numpy()
    array = np.asarray(tensor)
    return array if array.dtype.kind in "iu" or array.itemsize >= 4 else array.astype(np.float32)


def compare_outputs(
    test_args: TaskArgsBuilder, golden_args: TaskArgsBuilder, names: Iterable[str], rtol: float, atol: float
) -> None:
    for name in names:
        actual, expected = np.broadcast_arrays(
            *(_as_numpy(getattr(a, name)) for a in (test_args, golden_args))
        )
        if np.array_equal(actual, expected):
            continue
        # Large integers that differ may be equal as floats.
        wrong = ~np.isclose(actual, expected, rtol, atol) if rtol or atol else actual != expected
        if wrong.any():
            first = tuple(int(i) for i in np.unravel_index(wrong.argmax(), wrong.shape))
            largest = np.abs(actual[wrong].astype(np.float64) - expected[wrong]).max()
            raise AssertionError(
                f"Golden mismatch on '{name}': {wrong.sum()} of {wrong.size} elements differ; "
                f"at {first} it is {actual[first]}, not {expected[first]}; "
                f"max_diff={largest:g}, rtol={rtol}, atol={atol}"
            )

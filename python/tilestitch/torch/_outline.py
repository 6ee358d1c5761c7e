"""What a program would give for some arguments, found by running its own code with no kernel."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import ml_dtypes  # noqa: F401  # It tells NumPy the names of its types.
import numpy as np
import torch

from .._native import ArgumentError, Program

# A tensor or a number. While PyTorch traces, its shape or its value may be symbolic.
Value = Any
# Gives each size or number a plain value.
Evaluate = Callable[[Value], Any]

_REMEMBERED_OUTLINES = 256
_FLOAT4 = torch.float4_e2m1fn_x2


@dataclass(frozen=True)
class Output:
    shape: tuple[Value, ...]
    dtype: torch.dtype


@dataclass(frozen=True)
class Outline:
    results: tuple[str, ...]  # In the order declared.
    outputs: Mapping[str, Output]
    used: frozenset[str]
    is_whole: bool  # Otherwise it ends at the program's first `g.read`.


@dataclass(frozen=True)
class _Tensor:
    dtype: torch.dtype
    shape: tuple[int, ...]
    value: float  # One without axes may be asked for as a number.


def example_of(value: Value) -> Any:
    """The value that is being traced with, which sets no guard. One that depends on data has none."""
    if not isinstance(value, torch.SymInt | torch.SymFloat | torch.SymBool):
        return value
    return 2 if value.node.hint is None else value.node.hint


def has_data(tensor: torch.Tensor) -> bool:
    return type(tensor) in (torch.Tensor, torch.nn.Parameter) and not tensor.is_meta


def _describe(value: Value, evaluate: Evaluate) -> object:
    if not isinstance(value, torch.Tensor):
        return evaluate(value)
    is_number = value.ndim == 0 and value.element_size() > 1 and has_data(value)
    return _Tensor(value.dtype, tuple(map(evaluate, value.shape)), value.item() if is_number else 1)


def _stand_in(name: str, described: object) -> object:
    if not isinstance(described, _Tensor):
        return described
    kind = "uint8" if described.dtype == _FLOAT4 else str(described.dtype).removeprefix("torch.")
    try:
        return np.broadcast_to(np.array(described.value, kind), described.shape)
    except TypeError:
        raise ArgumentError(f"argument '{name}' holds {described.dtype}, which no kernel takes") from None


def _dtype(element: str) -> torch.dtype:
    """PyTorch holds the types that it cannot compute with as their bytes."""
    if element == "float4_e2m1fn":
        return _FLOAT4
    return torch.uint8 if element in ("hifloat8", "float4_e1m2", "int4") else getattr(torch, element)


class Outliner:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._remembered = functools.lru_cache(_REMEMBERED_OUTLINES)(self._find)

    def __call__(self, arguments: Mapping[str, Value], evaluate: Evaluate = example_of) -> Outline:
        """The program need not use all the arguments."""
        return self._remembered(
            tuple((name, _describe(value, evaluate)) for name, value in arguments.items())
        )

    def _find(self, described: tuple[tuple[str, object], ...]) -> Outline:
        stand_ins = {name: _stand_in(name, value) for name, value in described}
        results, used, is_whole = self._program._outline({}, stand_ins)
        outputs = {
            name: Output(tuple(shape), _dtype(element))
            for name, element, shape, is_in_out in results
            if not is_in_out
        }
        return Outline(tuple(name for name, *_ in results), outputs, frozenset(used), is_whole)

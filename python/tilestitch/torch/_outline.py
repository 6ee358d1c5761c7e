"""What a program would give for some arguments, found by running its own code with no kernel."""

import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import ml_dtypes  # noqa: F401  # It tells NumPy the names of its types.
import numpy as np
import torch

from .._native import ArgumentError, Error, Program

# A tensor or a number. While PyTorch traces, its shape or its value may be symbolic.
Value = Any

_REMEMBERED_OUTLINES = 256
_GUESSES = (128, 4096, 8, 1, 0)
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


def is_symbolic(size: Value) -> bool:
    return isinstance(size, torch.SymInt) and bool(size.node.expr.free_symbols)


def symbolic_sizes(arguments: Mapping[str, Value]) -> list[torch.SymInt]:
    """The extents and numbers that are symbolic, each once."""
    values = (size for value in arguments.values() for size in getattr(value, "shape", [value]))
    return list({size.node.expr: size for size in values if is_symbolic(size)}.values())


@dataclass(frozen=True)
class Example:
    """Plain values for all that is symbolic. Taking them sets no guard."""

    symbols: Mapping[Any, int]
    guess: int  # For a number that is in a tensor with no data.

    def value_of(self, value: Value) -> Any:
        if is_symbolic(value):
            return int(value.node.expr.xreplace(self.symbols))
        if not isinstance(value, torch.SymInt | torch.SymFloat | torch.SymBool):
            return value
        return self.guess if value.node.hint is None else value.node.hint


def _examples(arguments: Mapping[str, Value]) -> Iterator[Example]:
    """The values that are being traced with, and several guesses at those that depend on data."""
    hints = {}
    for size in symbolic_sizes(arguments):
        environment: Any = size.node.shape_env
        for symbol in size.node.expr.free_symbols:
            is_known = not environment.is_unbacked_symint(symbol)
            hints[symbol] = int(environment.optimization_hint(symbol)) if is_known else None
    for guess in _GUESSES:
        yield Example({symbol: guess if hint is None else hint for symbol, hint in hints.items()}, guess)


def has_data(tensor: torch.Tensor) -> bool:
    return type(tensor) in (torch.Tensor, torch.nn.Parameter) and not tensor.is_meta


def _describe(value: Value, example: Example) -> object:
    if not isinstance(value, torch.Tensor):
        return example.value_of(value)
    number: float = 0
    if value.ndim == 0 and value.element_size() > 1:
        number = value.item() if has_data(value) else example.guess
    return _Tensor(value.dtype, tuple(map(example.value_of, value.shape)), number)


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

    def __call__(self, arguments: Mapping[str, Value]) -> tuple[Outline, Example]:
        """With the first example that the program accepts. It need not use all the arguments."""
        refusals = []
        for example in _examples(arguments):
            try:
                return self.at(example, arguments), example
            except Error as error:
                refusals.append(error)
        raise refusals[0]

    def at(self, example: Example, arguments: Mapping[str, Value]) -> Outline:
        return self._remembered(tuple((name, _describe(value, example)) for name, value in arguments.items()))

    def _find(self, described: tuple[tuple[str, object], ...]) -> Outline:
        stand_ins = {name: _stand_in(name, value) for name, value in described}
        results, used, is_whole = self._program._outline({}, stand_ins)
        outputs = {
            name: Output(tuple(shape), _dtype(element))
            for name, element, shape, is_in_out in results
            if not is_in_out
        }
        return Outline(tuple(name for name, *_ in results), outputs, frozenset(used), is_whole)

"""The shapes of a program's outputs, as formulas of the symbolic sizes of its arguments.

A program is C++, and takes only numbers. So it is outlined for several values of each symbol, and the
simplest formula that gives all the answers is taken. That is a guess, which the operator checks in every run.
"""

import contextlib
import itertools
import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence

import torch

from .._native import ArgumentError, Error
from ._outline import Example, Outline, Outliner, Output, Value, symbolic_sizes

# Of all the symbolic sizes, in their order. It works on numbers and on symbols.
Formula = Callable[[Sequence[Value]], Value]

_LARGEST_DIVISOR = 4096


def _moves(value: int) -> set[int]:
    """Small and large, on and beside the multiples that programs ask for."""
    near = {2, 3, value - 1, value + 1, value // 2, 2 * value, 3 * value}
    far = {value + 259, value * (1 + 256 // max(value, 1)), _LARGEST_DIVISOR, 2 * _LARGEST_DIVISOR + 1}
    return {moved for moved in near | far if moved > 0} - {value}


def _probe(
    outliner: Outliner, arguments: Mapping[str, Value], start: Example
) -> Iterator[tuple[Example, Outline]]:
    """Symbols of one value also move together, since the program may need them to be equal."""
    values = dict(start.symbols)
    groups = {(symbol,) for symbol in values}
    groups |= {tuple(symbol for symbol in values if values[symbol] == value) for value in values.values()}
    for group in sorted(groups, key=str):
        for moved in _moves(values[group[0]]):
            example = Example(values | dict.fromkeys(group, moved), start.guess)
            try:
                yield example, outliner.at(example, arguments)
            except Error:
                continue


def _terms(count: int) -> Iterator[Formula]:
    for index in range(count):
        yield operator.itemgetter(index)
    for combine in (operator.mul, operator.add, operator.sub, torch.sym_min, torch.sym_max):
        for a, b in itertools.combinations(range(count), 2):
            yield lambda sizes, a=a, b=b, combine=combine: combine(sizes[a], sizes[b])  # type: ignore[misc]
    for factors in itertools.chain(*(itertools.combinations(range(count), n) for n in (3, 4))):
        yield lambda sizes, factors=factors: math.prod(sizes[index] for index in factors)  # type: ignore[misc]
    for index in range(count):
        yield lambda sizes, index=index: sizes[index] * sizes[index]  # type: ignore[misc]


def _steps(extents: Sequence[int]) -> Iterator[Callable[[Value], Value]]:
    """What programs do to a size: keep it, bound it, or count its tiles."""
    yield lambda size: size
    yield lambda size: torch.sym_min(size, max(extents))
    yield lambda size: torch.sym_max(size, min(extents))
    powers = [2**power for power in range(1, _LARGEST_DIVISOR.bit_length())]
    for tile in [*powers, *range(3, 1024)]:
        yield lambda size, tile=tile: (size + tile - 1) // tile  # type: ignore[misc]
        yield lambda size, tile=tile: size // tile  # type: ignore[misc]


def _line_through(values: Sequence[int], extents: Sequence[int]) -> tuple[int, int] | None:
    other = next((index for index, value in enumerate(values) if value != values[0]), None)
    if other is None:
        return None
    slope = (extents[other] - extents[0]) // (values[other] - values[0])
    offset = extents[0] - slope * values[0]
    fits = all(slope * value + offset == extent for value, extent in zip(values, extents, strict=True))
    return (slope, offset) if fits else None


def _fit(sizes: Sequence[torch.SymInt], samples: Sequence[Sequence[int]], extents: Sequence[int]) -> Value:
    """None if no formula fits."""
    if len(set(extents)) == 1:
        return extents[0]
    terms = [(term, [term(sample) for sample in samples]) for term in _terms(len(sizes))]
    # Only a term that decides the extent can lead to it.
    terms = [
        (term, values)
        for term, values in terms
        if len(set(zip(values, extents, strict=True))) == len(set(values))
    ]
    for step in _steps(extents):
        for term, values in terms:
            if line := _line_through([step(value) for value in values], extents):
                return line[0] * step(term(sizes)) + line[1]
    return None


def _form(outline: Outline) -> object:
    return outline.results, [(len(output.shape), output.dtype) for output in outline.outputs.values()]


def fix_deciding_floats(outliner: Outliner, arguments: Mapping[str, Value]) -> dict[str, Value]:
    """A symbolic float on which the outputs depend becomes a plain one, for which PyTorch compiles anew."""

    def decides(name: str) -> bool:
        outline, example = outliner(arguments)
        value = example.value_of(arguments[name])
        for other in (value / 2, 2 * value + 1, 0.0):
            with contextlib.suppress(Error):
                if outliner.at(example, {**arguments, name: other}) != outline:
                    return True
        return False

    return {
        name: float(value) if isinstance(value, torch.SymFloat) and decides(name) else value
        for name, value in arguments.items()
    }


def symbolic_outputs(
    outliner: Outliner, arguments: Mapping[str, Value], start: Example, outline: Outline
) -> Mapping[str, Output]:
    """Where it finds no formula, it fixes the sizes, so that PyTorch compiles anew for others."""
    if not start.symbols or not outline.outputs:
        return outline.outputs
    sizes = symbolic_sizes(arguments)
    probes = [(start, outline), *_probe(outliner, arguments, start)]
    fixed = {
        symbol
        for symbol, value in start.symbols.items()
        if all(example.symbols[symbol] == value for example, _ in probes)
    }
    outputs = {}
    if all(_form(other) == _form(outline) for _, other in probes):
        samples = [[example.value_of(size) for size in sizes] for example, _ in probes]
        for name, output in outline.outputs.items():
            axes = zip(*(other.outputs[name].shape for _, other in probes), strict=True)
            outputs[name] = Output(tuple(_fit(sizes, samples, extents) for extents in axes), output.dtype)
    if not outputs or any(extent is None for output in outputs.values() for extent in output.shape):
        outputs, fixed = dict(outline.outputs), set(start.symbols)
    for size in sizes:
        if size.node.expr.free_symbols & fixed:
            if size.node.hint is None:
                raise ArgumentError(
                    "the shapes of the outputs were not found for a size that depends on data; "
                    "give the operator an `outputs` function"
                )
            int(size)  # This sets the guard.
    return outputs

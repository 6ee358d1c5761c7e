"""One custom operator of PyTorch's, for the calls of a program that take and give the same names."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.utils.dlpack import from_dlpack

from .._native import Program, RunError
from ._outline import Value

UNKNOWN_EXTENT = -1

_definitions: Counter[str] = Counter()


@dataclass(frozen=True)
class Signature:
    parameters: tuple[tuple[str, str], ...]  # Each name, and its type in a schema.
    written: tuple[str, ...]
    outputs: tuple[tuple[str, torch.dtype, int], ...]  # Each name, type and rank.

    def schema(self) -> str:
        """After the program's arguments come the extents of all its outputs."""
        parameters = [
            f"Tensor(a{index}!) arg{index}" if name in self.written else f"{kind} arg{index}"
            for index, (name, kind) in enumerate(self.parameters)
        ]
        results = ", ".join(["Tensor"] * len(self.outputs))
        return f"({', '.join([*parameters, 'SymInt[] extents'])}) -> ({results})"

    def named(self, values: Sequence[Value]) -> dict[str, Value]:
        return {name: value for (name, _), value in zip(self.parameters, values[:-1], strict=True)}

    def shapes(self, values: Sequence[Value]) -> dict[str, list[Value]]:
        extents = iter(values[-1])
        return {name: [next(extents) for _ in range(rank)] for name, _, rank in self.outputs}

    def named_outputs(self, returned: Value) -> dict[str, torch.Tensor]:
        tensors = [returned] if isinstance(returned, torch.Tensor) else returned or []
        return {name: tensor for (name, *_), tensor in zip(self.outputs, tensors, strict=True)}


def run(program: Program, arguments: Mapping[str, Value]) -> dict[str, torch.Tensor]:
    results = program._run_for_dlpack(arguments, {})
    fresh = {
        name: from_dlpack(tensor) for name, tensor in results.items() if tensor is not arguments.get(name)
    }
    return results | fresh


def _device_of(values: Sequence[Value]) -> torch.device:
    devices = (value.device for value in values if isinstance(value, torch.Tensor))
    return next((device for device in devices if device.type != "cpu"), torch.device("cpu"))


def _returned(tensors: Sequence[torch.Tensor]) -> Any:
    return tuple(tensors) if len(tensors) > 1 else next(iter(tensors), None)


def _is_unknown(extent: Value) -> bool:
    return isinstance(extent, int) and extent == UNKNOWN_EXTENT


def _check_results(
    signature: Signature, values: Sequence[Value], results: Mapping[str, torch.Tensor]
) -> None:
    shapes = signature.shapes(values)
    advice = "give the operator an `outputs` function, and declare in-outs before the first g.read"
    if unforeseen := results.keys() ^ {*shapes, *signature.written}:
        raise RunError(f"whether the program gives '{min(unforeseen)}' was not foreseen; {advice}")
    for name, dtype, rank in signature.outputs:
        tensor = results[name]
        extents = zip(shapes[name], tensor.shape, strict=False)
        if (tensor.dtype, tensor.ndim) != (dtype, rank) or any(
            want not in (got, UNKNOWN_EXTENT) for want, got in extents
        ):
            raise RunError(
                f"the output '{name}' is {tensor.dtype} {list(tensor.shape)}, but PyTorch was told to expect "
                f"{dtype} {shapes[name]}; {advice}"
            )


def define(program: Program, signature: Signature) -> Any:
    """Its name follows from the program's code, since PyTorch keeps compiled graphs on disk by such names."""

    def allocate(*values: Value) -> dict[str, torch.Tensor]:
        shapes = {
            name: [
                torch.library.get_ctx().new_dynamic_size() if _is_unknown(size) else size for size in shape
            ]
            for name, shape in signature.shapes(values).items()
        }
        device = _device_of(values)
        return {
            name: torch.empty(shapes[name], dtype=dtype, device=device)
            for name, dtype, _ in signature.outputs
        }

    def perform(*values: Value) -> Any:
        arguments = signature.named(values)
        if (device := _device_of(values)).type != "cpu":
            arguments |= allocate(*values)
            torch.accelerator.synchronize(device)
        results = run(program, arguments)
        _check_results(signature, values, results)
        return _returned([results[name] for name, *_ in signature.outputs])

    stem = "program_" + hashlib.sha256(f"{program._digest} {signature}".encode()).hexdigest()[:16]
    _definitions[stem] += 1
    written = [
        f"arg{index}" for index, (name, _) in enumerate(signature.parameters) if name in signature.written
    ]
    name = f"{stem}_{_definitions[stem]}"
    definition = torch.library.custom_op(
        f"tilestitch::{name}", perform, mutates_args=written, schema=signature.schema()
    )
    definition.register_fake(lambda *values: _returned(list(allocate(*values).values())))
    # Where only the shapes of its outputs are used, it must still run, to check them.
    torch.fx.node.has_side_effect(getattr(torch.ops.tilestitch, name).default)
    return definition

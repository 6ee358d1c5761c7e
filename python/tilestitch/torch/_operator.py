"""A program as a function of torch tensors, with a gradient."""

import functools
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch

from .._build import Warning
from .._native import ArgumentError, Error, Program, RunError
from . import _custom_op
from ._custom_op import UNKNOWN_EXTENT, Signature
from ._outline import Outliner, Output, Value, has_data
from ._shapes import fix_deciding_floats, symbolic_outputs

Outputs = Callable[..., Mapping[str, tuple[Sequence[int | None], torch.dtype]]]

# Compiled graphs refer to them by position, and PyTorch keeps its operators for ever too.
_operators: list["Operator"] = []
_registering = threading.Lock()


def _for_schema(value: Value) -> Value:
    if isinstance(value, torch.SymFloat):
        # As a number, each value of it would be compiled anew.
        return torch.ones((), dtype=torch.float64, device="cpu") * value
    return value.item() if isinstance(value, np.generic) else value


def _schema_type(name: str, value: object) -> str:
    if isinstance(value, torch.Tensor):
        if torch.autograd.forward_ad.unpack_dual(value).tangent is not None:  # type: ignore[no-untyped-call]
            raise ArgumentError(
                f"argument '{name}' has a tangent, but an operator has no forward mode; pass its detach()"
            )
        return "Tensor"
    if isinstance(value, bool | torch.SymBool):
        return "bool"
    if isinstance(value, int | torch.SymInt):
        return "SymInt"
    if isinstance(value, float):
        return "float"
    raise ArgumentError(
        f"argument '{name}' is a {type(value).__name__}; an operator takes torch tensors and numbers"
    )


def _needs_gradient(value: Value) -> bool:
    return isinstance(value, torch.Tensor) and value.requires_grad and torch.is_grad_enabled()


def _gradient_name(name: str) -> str:
    return f"grad_{name}"


class Operator:
    """What `operator` returns. Call it as the program: it gives a dict of the outputs and the in-outs."""

    __module__ = "tilestitch.torch"

    def __init__(self, program: Program, outputs: Outputs | None) -> None:
        if not isinstance(program, Program):
            raise ArgumentError(f"an operator is made of a loaded program, not of a {type(program).__name__}")
        self._program = program
        self._outputs = outputs
        self._outliner = Outliner(program)
        self._backward: Operator | None = None
        self._definitions: dict[Signature, Any] = {}
        with _registering:
            self._position = len(_operators)
            _operators.append(self)

    def __call__(self, /, **arguments: Value) -> dict[str, torch.Tensor]:
        return _call(self._position, arguments)

    def __deepcopy__(self, _: object) -> "Operator":
        """Copies of a model share it, as they share any function."""
        return self

    def register_backward(self, program: Program) -> None:
        """The program gives `grad_x` for each input `x` that needs a gradient.

        It may ask for `grad_y` of each output `y`, and for any of this operator's arguments and outputs.
        """
        self._backward = Operator(program, None)

    def bind(self, /, **arguments: Value) -> tuple[Any, tuple[Value, ...]]:
        """PyTorch's own operator for this call, and its arguments: `torch.library.opcheck(*op.bind(x=x))`."""
        signature, values = self._bind(arguments)
        return self._define(signature), values

    def _bind(self, arguments: Mapping[str, Value]) -> tuple[Signature, tuple[Value, ...]]:
        arguments = fix_deciding_floats(self._outliner, arguments)
        values = {name: _for_schema(value) for name, value in arguments.items()}
        parameters = tuple((name, _schema_type(name, value)) for name, value in values.items())
        outline, example = self._outliner(arguments)
        if self._outputs is None:
            outputs = symbolic_outputs(self._outliner, arguments, example, outline)
        else:
            outputs = {
                name: Output(tuple(UNKNOWN_EXTENT if size is None else size for size in shape), dtype)
                for name, (shape, dtype) in self._outputs(**arguments).items()
            }
        given = {name for name in outputs if name in arguments and name not in outline.used}
        written = tuple(
            name for name in arguments if name in given or (name in outline.results and name not in outputs)
        )
        outputs = {name: output for name, output in outputs.items() if name not in given}

        if negated := [name for name in written if arguments[name].is_neg()]:
            raise ArgumentError(
                f"argument '{negated[0]}' is a view that negates its memory; pass its resolve_neg()"
            )
        if written and (followed := [name for name, value in arguments.items() if _needs_gradient(value)]):
            raise ArgumentError(
                f"argument '{followed[0]}' requires a gradient, and autograd cannot follow a program that "
                f"writes '{written[0]}'; call it under torch.no_grad(), or make that a new output"
            )
        forms = tuple((name, output.dtype, len(output.shape)) for name, output in outputs.items())
        extents = [extent for output in outputs.values() for extent in output.shape]
        return Signature(parameters, written, forms), (*values.values(), extents)

    def _define(self, signature: Signature) -> Any:
        with _registering:
            if signature not in self._definitions:
                definition = self._definitions[signature] = _custom_op.define(self._program, signature)
                if signature.outputs and not signature.written:
                    definition.register_autograd(
                        functools.partial(self._differentiate, signature),
                        setup_context=functools.partial(self._save, signature),
                    )
            return self._definitions[signature]

    def _perform(self, arguments: Mapping[str, Value]) -> dict[str, torch.Tensor]:
        signature, values = self._bind(arguments)
        tensors = [value for value in arguments.values() if isinstance(value, torch.Tensor)]
        is_plain = all(
            has_data(tensor) and tensor.is_cpu and not _needs_gradient(tensor) for tensor in tensors
        )
        if is_plain and self._outputs is None and not self._outliner(arguments)[0].is_whole:
            return _custom_op.run(self._program, arguments)  # Only the run can tell what it gives.
        outputs = signature.named_outputs(self._define(signature)(*values))
        return dict(sorted((outputs | {name: arguments[name] for name in signature.written}).items()))

    def _save(self, signature: Signature, ctx: Any, inputs: Sequence[Value], output: Value) -> None:
        """Only what the backward program asks for."""
        ctx.backward_operator = self._backward
        if self._backward is None:
            return
        outputs = signature.named_outputs(output)
        offered = outputs | signature.named(inputs)
        outline, _ = self._backward._outliner(
            offered | {_gradient_name(name): y for name, y in outputs.items()}
        )
        if not outline.is_whole:
            raise ArgumentError("a backward program must not call g.read")
        ctx.used = outline.used
        kept = {name: value for name, value in offered.items() if name in outline.used}
        ctx.numbers = {name: value for name, value in kept.items() if not isinstance(value, torch.Tensor)}
        ctx.tensor_names = [name for name in kept if name not in ctx.numbers]
        ctx.save_for_backward(*(kept[name] for name in ctx.tensor_names))

    def _differentiate(self, signature: Signature, ctx: Any, *gradients: torch.Tensor) -> tuple[Value, ...]:
        if ctx.backward_operator is None:
            raise RunError(
                "this operator has no gradient; call its register_backward first, or use torch.no_grad()"
            )
        arguments = ctx.numbers | dict(zip(ctx.tensor_names, ctx.saved_tensors, strict=True))
        for name, gradient in signature.named_outputs(gradients).items():
            if _gradient_name(name) in ctx.used:
                arguments[_gradient_name(name)] = gradient
        results = ctx.backward_operator._perform(arguments)
        found = []
        for (name, _), is_needed in zip(signature.parameters, ctx.needs_input_grad, strict=False):
            wanted = _gradient_name(name)
            if is_needed and wanted not in results:
                raise RunError(f"'{name}' requires a gradient, but the backward program gives no '{wanted}'")
            found.append(results[wanted] if is_needed else None)
        return (*found, None)


# The compiler runs this on its stand-ins for the tensors, and keeps the custom operator that it calls.
@torch.compiler.nonstrict_trace
def _call(position: int, arguments: dict[str, Value]) -> dict[str, torch.Tensor]:
    try:
        return _operators[position]._perform(arguments)
    except Error as error:
        if torch.compiler.is_compiling():  # It will raise an error of its own, which does not say why.
            warnings.warn(f"an operator cannot be compiled: {error}", Warning, stacklevel=1)
        raise


def operator(program: Program, *, outputs: Outputs | None = None) -> Operator:
    """The program as a custom operator, which `torch.compile` keeps in its graph. It is never freed.

    Args:
        outputs: For shapes that cannot be found by trying the program: a function of the same arguments that
            gives `{name: (shape, dtype)}`. An extent that depends on the data is None.
    """
    return Operator(program, outputs)

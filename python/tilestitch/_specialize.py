"""Recompiles a shipped kernel with some of its arguments baked in."""

import operator
import os
from collections.abc import Mapping, Sequence
from typing import Any

from . import _native
from ._build import StrPath, build_options
from ._native import ArgumentError, Specialized


def _argument(index: int, value: Any) -> tuple[int, bytes]:
    if not hasattr(index, "__index__") or not 0 <= operator.index(index) < 2**64:
        raise ArgumentError(f"{index!r} is not the index of an argument")
    try:
        # NumPy has types, such as bfloat16, that the buffer protocol cannot describe.
        return operator.index(index), (value if hasattr(value, "tobytes") else memoryview(value)).tobytes()
    except TypeError:
        raise ArgumentError(
            f"argument {index} is a {type(value).__name__}, whose bytes are not defined; "
            "give bytes, a NumPy value or a ctypes structure"
        ) from None


def _options(given: Sequence[str], parameter: str) -> list[bytes]:
    if isinstance(given, str | bytes) or not all(isinstance(option, str) for option in given):
        raise ArgumentError(f"{parameter} must be a list of strings, such as ['-O3', '-g']")
    return [os.fsencode(option) for option in given]


def _request(
    kernel: str,
    arguments: Mapping[int, Any],
    options: Sequence[str],
    super_kernel: bool,
    sk_options: Sequence[str],
) -> _native.SpecializeRequest:
    if not isinstance(arguments, Mapping):
        raise ArgumentError("arguments must be a dict from an argument's index to its bytes")
    return _native.specialize_request(
        os.fsencode(kernel),
        [_argument(index, value) for index, value in arguments.items()],
        _options(options, "options"),
        bool(super_kernel),
        _options(sk_options, "sk_options"),
    )


def plan_specialization(
    manifest: StrPath,
    kernel: str,
    arguments: Mapping[int, Any],
    *,
    options: Sequence[str] = (),
    super_kernel: bool = False,
    sk_options: Sequence[str] = (),
) -> dict[str, Any]:
    """What `specialize` would do: its "patches", "commands", "directories", "output" and "warnings".

    Touches nothing.
    """
    return _native.plan_specialization(
        manifest, _request(kernel, arguments, options, super_kernel, sk_options)
    )


def specialize(
    manifest: StrPath,
    kernel: str,
    arguments: Mapping[int, Any],
    out: StrPath,
    *,
    options: Sequence[str] = (),
    super_kernel: bool = False,
    sk_options: Sequence[str] = (),
    pins: Mapping[str, StrPath] | None = None,
    jobs: int | None = None,
    timeout: float | None = None,
    verbose: bool = False,
) -> Specialized:
    """Compiles `kernel` of an aclrtc manifest with its constants baked in, and writes the ELF to `out`.

    `arguments` maps the index of each argument that a constant names to its bytes: `bytes`, a NumPy value
    or a ctypes structure. `options` go to the compiles of basic objects. `super_kernel` adds the sk objects,
    whose compiles get `sk_options`. `jobs` limits the commands at a time, and `timeout` the seconds of each.
    `verbose` says on standard error why anything is compiled. A failure leaves `out` as it was.
    """
    request = _request(kernel, arguments, options, super_kernel, sk_options)
    how = build_options(pins=pins, verbose=verbose, jobs=jobs, timeout=timeout)
    return _native.specialize(manifest, request, out, how)

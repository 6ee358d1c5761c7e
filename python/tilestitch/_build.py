"""What every way of compiling shares: constants, pins, and what is said meanwhile."""

import numbers
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping

from . import _native
from ._native import ArgumentError

StrPath = str | os.PathLike[str]
Folders = StrPath | Iterable[StrPath]
Progress = Callable[[int, int, str], None]

_LARGEST_COUNT = 4096


class Warning(RuntimeWarning):
    """Something that still works here, but is wrong or would fail on a chip."""

    __module__ = "tilestitch"


def constant_text(name: str, value: object) -> str:
    if getattr(value, "ndim", None) == 0:
        value = value.item()  # type: ignore[attr-defined]  # A scalar of NumPy or PyTorch.
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, numbers.Integral):
        return str(int(value))
    if isinstance(value, numbers.Real):
        # The shortest text of a large float names another integer.
        return f"{float(value):.1f}" if 2**53 < abs(float(value)) < 2**64 else repr(float(value))
    if isinstance(value, str):
        return value
    raise ArgumentError(f"the constant '{name}' is a {type(value).__name__}, but must be a number or a bool")


def by_name(given: Mapping[str, object] | None, parameter: str) -> Mapping[str, object]:
    if given is None:
        return {}
    if not isinstance(given, Mapping) or not all(isinstance(name, str) for name in given):
        raise ArgumentError(f"{parameter} must be a dict whose keys are strings, not {given!r:.80}")
    return given


def _folder(prefix: str, folder: object) -> bytes:
    if not isinstance(folder, str | os.PathLike):
        raise ArgumentError(f"the pin '{prefix}' is a {type(folder).__name__}, but must be a folder's path")
    return os.fsencode(folder)


def _included(include: Folders | None) -> list[StrPath]:
    folders = [include] if isinstance(include, str | os.PathLike) else include or []
    if isinstance(folders, Iterable):
        folders = list(folders)
        if all(isinstance(folder, str | os.PathLike) for folder in folders):
            return folders
    raise ArgumentError(f"include must be a list of folders' paths, not {include!r:.80}")


def checked_integer(value: object, parameter: str, least: int, most: int) -> int:
    if not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
        raise ArgumentError(f"{parameter} must be a whole number from {least} to {most}, not {value!r}")
    return int(value)


def checked_count(count: object, parameter: str) -> int:
    """Of threads or processes. None becomes 0, which the library takes for its default."""
    return 0 if count is None else checked_integer(count, parameter, 1, _LARGEST_COUNT)


def checked_timeout(seconds: object) -> float:
    """None becomes 0, which the library takes for its default."""
    if seconds is None:
        return 0.0
    if not isinstance(seconds, numbers.Real) or not float(seconds) > 0:
        raise ArgumentError(f"timeout must be a positive number of seconds, not {seconds!r}")
    return float(seconds)


def _explain(line: str) -> None:
    print(line, file=sys.stderr)


def _warn(message: str) -> None:
    warnings.warn(message, Warning, stacklevel=3)


def build_options(
    constants: Mapping[str, object] | None = None,
    pins: Mapping[str, StrPath] | None = None,
    *,
    include: Folders | None = None,
    verbose: bool = False,
    progress: Progress | None = None,
    jobs: int | None = None,
    timeout: float | None = None,
) -> _native.BuildOptions:
    if progress is not None and not callable(progress):
        raise ArgumentError(f"progress must be a function of (done, total, file), not {progress!r}")
    texts = {name: constant_text(name, value) for name, value in by_name(constants, "constants").items()}
    return _native.build_options(
        constants=[(os.fsencode(name), os.fsencode(text)) for name, text in texts.items()],
        pins=[(os.fsencode(name), _folder(name, folder)) for name, folder in by_name(pins, "pins").items()],
        include=_included(include),
        jobs=checked_count(jobs, "jobs"),
        timeout=checked_timeout(timeout),
        explain=_explain if verbose else None,
        warn=_warn,
        progress=progress,
    )


def pin_digest(prefix: str, folder: StrPath) -> str:
    """A digest of the files below `folder/prefix`. The pin `f"{folder}@{digest}"` refuses other content."""
    return _native.pin_digest(os.fsencode(prefix), folder)

"""Sweeps of a program's constants."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TypeGuard

from . import _native
from ._build import Folders, StrPath, build_options, by_name, checked_count, checked_timeout, constant_text
from ._native import ArgumentError


@dataclass(frozen=True)
class Trial:
    """One setting of the constants, and how it fared.

    Attributes:
        constants: All that were given, ready for `Device.load`.
        seconds: Estimated or measured; None if the setting was dropped.
        bound: What limits the kernel with the longest estimate.
        dropped: None, or what it failed to do: "compile", "fit" or "check".
        reason: The error.
        warnings: Those of its checked run, such as of an output that is left unwritten.
    """

    __module__ = "tilestitch"

    constants: dict[str, object]
    seconds: float | None
    bound: str
    dropped: str | None
    reason: str
    warnings: list[str]


def _is_swept(value: object) -> TypeGuard[Iterable[object]]:
    return (
        isinstance(value, Iterable) and not isinstance(value, str | bytes) and getattr(value, "ndim", 1) > 0
    )


def tune(
    folder: StrPath,
    arguments: Mapping[str, object],
    constants: Mapping[str, object],
    pins: Mapping[str, StrPath] | None = None,
    *,
    spare: Mapping[str, object] | None = None,
    include: Folders | None = None,
    device: str = "cpu",
    measure: bool = False,
    emulate: bool = False,
    threads: int | None = None,
    timeout: float | None = None,
    verbose: bool = False,
    progress: Callable[[int, int, Trial], None] | None = None,
) -> list[Trial]:
    """Tries every setting with `check`, and ranks them, the fastest first.

    Those with warnings come after those with none, and the dropped ones last.

    Args:
        arguments: As for `Program.run`, like `spare`. Runs get copies, so in-outs do not change.
        constants: For each name a list of values to try, or one value.
        device: Its chip's rules and estimate are used, which need no NPU.
        measure: Rank by the time of runs on that device itself, and not by the estimate.
        progress: Called with the number of settings so far, their total and the latest trial.
    """
    if progress is not None and not callable(progress):
        raise ArgumentError(f"progress must be a function of (done, total, trial), not {progress!r}")
    given = by_name(constants, "constants")
    swept = {
        name: {constant_text(name, value): value for value in values}
        for name, values in given.items()
        if _is_swept(values)
    }

    def to_trial(record: "_native._Trial") -> Trial:
        texts, dropped, reason, seconds, bound, warnings = record
        setting = {**given, **{name: swept[name][text] for name, text in texts.items()}}
        error, *notes = (text.decode(errors="backslashreplace") for text in (reason, *warnings))
        return Trial(setting, None if dropped else seconds, bound, dropped or None, error, notes)

    def report(done: int, total: int, record: "_native._Trial") -> None:
        if progress is not None:
            progress(done, total, to_trial(record))

    fixed = {name: value for name, value in given.items() if name not in swept}
    options = _native.TuneOptions(
        build_options(fixed, pins, include=include, verbose=verbose),
        {name: list(values) for name, values in swept.items()},
        str(device),
        bool(measure),
        bool(emulate),
        checked_count(threads, "threads"),
        checked_timeout(timeout),
    )
    return [to_trial(record) for record in _native.tune(folder, arguments, spare, options, report)]

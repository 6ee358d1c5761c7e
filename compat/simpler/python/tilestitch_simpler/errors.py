"""Errors, in the form that code written for simpler expects."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

from tilestitch import ArgumentError, CompileError, Error, RunError

from ._native import Unsupported

Failure = TypeVar("Failure", bound=Error)


class NotOffered(ArgumentError, NotImplementedError):
    """A part of simpler that tilestitch lacks. A case that needs one is skipped by name."""

    def __init__(self, what: str) -> None:
        super().__init__(f"tilestitch does not offer {what}")
        self._what = what

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return type(self), (self._what,)


class UnknownAttribute(NotOffered, AttributeError):
    """An AttributeError too, so that hasattr() gives False."""


class CompileFailed(CompileError, RuntimeError):
    """simpler raises RuntimeError."""


class RunFailed(RunError, RuntimeError):
    """simpler raises RuntimeError."""


def with_code(error: Failure, code: str) -> Failure:
    error.code = code
    return error


@contextmanager
def as_simpler_raises() -> Iterator[None]:
    try:
        yield
    except Unsupported as error:
        raise NotOffered(str(error)) from None
    except (CompileError, RunError) as error:
        kind = RunFailed if isinstance(error, RunError) else CompileFailed
        raise with_code(kind(str(error)), error.code) from None

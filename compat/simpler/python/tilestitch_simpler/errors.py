"""Errors, in the form that code written for simpler expects."""

from collections.abc import Iterator
from contextlib import contextmanager

from tilestitch import ArgumentError, CompileError, RunError

from ._native import Unsupported


class NotOffered(ArgumentError, NotImplementedError):
    """A part of simpler that tilestitch lacks. A case that needs one is skipped by name."""

    def __init__(self, what: str) -> None:
        super().__init__(f"tilestitch does not offer {what}")


class UnknownAttribute(NotOffered, AttributeError):
    """An AttributeError too, so that hasattr() gives False."""


class CompileFailed(CompileError, RuntimeError):
    """simpler raises RuntimeError."""


class RunFailed(RunError, RuntimeError):
    """simpler raises RuntimeError."""


@contextmanager
def as_simpler_raises() -> Iterator[None]:
    try:
        yield
    except Unsupported as error:
        raise NotOffered(str(error)) from None
    except (CompileError, RunError) as error:
        failure = (RunFailed if isinstance(error, RunError) else CompileFailed)(str(error))
        failure.code = error.code
        raise failure from None

"""Failures, in the form that code written for simpler expects."""

import re
import sys

from .._native import ArgumentError, CompileError, RunError

_HINTS = {
    5: "correct the call on that line",
    7: "size the task with rt_available_cluster_count() or rt_available_aiv_count()",
    8: "the kernel never ended, while the orchestration waited for its result; look for an endless loop",
    100: "look for an endless loop, or raise the timeout",
}


class NotOffered(ArgumentError, NotImplementedError):
    """A part of simpler that tilestitch lacks. A case that needs one is skipped by name."""

    def __init__(self, what: str) -> None:
        super().__init__(f"tilestitch does not offer {what}")


class UnknownAttribute(NotOffered, AttributeError):
    """hasattr() takes it for a no."""


class CompileFailed(CompileError, RuntimeError):
    """simpler raises RuntimeError."""


class RunFailed(RunError, RuntimeError):
    """simpler raises RuntimeError."""


def explain(error: RunError, was_waiting: bool) -> RunFailed:
    """Logs the fatal code, if the failure has one, as simpler's tests look for it."""
    if fatal := re.search(r": fatal (-?\d+) \((\w+)\): ", str(error)):
        code, name = int(fatal[1]), fatal[2]
    elif "outlived the timeout" in str(error):
        code, name = (8, "TENSOR_WAIT_TIMEOUT") if was_waiting else (100, "SCHEDULER_TIMEOUT")
    else:
        return RunFailed(f"run failed: {error}")
    hint = _HINTS.get(code, "the orchestration reported this itself; see that line")
    side = "orch" if code < 100 else "sched"
    print(f"{side}_error_code={code} {name}\nerror detail: {error}\nerror hint: {hint}", file=sys.stderr)
    return RunFailed(f"run failed with code {-code}: {error}")

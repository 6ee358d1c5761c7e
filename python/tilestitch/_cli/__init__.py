"""The `tilestitch` command. Each module adds one sub-command, and imports what is slow only to run it."""

import argparse
import os
import sys
import warnings
from collections.abc import Sequence

from .._native import ArgumentError, Error
from . import build, cache, cc, doctor, run, scene, specialize

_COMMANDS = (run, build, specialize, cc, scene, cache, doctor)
_INTERRUPTED = 130


def _parse(words: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tilestitch",
        description="Compiles and runs tile programs for Ascend NPUs, on an NPU or on the CPU.",
        epilog="Exit codes: 0 for success, 2 for bad usage or arguments, 1 for any other failure.",
    )
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in _COMMANDS:
        command.add_parser(subparsers)
    args, rest = parser.parse_known_args(words)
    if hasattr(args, "passed_on"):
        args.passed_on = [*args.passed_on, *rest]
        return args
    # argparse takes positional arguments only up to the first flag.
    if rest and (not hasattr(args, "arguments") or any(word.startswith("-") for word in rest)):
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    if rest:
        args.arguments += rest
    return args


def main(words: Sequence[str] | None = None) -> int:
    args = _parse(words)
    warnings.formatwarning = lambda message, *_, **__: f"tilestitch: warning: {message}\n"
    try:
        code = int(args.run(args))
        sys.stdout.flush()
        return code
    except BrokenPipeError:  # As after `| head`. Python would flush once more at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Error as error:
        print(f"tilestitch: {error}", file=sys.stderr)
        return 2 if isinstance(error, ArgumentError) else 1
    except KeyboardInterrupt:
        print("tilestitch: interrupted", file=sys.stderr)
        return _INTERRUPTED

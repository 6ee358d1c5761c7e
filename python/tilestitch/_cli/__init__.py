"""The `tilestitch` command. Each module adds one sub-command, and imports what is slow only to run it."""

import argparse
import io
import os
import sys
import warnings
from collections.abc import Sequence

from tilestitch_simpler import command as scene

from .._native import VERSION, ArgumentError, Error
from . import build, cache, cc, doctor, gdb, run, specialize, tune

_COMMANDS = (run, build, tune, gdb, specialize, cc, scene, cache, doctor)
_INTERRUPTED = 130
_STDOUT = 1


def _parse(words: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tilestitch",
        description="Compiles and runs tile programs for Ascend NPUs, on an NPU or on the CPU.",
        epilog="Exit codes: 0 for success, 2 for bad usage or arguments, 130 after Ctrl-C, else 1.",
    )
    parser.add_argument("--version", action="version", version=f"tilestitch {VERSION}")
    subparsers = parser.add_subparsers(title="commands", dest="command", metavar="COMMAND", required=True)
    for command in _COMMANDS:
        command.add_parser(subparsers)
    # An abbreviation would stop working as soon as a flag with the same start was added.
    for each in (parser, *subparsers.choices.values()):
        each.allow_abbrev = False
    args, rest = parser.parse_known_args(words)
    if hasattr(args, "passed_on"):
        args.passed_on = [*args.passed_on, *rest]
        return args
    # argparse takes positional arguments only up to the first flag.
    takes_arguments = hasattr(args, "arguments")
    if unknown := [word for word in rest if word.startswith("-") or not takes_arguments]:
        subparsers.choices[args.command].error(f"unrecognized arguments: {' '.join(unknown)}")
    if takes_arguments:
        args.arguments += rest
    return args


def _discard_output() -> None:
    """Python would try once more to flush it at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), _STDOUT)


def main(words: Sequence[str] | None = None) -> int:
    args = _parse(words)
    warnings.formatwarning = lambda message, *_, **__: f"tilestitch: warning: {message}\n"
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="surrogateescape")  # Paths need not be UTF-8.
    try:
        code = int(args.run(args))
        print(end="", flush=True)  # Unlike sys.stdout.flush(), this allows for a closed stream.
        return code
    except BrokenPipeError:  # As after `| head`.
        _discard_output()
        return 1
    except OSError as error:  # Such as a full disk behind standard output, or a removed current folder.
        _discard_output()
        print(f"tilestitch: {error}", file=sys.stderr)
        return 1
    except Error as error:
        print(f"tilestitch: {error}", file=sys.stderr)
        return 2 if isinstance(error, ArgumentError) else 1
    except KeyboardInterrupt:
        print("tilestitch: interrupted", file=sys.stderr)
        return _INTERRUPTED

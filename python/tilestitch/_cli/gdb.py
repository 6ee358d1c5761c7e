"""`tilestitch gdb`: gdb, set up for kernels."""

import argparse
import os
import shutil
import signal
import sys
from pathlib import Path
from typing import NoReturn

from .. import _native
from .._native import ArgumentError


def add_parser(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = subparsers.add_parser(
        "gdb",
        help="debug a command's kernels in gdb",
        usage="%(prog)s [-ex COMMAND]... [-batch] -- COMMAND ARG...",
        description="Starts gdb on a command, so that tiles print as their values and a breakpoint can be "
        "set before its kernel is loaded. The command must open its device with debug.",
        epilog="Example: tilestitch gdb -- tilestitch run my_program x=x.npy --debug",
    )
    add = parser.add_argument
    add("-ex", dest="steps", action="append", default=[], metavar="COMMAND", help="run this command of gdb")
    add("-batch", action="store_true", help="leave gdb after those commands")
    add("words", nargs=argparse.REMAINDER, metavar="COMMAND ARG...", help="a program, or a Python script")
    parser.set_defaults(run=_run)


def _executable_form(words: list[str]) -> list[str]:
    """gdb starts only binaries, so a script gets its interpreter."""
    if words[0].endswith(".py"):
        return [sys.executable, *words]
    program = shutil.which(words[0])
    if program is None and words[0] == "tilestitch":
        return [sys.executable, "-m", *words]
    if program is None:
        raise ArgumentError(f"cannot debug '{words[0]}': it is no executable file, and no program on PATH")
    with open(program, "rb") as file:
        first_line = file.readline(4096)
    is_python = first_line.startswith(b"#!") and b"python" in first_line
    return [sys.executable, program, *words[1:]] if is_python else [program, *words[1:]]


def _settings() -> list[str]:
    # gdb loads printers only from where it is told to. Ours lie beside the tile library. Python may have its
    # own, whose refusal would read as if it were of ours.
    trusted = Path(_native.__file__).resolve().with_name("lib"), f"{Path(sys.executable).resolve()}-gdb.py"
    return [
        *(f"add-auto-load-safe-path {path}" for path in trusted),
        "set breakpoint pending on",
        "set print thread-events off",
        "set print inferior-events off",
    ]


def _run(args: argparse.Namespace) -> NoReturn:
    words = args.words[1:] if args.words[:1] == ["--"] else args.words
    if not words:
        raise ArgumentError("name the command to debug, as in: tilestitch gdb -- python my_script.py")
    debugger = shutil.which("gdb")
    if debugger is None:
        raise ArgumentError("gdb is not on PATH; install it, as with `apt-get install gdb`")
    line = [debugger, "-quiet", *(word for setting in _settings() for word in ("-iex", setting))]
    line += [word for step in args.steps for word in ("-ex", step)]
    if args.batch:
        line.append("-batch")
    line += ["--args", *_executable_form(words)]
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the command would inherit that.
    os.execv(debugger, line)

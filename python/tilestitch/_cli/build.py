"""`tilestitch build`, and the flags that `run` shares with it."""

import argparse

from .._device import build
from .compile_options import add_pin_option, parse_assignments, parse_pins
from .status import Status


def add_build_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="FOLDER", help="holds program.cpp, and vector/, cube/ or mixed/")
    parser.add_argument("--device", default="cpu", help="cpu (the default), cpu-a5, a2a3[:ID] or a5[:ID]")
    parser.add_argument("--emulate", action="store_true", help="use the emulated toolkit for a2a3 or a5")
    parser.add_argument(
        "--constant",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="the value of a TILESTITCH_CONSTANT",
    )
    add_pin_option(parser)
    parser.add_argument("-v", "--verbose", action="store_true", help="say why each file is compiled, and how")


def constants(args: argparse.Namespace) -> dict[str, str]:
    return parse_assignments(args.constant, "--constant", "NAME=VALUE")


def add_parser(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = subparsers.add_parser(
        "build",
        help="compile a program into the cache",
        description="Compiles a program folder into the cache, and writes its compile_commands.json for an "
        "editor. It needs a compiler, but no device.",
    )
    add_build_options(parser)
    parser.set_defaults(run=_run)


def _run(args: argparse.Namespace) -> int:
    with Status("Compiling") as status:
        build(
            args.folder,
            constants(args),
            parse_pins(args.pin),
            device=args.device,
            emulate=args.emulate,
            verbose=args.verbose,
            progress=status.compiled,
        )
    return 0

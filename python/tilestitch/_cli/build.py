"""`tilestitch build`, and the flags that `run` shares with it."""

import argparse
from os.path import expanduser

from .._device import build
from .._status import Status
from .compile_options import add_pin_option, parse_assignments, parse_pins

DEVICES = "cpu (the default), cpu-a5, a2a3[:ID] or a5[:ID]"
FOLDER = "holds program.cpp, and vector/, cube/ or mixed/"


def add_build_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--emulate", action="store_true", help="use the emulated toolkit for a2a3 or a5")
    parser.add_argument(
        "--constant",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="the value of a TILESTITCH_CONSTANT",
    )
    add_pin_option(parser)
    parser.add_argument(
        "--include",
        action="append",
        default=[],
        type=expanduser,
        metavar="DIR",
        help="a further folder of kernels and headers",
    )
    parser.add_argument("-v", "--verbose", action="store_true", help="say why each file is compiled, and how")


def constants(args: argparse.Namespace) -> dict[str, str]:
    return parse_assignments(args.constant, "--constant", "NAME=VALUE")


def add_parser(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = subparsers.add_parser(
        "build",
        help="compile a program into the cache, or into one file",
        description="Compiles a program folder into the cache, and writes its compile_commands.json for an "
        "editor; or into one file that runs where there is no compiler. It needs a compiler, but no device.",
    )
    parser.add_argument("folder", metavar="FOLDER", help=FOLDER)
    parser.add_argument("--device", action="append", help=f"{DEVICES}; give it once for each device")
    parser.add_argument(
        "--out", type=expanduser, metavar="FILE", help="write the binaries and their sources there"
    )
    add_build_options(parser)
    parser.set_defaults(run=_run)


def _run(args: argparse.Namespace) -> int:
    with Status("Compiling") as status:
        build(
            args.folder,
            constants(args),
            parse_pins(args.pin),
            device=[name.strip() for names in args.device or ["cpu"] for name in names.split(",")],
            include=args.include,
            out=args.out,
            emulate=args.emulate,
            verbose=args.verbose,
            progress=status.compiled,
        )
    return 0

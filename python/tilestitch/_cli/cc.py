"""`tilestitch cc`: any compile, with pins enforced."""

import argparse
import os

from .. import _native
from .._build import build_options, pin_digest
from .compile_options import add_pin_option, parse_pins


def add_parser(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = subparsers.add_parser(
        "cc",
        help="run any compile with header pins enforced",
        usage="%(prog)s --pin PREFIX=DIR -- COMPILER ARG...\n       %(prog)s --pin PREFIX=DIR --digest",
        description="Runs a compiler so that the pinned headers win, then proves it from the files read. "
        "If a header of a pinned prefix came from elsewhere, the compile fails and leaves no object.",
        epilog='With CMake: -DCMAKE_CXX_COMPILER_LAUNCHER="tilestitch;cc;--pin;pto=DIR;--"',
    )
    add_pin_option(parser)
    parser.add_argument(
        "--digest", action="store_true", help="print each pin with its digest, and run nothing"
    )
    parser.add_argument(
        "words", nargs=argparse.REMAINDER, metavar="COMPILER ARG...", help="the compile to run"
    )
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    pins = parse_pins(args.pin)
    words = args.words[1:] if args.words[:1] == ["--"] else args.words
    if not args.digest:
        return _native.run_pinned([os.fsencode(word) for word in words], build_options(pins=pins))
    if words or not pins:
        raise _native.ArgumentError("--digest takes at least one --pin PREFIX=DIR, and no compiler")
    for prefix, pin in pins.items():
        folder = pin.partition("@xxh128:")[0]
        print(f"{prefix}={folder}@{pin_digest(prefix, folder)}")
    return 0

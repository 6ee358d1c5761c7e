"""`tilestitch specialize`: recompiles a kernel of an aclrtc manifest with some arguments baked in."""

import argparse
import json
import os
import sys
from collections.abc import Sequence

from .._native import ArgumentError
from .._specialize import plan_specialization, specialize
from .compile_options import add_pin_option, parse_assignments, parse_pins

# Enough for the library to see that an argument is over its limit, without reading a huge file.
_MOST_BYTES_READ = (16 << 20) + 1
_NPY_MAGIC = b"\x93NUMPY"


def add_parser(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = subparsers.add_parser(
        "specialize",
        help="recompile a kernel of an aclrtc manifest with arguments baked in",
        usage="%(prog)s MANIFEST --kernel NAME --arg INDEX=FILE... (--out FILE | --plan) [options]",
        description="Pastes the bytes of some arguments into a private copy of a kernel's sources, runs the "
        "manifest's commands, and links one ELF with $ASCEND_HOME_PATH/bin/ld.lld. Results are cached.",
        epilog="Example: tilestitch specialize manifest.json --kernel add --arg 4=tiling.bin --out add.elf",
    )
    add = parser.add_argument
    add("manifest", metavar="MANIFEST", help="the JSON file, beside its resources")
    add("--kernel", required=True, metavar="NAME", help="a kernel_name of the manifest")
    add(
        "--arg",
        action="extend",
        nargs="+",
        default=[],
        metavar="INDEX=FILE",
        help="FILE holds the bytes of the argument at INDEX",
    )
    add("--out", metavar="FILE", help="the ELF to write; a failure leaves it as it was")
    add("--option", action="append", default=[], metavar="FLAG", help="for basic compiles, as --option=-O3")
    add("--super-kernel", action="store_true", help="also build the sk objects")
    add(
        "--sk-option", action="append", default=[], metavar="FLAG", help="for sk compiles, as --sk-option=-O3"
    )
    add_pin_option(parser)
    add("--plan", action="store_true", help="print the plan as JSON, and run nothing")
    add("-j", "--jobs", type=int, metavar="N", help="commands at a time (default: one for each CPU)")
    add("--timeout", type=float, metavar="SECONDS", help="for one command (default: 300 to compile, else 60)")
    add("-v", "--verbose", action="store_true", help="say why anything is compiled, and show the commands")
    parser.set_defaults(run=run)


def _read_arguments(texts: Sequence[str]) -> dict[int, bytes]:
    arguments = {}
    for index, path in parse_assignments(texts, "--arg", "INDEX=FILE").items():
        if not index.isdecimal() or len(index) > 20:
            raise ArgumentError(f"--arg takes INDEX=FILE, and '{index}' is not an index such as 2")
        if int(index) in arguments:
            raise ArgumentError(f"--arg {int(index)} is given twice")
        try:
            with open(os.path.expanduser(path), "rb") as file:
                arguments[int(index)] = file.read(_MOST_BYTES_READ)
        except OSError as error:
            raise ArgumentError(f"cannot read {path} for --arg {index}: {error.strerror}") from None
        if arguments[int(index)].startswith(_NPY_MAGIC):
            raise ArgumentError(
                f"--arg {index} takes raw bytes, but {path} is a .npy file, which starts with a header; "
                "write the array with its tofile()"
            )
    return arguments


def run(args: argparse.Namespace) -> int:
    if args.out is None and not args.plan:
        raise ArgumentError("give --out FILE for the ELF, or --plan to see what would be run")
    arguments = _read_arguments(args.arg)
    pins = parse_pins(args.pin)
    choices = {"options": args.option, "super_kernel": args.super_kernel, "sk_options": args.sk_option}
    if args.plan:
        plan = plan_specialization(args.manifest, args.kernel, arguments, **choices)
        print(json.dumps(plan, indent=2))
        for warning in plan["warnings"]:
            print(f"tilestitch: warning: {warning}", file=sys.stderr)
        return 0
    result = specialize(
        args.manifest,
        args.kernel,
        arguments,
        args.out,
        pins=pins,
        jobs=args.jobs,
        timeout=args.timeout,
        verbose=args.verbose,
        **choices,
    )
    print(f"wrote {args.out}" + (" from the cache" if result.cached else ""), file=sys.stderr)
    return 0

"""`tilestitch run`, and the flags that `tune` shares with it."""

import argparse
import sys
from os.path import exists, expanduser
from pathlib import Path
from typing import TextIO

from .._device import Device
from .._groups import leave
from .._native import ArgumentError, Stats
from .._status import Status, microseconds
from .build import DEVICES, FOLDER, add_build_options, constants
from .compile_options import parse_assignments, parse_pins
from .group import ENGINES, launched

# A result of up to this many elements is printed whole.
_SHOWN_ELEMENTS = 16
_RANK = "{rank}"


def add_run_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="FOLDER", help=f"{FOLDER}; or a file from build --out")
    add("--device", default="cpu", help=DEVICES)
    add_build_options(parser)
    add(
        "arguments",
        nargs="*",
        default=[],
        metavar="ARG",
        help="NAME=FILE.npy, NAME=NUMBER, or a .npz or .safetensors file for all it holds",
    )
    add("--threads", type=int, metavar="N", help="all threads (default: the CPUs this process may use)")
    add("--timeout", type=float, metavar="SECONDS", help="fail if one task takes longer")


def add_parser(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = subparsers.add_parser(
        "run",
        help="compile and run a program",
        description="Compiles a program folder, or fetches it from the cache, and runs it once.",
        epilog="Example: tilestitch run column_sums x=x.npy scale=0.5 --constant columns=128 --out sums.npz",
    )
    add_run_options(parser)
    add = parser.add_argument
    add("--out", type=Path, metavar="FILE", help="write the results to a .npz or .safetensors file")
    add(
        "--group",
        choices=ENGINES,
        help="run on all ranks of mpiexec or torchrun; {rank} in a file's name is replaced",
    )
    add("--check", action="store_true", help="report hazards that hardware would hide")
    add("--keep-going", action="store_true", help="with --check: list all findings, not just the first")
    add("--findings", metavar="FILE.json", help="with --check: write all findings")
    add("--serial", action="store_true", help="run one task at a time, in written order")
    add("--deterministic", action="store_true", help="accumulate in written order")
    add("--debug", action="store_true", help="compile unoptimized and with symbols, for gdb")
    add("--stop-at-nan", action="store_true", help="fail at the first task that writes a NaN")
    add("--estimate", action="store_true", help="also work out what the run would take on the chip")
    add("--graph", metavar="FILE.json", help="write the tasks, and each edge with its cause")
    add("--trace", metavar="FILE.json", help="write a timeline for Perfetto")
    add("--report", metavar="FILE.html", help="write a page that shows where the time went")
    add(
        "--dump",
        action="append",
        default=[],
        metavar="TASK=FILE",
        help="write that task's arguments, before and after, to a .npz or .safetensors file",
    )
    parser.set_defaults(run=_run)


def _dumps(texts: list[str]) -> dict[int, str]:
    files = parse_assignments(texts, "--dump", "TASK=FILE")
    for task in files:
        if not task.isdecimal():
            raise ArgumentError(f"--dump takes the number of a task, as in --dump 3=task.npz, not '{task}'")
    return {int(task): expanduser(file) for task, file in files.items()}


def _print_whole(text: str, file: TextIO) -> None:
    """In one write, since several ranks may print at once."""
    print(f"{text}\n", end="", file=file)


def _print_stats(stats: Stats, prefix: str) -> None:
    _print_whole(f"{prefix}{stats.tasks} tasks, {stats.edges} edges, {stats.seconds:.6f} seconds", sys.stderr)
    if not stats.estimated_kernels:
        return
    print(f"Estimate for the chip: {microseconds(stats.estimated_seconds)}", file=sys.stderr)
    for kernel in stats.estimated_kernels:
        print(f"  {kernel.name}: {microseconds(kernel.seconds)}, bound by {kernel.bound}", file=sys.stderr)


def _for_rank(text: str, rank: int) -> str:
    """A file that really has `{rank}` in its name is taken as it is. The text may be NAME=FILE."""
    file = text.partition("=")[2] or text
    return text if exists(file) else text.replace(_RANK, str(rank))


def _open(args: argparse.Namespace, group: object, rank: int) -> Device:
    return Device(
        _for_rank(args.device, rank),
        threads=args.threads,
        timeout=args.timeout,
        check=args.check,
        keep_going=args.keep_going,
        serial=args.serial,
        deterministic=args.deterministic,
        emulate=args.emulate,
        debug=args.debug,
        stop_at_nan=args.stop_at_nan,
        estimate=args.estimate,
        group=group,
    )


def _run(args: argparse.Namespace) -> int:
    if args.group is None:
        return _run_on(None, args)
    # The ranks meet first, so that one which then fails on its own files can tell the others.
    device = _open(args, *launched(args.group))
    try:
        return _run_on(device, args)
    except BaseException as error:
        leave(error)
        raise


def _run_on(device: Device | None, args: argparse.Namespace) -> int:
    import numpy as np

    from .. import _files
    from . import arguments

    rank = 0 if device is None else device.rank
    out = None if args.out is None else Path(str(args.out).replace(_RANK, str(rank)))
    writes_out = rank == 0 or out != args.out  # Of ranks that name the same file, the first writes it.
    if out is not None and writes_out:
        _files.check_writable(out)
    for flag in ("graph", "trace", "report", "findings"):
        # Taken for a switch, the flag would swallow the argument after it, and write over that file.
        if (file := getattr(args, flag)) and Path(file).suffix.lower() in _files.SUFFIXES:
            raise ArgumentError(f"--{flag} takes the file to write, and '{file}' is a name for tensors")
    dump = _dumps(args.dump)
    named, spare = arguments.parse([_for_rank(word, rank) for word in args.arguments])
    device = device or _open(args, group=None, rank=0)
    with Status("Compiling") as status:
        pins = parse_pins(args.pin)
        program = device.load(
            _for_rank(args.folder, rank),
            constants(args),
            pins,
            include=args.include,
            verbose=args.verbose,
            progress=status.compiled,
        )
        status.text = "Running"
        results = program.run(
            named,
            spare=spare,
            graph=args.graph,
            trace=args.trace,
            report=args.report,
            findings=args.findings,
            dump=dump,
        )

    prefix = f"rank {rank}: " if device.ranks > 1 else ""
    if out is not None and writes_out:
        _files.write(out, results)
    elif out is None:
        for name, array in results.items():
            values = np.array2string(array, threshold=_SHOWN_ELEMENTS)
            _print_whole(f"{prefix}{name}: {array.dtype} {array.shape}\n{values}", sys.stdout)
    _print_stats(program.stats, prefix)
    return 0

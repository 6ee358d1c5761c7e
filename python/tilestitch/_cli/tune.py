"""`tilestitch tune`."""

import argparse
import sys

from .._native import ArgumentError, Error
from .._status import Status, microseconds
from .._tune import Trial, tune
from .build import constants
from .compile_options import parse_pins
from .run import add_run_options

_DROPPED = {"compile": "does not compile", "fit": "does not fit", "check": "fails the check"}


def add_parser(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = subparsers.add_parser(
        "tune",
        help="rank values of a program's constants",
        description="Tries every combination of the values in --constant NAME=VALUE,VALUE,... It drops "
        "those that do not compile, fit or pass the check, and ranks the rest by their estimated time on the "
        "device's chip.",
        epilog="Example: tilestitch tune silu x=x.npy --constant tile=2048,4096 --constant buffers=1,2",
    )
    add_run_options(parser)
    parser.add_argument("--measure", action="store_true", help="rank by the time of runs on --device itself")
    parser.set_defaults(run=_run)


def _values(name: str, text: str) -> list[str]:
    values = [value.strip() for value in text.split(",")]
    if not all(values):
        raise ArgumentError(
            f"--constant {name}={text} lacks a value; write them as in {name}=64,128, with no spaces"
        )
    return values


def _setting(trial: Trial) -> str:
    return " ".join(f"{name}={value}" for name, value in trial.constants.items())


def _print_ranking(trials: list[Trial], heading: str, *, with_bound: bool) -> None:
    ranked = [trial for trial in trials if trial.dropped is None]
    if ranked:
        print(heading)
    for trial in ranked:
        bound = f"  (bound by {trial.bound})" if with_bound and trial.bound else ""
        print(f"{microseconds(trial.seconds):>16}  {_setting(trial)}{bound}")
        for warning in trial.warnings:
            print(f"{'':18}Warning: {warning.splitlines()[0]}")
    for trial in trials:
        if trial.dropped is not None:
            lines = trial.reason.splitlines()
            cause = next((line for line in lines if "error" in line), lines[0])
            print(f"Dropped {_setting(trial)}, which {_DROPPED[trial.dropped]}: {cause.strip()}")


def _run(args: argparse.Namespace) -> int:
    from . import arguments

    sweep = {name: _values(name, text) for name, text in constants(args).items()}
    if not sweep:
        raise ArgumentError("there is nothing to try; give values as in --constant tile_m=64,128")
    named, spare = arguments.parse(args.arguments)

    def progress(done: int, total: int, trial: Trial) -> None:
        outcome = microseconds(trial.seconds) if trial.dropped is None else _DROPPED[trial.dropped]
        print(f"[{done}/{total}] {_setting(trial)}: {outcome}", file=sys.stderr)

    with Status("Compiling and running"):
        trials = tune(
            args.folder,
            named,
            sweep,
            parse_pins(args.pin),
            spare=spare,
            include=args.include,
            device=args.device,
            measure=args.measure,
            emulate=args.emulate,
            threads=args.threads,
            timeout=args.timeout,
            verbose=args.verbose,
            progress=progress,
        )
    where = f"the emulator of {args.device}" if args.emulate else args.device
    heading = f"Measured on {where}" if args.measure else "Estimated for the chip"
    _print_ranking(trials, f"{heading}, the fastest first:", with_bound=not args.measure)
    if trials[0].dropped is not None:
        raise Error("no setting is left; `tilestitch run --check` with one of them shows its whole error")
    return 0

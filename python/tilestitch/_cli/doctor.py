"""`tilestitch doctor`."""

from __future__ import annotations

import argparse

from .. import _native


def add_parser(subparsers: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = subparsers.add_parser(
        "doctor",
        help="show what works on this machine",
        description="Shows the compilers, the toolkit, the devices and the vector instruction set, with a "
        "remedy for what is missing. Exits with 1 if the chosen device cannot be used.",
    )
    parser.add_argument("--device", default="cpu", help="walk through the stages of starting this device")
    parser.add_argument("--emulate", action="store_true", help="use the emulated toolkit for a2a3 or a5")
    parser.set_defaults(run=_run)


def _run(args: argparse.Namespace) -> int:
    findings = [*_native.inspect_compilers(), *_native.inspect_device(args.device, args.emulate)]
    width = max(len(finding.subject) for finding in findings)
    for finding in findings:
        print(f"{'ok  ' if finding.ok else 'FAIL'} {finding.subject:{width}}  {finding.detail}")
        if finding.remedy:
            print(f"     {'':{width}}  remedy: {finding.remedy}")
    return 0 if all(finding.ok for finding in findings) else 1

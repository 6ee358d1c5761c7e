"""`tilestitch doctor`."""

import argparse

from .. import _native

# Programs still run when something is wrong with these.
_HARMLESS = ("headers", "cache", "NPU")


def add_parser(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = subparsers.add_parser(
        "doctor",
        help="show what works on this machine",
        description="Shows the compilers, the toolkit, the devices and the vector instruction set, with a "
        "remedy for what is missing. Exits with 1 if the chosen device cannot be used.",
    )
    parser.add_argument("--device", default="cpu", help="walk through the stages of starting this device")
    parser.add_argument("--emulate", action="store_true", help="use the emulated toolkit for a2a3 or a5")
    parser.set_defaults(run=_run)


def _verdict(finding: _native.Finding) -> str:
    if finding.ok:
        return "ok"
    return "warn" if finding.subject in _HARMLESS else "FAIL"


def _run(args: argparse.Namespace) -> int:
    findings = [*_native.inspect_compilers(), *_native.inspect_device(args.device, args.emulate)]
    width = max(len(finding.subject) for finding in findings)
    for finding in findings:
        print(f"{_verdict(finding):4} {finding.subject:{width}}  {finding.detail}")
        if finding.remedy:
            print(f"     {'':{width}}  remedy: {finding.remedy}")
    return 1 if any(_verdict(finding) == "FAIL" for finding in findings) else 0

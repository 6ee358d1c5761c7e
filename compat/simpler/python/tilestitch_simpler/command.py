"""`tilestitch scene`."""

from __future__ import annotations

import argparse
from pathlib import Path

from tilestitch import ArgumentError

from . import flags


class _PassOn(argparse.Action):
    """The file parses simpler's flags itself, as it does when Python runs it."""

    def __call__(self, _: object, args: argparse.Namespace, value: object, flag: str | None = None) -> None:
        setattr(args, self.dest, value)
        args.passed_on = [*args.passed_on, flag, *([] if self.nargs == 0 else [value])]


def add_parser(subparsers: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = subparsers.add_parser(
        "scene",
        help="run a scene or script written for simpler",
        description="Runs a scene or a Worker script written for simpler. Other flags go to the file.",
        epilog="Example: tilestitch scene test_paged_attention.py -p a2a3sim --check",
        allow_abbrev=False,
    )
    parser.add_argument("file", type=Path, metavar="FILE.py")
    theirs = parser.add_argument_group("simpler's flags")
    for flag, keywords in flags.SELECTION.items():
        shown = {key: keywords[key] for key in ("choices", "metavar", "help") if key in keywords}
        nargs = 0 if keywords.get("action") == "store_true" else None
        theirs.add_argument(*flags.SHORT.get(flag, ()), flag, action=_PassOn, nargs=nargs, **shown)
    for flag, keywords in flags.OURS.items():
        parser.add_argument(flag, **keywords)
    parser.add_argument("--trace", type=Path, metavar="FILE.json", help="write a timeline for Perfetto")
    parser.add_argument("--timeout", type=float, metavar="SECONDS", help="fail if one task takes longer")
    parser.add_argument("--verbose", action="store_true", help="say why each file is compiled, and how")
    parser.set_defaults(run=_run, passed_on=[])


def _run(args: argparse.Namespace) -> int:
    from . import script
    from .settings import settings

    if args.timeout is not None and not args.timeout > 0:
        raise ArgumentError(f"--timeout must be a positive number of seconds, not {args.timeout}")
    settings.take(args)
    settings.timeout, settings.verbose = args.timeout, args.verbose
    if args.trace is not None:
        settings.files["trace"] = args.trace.absolute()
    return script.run(args.file, args.passed_on)

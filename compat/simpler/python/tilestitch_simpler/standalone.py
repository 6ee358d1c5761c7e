"""Runs a file's scenes without pytest, and says how each case went."""

import argparse
import inspect
import sys
import traceback
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from tilestitch import ArgumentError, CompileError, Error

from . import flags
from .errors import NotOffered
from .selection import Case, is_named, select
from .settings import configure_logging

Scene = type[Any]  # A SceneTestCase, whose run_module calls this module.


def parse_flags(words: Sequence[str]) -> argparse.Namespace:
    for word in words:
        flag = word.partition("=")[0]
        if flag in flags.REFUSED:
            raise ArgumentError(flags.refusal(flag))
    parser = argparse.ArgumentParser(prog="tilestitch scene FILE.py")
    for flag, keywords in flags.SELECTION.items():
        parser.add_argument(*flags.SHORT.get(flag, ()), flag, required=flag == "--platform", **keywords)
    parser.add_argument("-x", "--exitfirst", action="store_true")
    parser.add_argument("--log-level", type=str.lower, choices=list(flags.LOG_LEVELS), default="timing")
    return parser.parse_args(words)


def _choose(scenes: Sequence[Scene], args: argparse.Namespace) -> dict[Scene, list[Case]]:
    listing = "There are:"
    for scene in scenes:
        for case in scene.CASES:
            manual = "; manual" if case.get("manual") else ""
            listing += f"\n  {scene.__name__}::{case['name']} ({', '.join(case['platforms'])}{manual})"
    if not scenes:
        raise ArgumentError("this file defines no SceneTestCase with CASES")
    for selector in args.case or ():
        if not any(is_named(selector, scene.__name__, case) for scene in scenes for case in scene.CASES):
            raise ArgumentError(f"--case {selector} names no case. {listing}")
    chosen = {
        scene: cases
        for scene in scenes
        if args.runtime in (None, getattr(scene, "_st_runtime", None))
        and args.level in (None, getattr(scene, "_st_level", None))
        and (cases := select(scene, args.platform, args.case, args.manual))
    }
    if not chosen:
        raise ArgumentError(f"no case is selected on {args.platform} with --manual {args.manual}. {listing}")
    return chosen


class _Skipped(Error):
    """By the scene itself."""


def _call_test_run(test: Any, worker: object, args: argparse.Namespace, case: Case) -> None:
    """As pytest would, with only this case selected."""
    options = vars(args) | {"case": [case["name"]], "manual": "include"}

    def getoption(name: str, default: object = None) -> object:
        return options.get(name.lstrip("-").replace("-", "_"), default)

    request = SimpleNamespace(config=SimpleNamespace(getoption=getoption))
    fixtures = {"st_worker": worker, "st_platform": args.platform, "request": request}
    wanted = inspect.signature(test.test_run).parameters
    if unknown := wanted.keys() - fixtures.keys():
        raise NotOffered(f"the fixture {min(unknown)} here; use: pytest -p tilestitch.pytest_scenes")
    try:
        test.test_run(**{name: fixtures[name] for name in wanted})
    except BaseException as error:  # pytest's verdicts are not Exceptions.
        pytest = sys.modules.get("pytest")
        if pytest and isinstance(error, pytest.skip.Exception):
            raise _Skipped(str(error)) from None
        if pytest and isinstance(error, pytest.fail.Exception):
            raise AssertionError(str(error)) from None
        raise


def _run(
    scene: Scene, cases: list[Case], args: argparse.Namespace
) -> Iterator[tuple[Case, Exception | None]]:
    try:
        test = scene()
        worker = scene._worker_for(cases, args.platform, args.device)
        if scene._has_own_level_3_test():
            run_case = partial(_call_test_run, test, worker, args)
        else:
            runner = test._case_runner(worker, args.platform)
            run_case = partial(runner, rounds=args.rounds, skip_golden=args.skip_golden)
    except Exception as error:
        yield from ((case, error) for case in cases)
        return
    with worker:
        for index, case in enumerate(cases):
            try:
                run_case(case)
            except CompileError as error:
                yield from ((each, error) for each in cases[index:])
                return
            except Exception as error:
                yield case, error
            else:
                yield case, None


def _describe(error: Exception) -> str:
    """An exception from the scene's own code also gets its type and its line."""
    last = traceback.extract_tb(error.__traceback__)[-1]
    if isinstance(error, Error) or Path(last.filename).is_relative_to(Path(__file__).parent):
        return f"missing key {error}" if isinstance(error, KeyError) else str(error)
    return f"{type(error).__name__}: {error} ({last.filename}:{last.lineno})"


def run_scenes(scenes: Sequence[Scene], words: Sequence[str]) -> int:
    """The exit code: 1 if a case failed, else 2 if one was skipped."""
    args = parse_flags(words)
    configure_logging(args.log_level)
    failed = skipped = False
    for scene, cases in _choose(scenes, args).items():
        for case, error in _run(scene, cases, args):
            if error is None:
                verdict = "PASSED"
            elif isinstance(error, NotOffered | _Skipped):
                verdict, skipped = f"SKIPPED: {error}", True
            else:
                verdict, failed = f"FAILED: {_describe(error)}", True
            print(f"{scene.__name__}::{case['name']} {verdict}", flush=True)
            if failed and args.exitfirst:
                return 1
    if failed:
        return 1
    return 2 if skipped else 0

"""`tilestitch scene` for a file of test functions that take simpler's fixtures."""

import argparse
import ast
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tilestitch import ArgumentError

from .settings import configure_logging
from .standalone import parse_flags


def has_main(tree: ast.Module) -> bool:
    return any(isinstance(node, ast.Name) and node.id == "__name__" for node in ast.walk(tree))


def is_needed(text: bytes) -> bool:
    """Not for a file that has a way of its own to run, unless that is a pytest without the plugin."""
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError):
        return False  # Running it reports that.
    tests = [node for node in tree.body if isinstance(node, ast.FunctionDef) and node.name.startswith("test")]
    if not any(parameter.arg.startswith("st_") for test in tests for parameter in test.args.args):
        return False
    calls = {ast.unparse(node.func) for node in ast.walk(tree) if isinstance(node, ast.Call)}
    return "pytest.main" in calls or not has_main(tree)


def _plugin_options(args: argparse.Namespace) -> list[str]:
    values = {
        "--platform": args.platform,
        "--device": ",".join(map(str, args.device)),
        "--manual": args.manual,
        "--rounds": args.rounds,
        "--runtime": args.runtime,
        "--level": args.level,
    }
    switches = {"--skip-golden": args.skip_golden, "--exitfirst": args.exitfirst}
    options = [f"{flag}={value}" for flag, value in values.items() if value is not None]
    options += [f"--case={name}" for name in args.case or ()]
    return options + [flag for flag, is_on in switches.items() if is_on]


class _Skips:
    were_seen = False

    def pytest_runtest_logreport(self, report: Any) -> None:
        self.were_seen |= report.skipped


def run(file: Path, words: Sequence[str]) -> int:
    """Gives the exit code that a file of scenes would."""
    try:
        import pytest
    except ImportError:
        raise ArgumentError(f"{file} holds pytest tests; run: pip install pytest") from None
    args = parse_flags(words)
    configure_logging(args.log_level)
    options = _plugin_options(args)
    skips = _Skips()
    code = pytest.main(["-p", "tilestitch.pytest_scenes", str(file), "-v", "-rs", *options], [skips])
    if code == pytest.ExitCode.NO_TESTS_COLLECTED:
        raise ArgumentError(f"no test is selected on {args.platform} with --manual {args.manual}")
    return 2 if code == pytest.ExitCode.OK and skips.were_seen else int(code)

"""Flags that all the commands that compile share."""

import argparse
from collections.abc import Sequence
from os.path import expanduser

from .._native import ArgumentError


def add_pin_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--pin",
        action="append",
        default=[],
        metavar="PREFIX=DIR",
        help="take every PREFIX/... header from DIR/PREFIX/, or fail; DIR@DIGEST also fixes their content",
    )


def parse_assignments(texts: Sequence[str], flag: str, form: str) -> dict[str, str]:
    """Splits each NAME=VALUE that was given after `flag`."""
    values: dict[str, str] = {}
    for text in texts:
        name, _, value = text.partition("=")
        if not name or not value:
            raise ArgumentError(f"{flag} takes {form}, not '{text}'")
        if values.setdefault(name, value) != value:
            raise ArgumentError(f"{flag} {name} is given twice, as '{values[name]}' and as '{value}'")
    return values


def parse_pins(texts: Sequence[str]) -> dict[str, str]:
    # Not every shell expands a ~ that follows an equals sign.
    return {name: expanduser(path) for name, path in parse_assignments(texts, "--pin", "PREFIX=DIR").items()}

"""Runs each bench/NAME/measure.py, or those named, and prints the figures beside their peers."""

import argparse
import importlib
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from figures import Figure, Row, median_rows
from publish import PAGE, has_markers, publish
from rich.console import Console
from rich.table import Table


def verdict(figure: Figure) -> str:
    if figure.must_reach is None:
        return ""
    if not figure.reaches(figure.must_reach):
        return f"MISSES {figure.must_reach:g}"
    if figure.aim is not None and figure.reaches(figure.aim):
        return f"reaches the aim, {figure.aim:g}"
    return f"reaches {figure.must_reach:g}" + (f", aim {figure.aim:g}" if figure.aim else "")


def measure(name: str) -> list[Figure]:
    return list(importlib.import_module(f"{name}.measure").measure())


def measure_in_new_process(name: str) -> list[Figure]:
    """So that no run inherits another's heap, threads or placement on the cores."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(measure, name).result()


def show(name: str, rows: list[Row]) -> None:
    table = Table("Work", "tilestitch", "Peer", "Ratio", "Goal", title=name)
    for row in rows:
        figure = row.median
        table.add_row(figure.work, figure.ours, figure.peer, row.describe_ratio(), verdict(figure))
    Console(width=None if sys.stdout.isatty() else 170, markup=False).print(table)


def parse_arguments() -> argparse.Namespace:
    known = sorted(path.parent.name for path in Path(__file__).parent.glob("*/measure.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=known, metavar="NAME", help=", ".join(known))
    parser.add_argument("--runs", type=int, default=1, help="give each row's median of this many runs")
    parser.add_argument("--publish", action="store_true", help=f"write the tables of {PAGE.name}")
    args = parser.parse_args()
    if args.runs < 1:
        parser.error("--runs must be 1 or more")
    for name in args.names:
        if name not in known:
            parser.error(f"no benchmark named {name}; choose from {', '.join(known)}")
        if args.publish and not has_markers(name):
            parser.error(f"{PAGE} needs the lines <!-- begin {name} --> and <!-- end {name} -->")
    return args


def main() -> None:
    args = parse_arguments()
    for name in args.names:
        rows = median_rows([measure_in_new_process(name) for _ in range(args.runs)])
        show(name, rows)
        if args.publish:
            publish(name, rows)


if __name__ == "__main__":
    main()

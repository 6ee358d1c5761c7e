"""Runs each bench/NAME/measure.py, or those named, and prints the figures beside their peers."""

import importlib
import sys
from pathlib import Path

from figures import Figure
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


def main() -> None:
    known = sorted(path.parent.name for path in Path(__file__).parent.glob("*/measure.py"))
    names = sys.argv[1:] or known
    if unknown := set(names) - set(known):
        sys.exit(f"no benchmark named {', '.join(unknown)}; choose from {', '.join(known)}")
    console = Console(width=None if sys.stdout.isatty() else 170, markup=False)
    for name in names:
        table = Table("Work", "tilestitch", "Peer", "Ratio", "Goal", title=name)
        for figure in importlib.import_module(f"{name}.measure").measure():
            ratio = f"{figure.ratio:.2f}x" + (" the cost" if figure.lower_is_better else "")
            table.add_row(figure.work, figure.ours, figure.peer, ratio, verdict(figure))
        console.print(table)


if __name__ == "__main__":
    main()

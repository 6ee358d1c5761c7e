"""What every benchmark shares: timing rivals in turn, and the row that is printed."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
EXAMPLES = ROOT / "examples"
PROGRAMS = ROOT / "build" / "release" / "bin"
TIMES = "\N{MULTIPLICATION SIGN}"


@dataclass(frozen=True)
class Figure:
    """Our figure beside a peer's. With `lower_is_better` the ratio and its goals are costs, not speeds."""

    work: str
    ours: str
    peer: str
    ratio: float
    must_reach: float | None = None
    aim: float | None = None
    lower_is_better: bool = False

    def reaches(self, goal: float) -> bool:
        return self.ratio <= goal if self.lower_is_better else self.ratio >= goal


@dataclass(frozen=True)
class Row:
    """One figure over several runs: that of the run whose ratio is the median, and all the ratios, sorted."""

    median: Figure
    ratios: list[float]

    def describe_ratio(self) -> str:
        quantity = "cost" if self.median.lower_is_better else "speed"
        text = f"{three_digits(self.median.ratio)}{TIMES} the {quantity}"
        if len(self.ratios) == 1:
            return text
        return f"{text} ({three_digits(self.ratios[0])} to {three_digits(self.ratios[-1])})"


def three_digits(ratio: float) -> str:
    decimals = 2 if ratio < 10 else 1 if ratio < 100 else 0
    return f"{ratio:.{decimals}f}"


def median_rows(runs: list[list[Figure]]) -> list[Row]:
    """Every run must give its figures in the same order. Of two in the middle, the worse counts."""
    rows = []
    for figures in zip(*runs, strict=True):
        worst_first = sorted(figures, key=lambda figure: figure.ratio, reverse=figures[0].lower_is_better)
        rows.append(Row(worst_first[(len(figures) - 1) // 2], sorted(figure.ratio for figure in figures)))
    return rows


def plot_file(name: str) -> Path:
    """Where a benchmark may draw. The last run's plot is published beside the table."""
    return ROOT / "build" / f"{name}.svg"


def best_seconds(
    *rivals: Callable[[], object], rounds: int = 7, rest: float = 0.0, calls: int = 2
) -> list[float]:
    """The best time of each rival. They take turns, so that a slow spell of the machine hits all of them.

    A turn is so many `calls`. `rest` is a pause before it, for peers whose threads keep spinning.
    """
    best = [float("inf")] * len(rivals)
    for _ in range(rounds):
        for index, rival in enumerate(rivals):
            time.sleep(rest)
            for _ in range(calls):  # The first call warms caches and wakes threads.
                start = time.perf_counter()
                rival()
                best[index] = min(best[index], time.perf_counter() - start)
    return best

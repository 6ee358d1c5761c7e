"""What every benchmark shares: timing rivals in turn, and the row that is printed."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
EXAMPLES = ROOT / "examples"
PROGRAMS = ROOT / "build" / "release" / "bin"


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


def best_seconds(*rivals: Callable[[], object], rounds: int = 7, rest: float = 0.0) -> list[float]:
    """The best time of each rival. They take turns, so that a slow spell of the machine hits all of them.

    `rest` is a pause before each turn, for peers whose threads keep spinning after a call.
    """
    best = [float("inf")] * len(rivals)
    for _ in range(rounds):
        for index, rival in enumerate(rivals):
            time.sleep(rest)
            for _ in range(2):  # The first call warms caches and wakes threads.
                start = time.perf_counter()
                rival()
                best[index] = min(best[index], time.perf_counter() - start)
    return best

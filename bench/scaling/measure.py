"""What ten times the tasks cost, where each task meets most of the earlier ones."""

import ctypes
import mmap
import multiprocessing
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from math import prod
from pathlib import Path

import numpy as np
from figures import Figure, best_seconds

import tilestitch as ts

FOLDER = Path(__file__).parent / "program"
THREADS = 2
SIZES = 2_000, 20_000
HEADS = 8
WIDTH = 16

# In the order of kPatterns in program.cpp, with the layout of each one's tensor.
PATTERNS = {
    "Rows, then columns": "square",
    "Columns, then rows": "square",
    "Four sweeps of rows and columns": "square",
    "A row and a column in turn": "square",
    "Accumulated rows, read by columns": "square",
    "A growing prefix": "rows",
    "A prefix that is appended to": "rows",
    "A shrinking suffix": "rows",
    "Accumulating into a shrinking suffix": "rows",
    "A sliding window": "rows",
    "A ring that is read whole": "rows",
    "A cache, heads first": "heads first",
    "A cache, positions first": "positions first",
}
# Each pattern is submitted directly, and these also in the other ways.
IN_EVERY_WAY = "Rows, then columns", "A prefix that is appended to"


def zeros(pattern: str, n: int) -> np.ndarray:
    """In small pages, since a square takes memory only where the kernels touch it."""
    shape = {
        "square": (n, n),
        "rows": (n, WIDTH),
        "heads first": (HEADS, n // HEADS, WIDTH),
        "positions first": (n // HEADS, HEADS, WIDTH),
    }[PATTERNS[pattern]]
    memory = mmap.mmap(-1, 4 * prod(shape), flags=mmap.MAP_PRIVATE)
    memory.madvise(mmap.MADV_NOHUGEPAGE)
    return np.frombuffer(memory, np.uint32).reshape(shape)


def load(way: str) -> ts.Program:
    return ts.Device(threads=THREADS, serial=way == "serial").load(FOLDER, replay=way == "replayed")


def run(program: ts.Program, pattern: str, way: str, x: np.ndarray) -> int:
    return int(program(x=x, pattern=list(PATTERNS).index(pattern), called=way == "in g.call")["total"])


def check(pattern: str, way: str) -> None:
    """Three runs, so that recordings are played too, give what one thread does in written order."""
    outcomes = []
    for each in (way, "serial"):
        program, x = load(each), zeros(pattern, SIZES[0])
        outcomes.append(([run(program, pattern, each, x) for _ in range(3)], x.tobytes()))
    if outcomes[0] != outcomes[1]:
        raise SystemExit(f"wrong result: {pattern}, {way}")


def kilobytes(field: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field))


def growth(pattern: str, way: str, n: int) -> float:
    """The megabytes by which two runs raise the peak of a process, not counting the tensor."""
    program, x = load(way), zeros(pattern, n)
    x[0] = x[:, 0] = 0
    ctypes.CDLL(None).malloc_trim(0)  # Or the runs would hide in what loading has freed.
    Path("/proc/self/clear_refs").write_text("5")  # The peak starts anew.
    before = kilobytes("VmRSS")
    for _ in range(2):
        run(program, pattern, way, x)
    return (kilobytes("VmHWM") - before) / 1024


def scaling(pattern: str, way: str) -> Iterator[Figure]:
    check(pattern, way)
    name = pattern if way == "directly" else f"{pattern}, {way}"
    rivals = [partial(run, load(way), pattern, way, zeros(pattern, n)) for n in SIZES]
    seconds = best_seconds(*rivals)
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as fresh:
        megabytes = list(fresh.map(partial(growth, pattern, way), SIZES))
    for what, (small, large), unit in [
        ("time", np.multiply(seconds, 1e3), "ms"),
        ("memory", megabytes, "MB"),
    ]:
        ours, tenth = f"{large:.1f} {unit}", f"{small:.2f} {unit} for a tenth"
        yield Figure(f"{name}: {what}", ours, tenth, large / small, 15, 10, lower_is_better=True)


def measure() -> Iterator[Figure]:
    for pattern in PATTERNS:
        yield from scaling(pattern, "directly")
    for pattern in IN_EVERY_WAY:
        for way in ("in g.call", "replayed"):
            yield from scaling(pattern, way)

"""The cost of a task."""

import subprocess
import sys
import timeit
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from figures import EXAMPLES, Figure

import tilestitch as ts

from .workload import PATTERNS, THREADS, checked, load, time_ours, time_peer

TASKS = 32_768
ROUNDS = 8  # The rivals take turns, so that a slow spell of the machine hits all of them.
BODY_ROUNDS = 30  # Each is so short that a few would fall within one spell.

LONG_RUN = """
import sys
from tasks.workload import load, time_ours
seconds, total = time_ours(load(), "stencil", int(sys.argv[1]), way="scratch", repeats=3)
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(seconds, total, peak.split()[1])
"""


def per_task(seconds: float) -> str:
    return f"{seconds / TASKS * 1e9:.0f} ns"


def against(peers: list[str], replay: bool, work: str, must_reach: float, aim: float) -> Iterator[Figure]:
    program = load(replay)
    ours, theirs = [], []
    for pattern in PATTERNS:
        _, expected = time_peer("serial", pattern, TASKS)
        own_times, peer_times = [], []
        for _ in range(ROUNDS):
            own_times.append(checked(time_ours(program, pattern, TASKS), expected))
            peer_times += [(checked(time_peer(peer, pattern, TASKS), expected), peer) for peer in peers]
        assert program.stats.replayed == replay
        ours.append(min(own_times))
        seconds, name = min(peer_times)
        theirs.append(seconds)
        yield Figure(f"  {pattern}", per_task(ours[-1]), f"{per_task(seconds)} {name}", seconds / ours[-1])
    mean, peer_mean = geometric_mean(ours), geometric_mean(theirs)
    yield Figure(
        f"{work}, geometric mean", per_task(mean), per_task(peer_mean), peer_mean / mean, must_reach, aim
    )


def recorded_body() -> Figure:
    program = load()
    directly = called = float("inf")
    for _ in range(BODY_ROUNDS):
        seconds, expected = time_ours(program, "stencil", TASKS, way="body directly")
        directly = min(directly, seconds)
        called = min(called, checked(time_ours(program, "stencil", TASKS, way="body called"), expected))
    work = "A 64-task body through g.call"
    return Figure(work, per_task(called), f"{per_task(directly)} directly", directly / called, 1.5, 3)


def one_task() -> Figure:
    program = ts.Device(threads=THREADS).load(EXAMPLES / "column_sums", constants={"columns": 4})
    x = np.ones((1, 4), np.float32)
    assert (program(x=x, scale=2.0)["total"] == 2).all()
    count = 5000
    ours = peer = float("inf")
    for _ in range(9):
        ours = min(ours, timeit.timeit(lambda: program(x=x, scale=2.0), number=count) / count)
        peer = min(peer, timeit.timeit(lambda: np.add(x, x), number=count) / count)
    work = "A warm one-task run from Python"
    return Figure(work, f"{ours * 1e9:.0f} ns", f"{peer * 1e9:.0f} ns numpy.add", ours / peer, 20, 5, True)


def scratch_total(tasks: int) -> int:
    """What the long run leaves in the cells, worked out in closed form."""
    cells = [16 * cell for cell in range(128)]
    added = cells[0] + 2 * (cells[0] + 2 * cells[1] + 1) + 1
    total = sum(range(128 * 16))
    for cell in range(64):
        power = pow(3, len(range(cell, tasks // 2, 64)), 2**33)
        total += (power - 1) * cells[2 + cell] + added * (power - 1) // 2
    return total % 2**32


def long_run(tasks: int) -> tuple[float, float]:
    """Nanoseconds for each task, and the peak megabytes of a process that does nothing else."""
    command = [sys.executable, "-c", LONG_RUN, str(tasks)]
    seconds, total, kilobytes = subprocess.check_output(command, cwd=Path(__file__).parent.parent).split()
    return checked((float(seconds), int(total)), scratch_total(tasks)) / tasks * 1e9, int(kilobytes) / 1024


def measure() -> Iterator[Figure]:
    yield from against(["OpenMP", "StarPU"], False, "Stitched as submitted", 4, 10)
    yield from against(["oneTBB"], True, "Replayed", 2, 4)
    yield recorded_body()
    yield one_task()
    short, long = long_run(600_000), long_run(6_000_000)
    for index, (what, unit) in enumerate([("time per task", "ns"), ("peak memory", "MB")]):
        ours, peer = f"{long[index]:.0f} {unit}", f"{short[index]:.0f} {unit} for 600,000"
        work = f"6,000,000 tasks with scratch, {what}"
        yield Figure(work, ours, peer, long[index] / short[index], 1.25, lower_is_better=True)

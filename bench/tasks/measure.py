"""The cost of a task."""

import subprocess
import sys
import timeit
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from figures import EXAMPLES, Figure

import tilestitch as ts

from .workload import PATTERNS, THREADS, Job, checked, load, time_ours, time_peer

TASKS = 32_768
THREAD_COUNTS = (1, THREADS)
ROUNDS = 6  # The rivals take turns, so that a slow spell of the machine hits all of them.
BODY_ROUNDS = 20  # Each is so short that a few would fall within one spell.
# Seconds for all the repeats. On one thread, GCC's OpenMP takes quadratic time if all tasks read one cell.
TIMEOUTS = {("GCC's OpenMP", 1): 0.5}
HOPELESS = 4  # A peer that is this many times slower than the best of its kind gets only two turns.
OPENMP = ["GCC's OpenMP", "LLVM's OpenMP"]
TBB = ["oneTBB", "oneTBB lightweight"]

Rival = tuple[str, int]  # A name, and a number of threads.

LONG_RUN = """
import sys
from tasks.workload import Job, load, time_ours
seconds, total = time_ours(load(), Job("stencil", int(sys.argv[1]), repeats=2), "scratch")
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(seconds, total, peak.split()[1])
"""


def per_task(seconds: float) -> str:
    return f"{seconds / TASKS * 1e9:.0f} ns"


def time_peers(peers: list[Rival], job: Job, expected: int) -> dict[Rival, float]:
    """Leaves out those that outlast their timeout."""
    times = {}
    for peer in peers:
        with suppress(subprocess.TimeoutExpired):
            times[peer] = checked(time_peer(*peer, job, TIMEOUTS.get(peer)), expected)
    return times


def race(pattern: str, programs: dict[Rival, ts.Program]) -> dict[Rival, float]:
    """The best seconds of each rival on each number of threads."""
    job = Job(pattern, TASKS)
    _, expected = time_peer("serial", 1, job)
    peers = [(peer, threads) for peer in [*OPENMP, *TBB] for threads in THREAD_COUNTS]
    # StarPU's calls are so long that the best of two is steady, and more would take most of the time.
    starpu = [("StarPU", threads) for threads in THREAD_COUNTS]
    best = time_peers(starpu, replace(job, repeats=2), expected)
    for turn in range(ROUNDS):
        times = time_peers(peers, job, expected)
        times |= {rival: checked(time_ours(program, job), expected) for rival, program in programs.items()}
        best |= {rival: min(seconds, best.get(rival, seconds)) for rival, seconds in times.items()}
        if turn > 0:
            peers = contenders(best, OPENMP) + contenders(best, TBB)
    for (way, _), program in programs.items():
        assert program.stats.replayed if way == "replayed" else program.stats.reused == 0
    return best


def fastest(times: dict[Rival, float], names: list[str]) -> tuple[float, Rival]:
    return min((seconds, rival) for rival, seconds in times.items() if rival[0] in names)


def contenders(times: dict[Rival, float], names: list[str]) -> list[Rival]:
    limit = HOPELESS * fastest(times, names)[0]
    return [rival for rival, seconds in times.items() if rival[0] in names and seconds < limit]


def on_threads(threads: int) -> str:
    return "on one thread" if threads == 1 else f"on {threads} threads"


def each_pattern(races: dict[str, dict[Rival, float]], way: str, peers: list[str]) -> Iterator[Figure]:
    for pattern, times in races.items():
        ours, (_, threads) = fastest(times, [way])
        theirs, (peer, peer_threads) = fastest(times, peers)
        own_text = f"{per_task(ours)} {on_threads(threads)}"
        peer_text = f"{per_task(theirs)}, {peer} {on_threads(peer_threads)}"
        yield Figure(f"{way.capitalize()}: {pattern}", own_text, peer_text, theirs / ours)


def mean(
    races: dict[str, dict[Rival, float]], way: str, peers: list[str], label: str, *goals: float
) -> Figure:
    ours = geometric_mean(fastest(times, [way])[0] for times in races.values())
    theirs = geometric_mean(fastest(times, peers)[0] for times in races.values())
    work = f"{way.capitalize()}: geometric mean"
    return Figure(work, per_task(ours), f"{per_task(theirs)}, {label}", theirs / ours, *goals)


def against_peers() -> Iterator[Figure]:
    programs = {
        (way, threads): load(way == "replayed", threads)
        for way in ("stitched", "replayed")
        for threads in THREAD_COUNTS
    }
    races = {pattern: race(pattern, programs) for pattern in PATTERNS}
    yield from each_pattern(races, "stitched", OPENMP)
    yield mean(races, "stitched", OPENMP, "the best OpenMP", 2, 10)
    yield mean(races, "stitched", ["GCC's OpenMP"], "GCC's OpenMP at its best")
    yield mean(races, "stitched", ["StarPU"], "StarPU at its best")
    yield from each_pattern(races, "replayed", TBB)
    yield mean(races, "replayed", TBB, "the best oneTBB", 1.5, 4)


def recorded_body() -> Figure:
    program = load()
    directly = called = float("inf")
    for _ in range(BODY_ROUNDS):
        seconds, expected = time_ours(program, Job("stencil", TASKS), "body directly")
        directly = min(directly, seconds)
        called = min(called, checked(time_ours(program, Job("stencil", TASKS), "body called"), expected))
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
    times = f"{ours * 1e9:.0f} ns", f"{peer * 1e9:.0f} ns numpy.add"
    return Figure(work, *times, ours / peer, must_reach=20, aim=5, lower_is_better=True)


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
    yield from against_peers()
    yield recorded_body()
    yield one_task()
    short, long = long_run(600_000), long_run(6_000_000)
    for index, (what, unit) in enumerate([("time per task", "ns"), ("peak memory", "MB")]):
        ours, peer = f"{long[index]:.0f} {unit}", f"{short[index]:.0f} {unit} for 600,000"
        work = f"6,000,000 tasks with scratch, {what}"
        yield Figure(work, ours, peer, long[index] / short[index], 1.25, lower_is_better=True)

"""Runs the patterns of program/patterns.h on tilestitch and on its peers, with results checked."""

import os
import resource
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from figures import PROGRAMS

import tilestitch as ts

FOLDER = Path(__file__).parent / "program"
THREADS = 2
REPEATS = 5
CELL_WORDS = 16
PATTERNS = ["chain", "independent", "stencil", "matmul"]
WAYS = ["pattern", "body directly", "body called", "scratch"]
PEERS = {
    "serial": "tasks_serial",
    "GCC's OpenMP": "tasks_gcc_openmp",
    "LLVM's OpenMP": "tasks_llvm_openmp",
    "StarPU": "tasks_starpu",
    "oneTBB": "tasks_tbb",
    "oneTBB lightweight": "tasks_tbb_lightweight",
}
STACK_BYTES = 256 << 20  # A lightweight chain is one deep recursion.


@dataclass(frozen=True)
class Job:
    """`rounds` lengthens each task."""

    pattern: str
    tasks: int
    rounds: int = 0
    repeats: int = REPEATS


def load(replay: bool = False, threads: int = THREADS) -> ts.Program:
    return ts.Device(threads=threads).load(FOLDER, replay=replay)


def time_ours(program: ts.Program, job: Job, way: str = "pattern") -> tuple[float, int]:
    """The best seconds for the whole call, and the sum of the cells after it."""
    count = {"chain": 3, "independent": job.tasks + 2, "stencil": 128, "matmul": 3072}[job.pattern]
    start_values = np.arange(count * CELL_WORDS, dtype=np.uint32).reshape(count, CELL_WORDS)
    cells = start_values.copy()
    pattern = PATTERNS.index(job.pattern)
    best = float("inf")
    for _ in range(job.repeats):
        cells[...] = start_values
        start = time.perf_counter()
        program(cells=cells, way=WAYS.index(way), pattern=pattern, tasks=job.tasks, rounds=job.rounds)
        best = min(best, time.perf_counter() - start)
    return best, int(cells.sum(dtype=np.uint32))


def enlarge_stack() -> None:
    _, most = resource.getrlimit(resource.RLIMIT_STACK)
    wanted = STACK_BYTES if most == resource.RLIM_INFINITY else most
    resource.setrlimit(resource.RLIMIT_STACK, (wanted, most))


def time_peer(peer: str, threads: int, job: Job, timeout: float | None = None) -> tuple[float, int]:
    """As `time_ours`. Raises subprocess.TimeoutExpired."""
    numbers = (threads, PATTERNS.index(job.pattern), job.tasks, job.rounds, job.repeats)
    environment = os.environ | {"STARPU_SILENT": "1", "STARPU_HOME": tempfile.gettempdir()}
    command = [PROGRAMS / PEERS[peer], *map(str, numbers)]
    answer = subprocess.check_output(command, env=environment, timeout=timeout, preexec_fn=enlarge_stack)
    seconds, total = answer.split()
    return float(seconds), int(total)


def checked(measured: tuple[float, int], expected: int) -> float:
    seconds, total = measured
    if total != expected:
        raise SystemExit(f"wrong result: the cells sum to {total}, not {expected}")
    return seconds

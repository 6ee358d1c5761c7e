"""Runs the patterns of program/patterns.h on tilestitch and on its peers, with results checked."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from figures import PROGRAMS

import tilestitch as ts

FOLDER = Path(__file__).parent / "program"
THREADS = 2
REPEATS = 7
CELL_WORDS = 16
PATTERNS = ["chain", "independent", "stencil", "matmul"]
WAYS = ["pattern", "body directly", "body called", "scratch"]


def load(replay: bool = False) -> ts.Program:
    return ts.Device(threads=THREADS).load(FOLDER, replay=replay)


def time_ours(
    program: ts.Program,
    pattern: str,
    tasks: int,
    rounds: int = 0,
    way: str = "pattern",
    repeats: int = REPEATS,
) -> tuple[float, int]:
    """The best seconds for the whole call, and the sum of the cells after it."""
    count = {"chain": 3, "independent": tasks + 2, "stencil": 128, "matmul": 3072}[pattern]
    start_values = np.arange(count * CELL_WORDS, dtype=np.uint32).reshape(count, CELL_WORDS)
    cells = start_values.copy()
    best = float("inf")
    for _ in range(repeats):
        cells[...] = start_values
        start = time.perf_counter()
        program(cells=cells, way=WAYS.index(way), pattern=PATTERNS.index(pattern), tasks=tasks, rounds=rounds)
        best = min(best, time.perf_counter() - start)
    return best, int(cells.sum(dtype=np.uint32))


def time_peer(peer: str, pattern: str, tasks: int, rounds: int = 0) -> tuple[float, int]:
    """As `time_ours`. StarPU gets the better of one and two workers beside its submitting thread."""
    if peer == "StarPU":
        return min(time_peer(f"StarPU-{workers}", pattern, tasks, rounds) for workers in (1, 2))
    command = [PROGRAMS / "task_peers", peer, *map(str, (PATTERNS.index(pattern), tasks, rounds))]
    environment = os.environ | {"STARPU_SILENT": "1", "STARPU_HOME": tempfile.gettempdir()}
    seconds, total = subprocess.check_output(command, env=environment, text=True).split()
    return float(seconds), int(total)


def checked(measured: tuple[float, int], expected: int) -> float:
    seconds, total = measured
    if total != expected:
        raise SystemExit(f"wrong result: the cells sum to {total}, not {expected}")
    return seconds

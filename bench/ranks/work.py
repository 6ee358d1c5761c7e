"""What each rank runs: `work.py JOB ARGUMENT...`. Rank 0 prints the job's figures as JSON."""

import itertools
import json
import math
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from mpi4py import MPI

import tilestitch as ts

sys.path.insert(0, str(Path(__file__).parents[2] / "examples" / "llama"))
from decoder import Feed, Llama
from weights import Checkpoint

WORLD = MPI.COMM_WORLD
PROMPT, TIMED_TOKENS = list(range(1, 10)), 16


def best_seconds(work: Callable[[], object], rounds: int) -> float:
    best = math.inf
    for _ in range(rounds):
        WORLD.Barrier()
        start = time.perf_counter()
        work()
        best = min(best, time.perf_counter() - start)
    return best


def tilestitch(elements: str, times: str, rounds: str) -> float:
    program = ts.Device(threads=1, group=WORLD).load(Path(__file__).parent / "program")
    x = np.full(int(elements), WORLD.rank + 1, np.float32)
    program(x=x, times=2)
    assert (x == WORLD.size * sum(range(1, WORLD.size + 1))).all()
    x[:] = 0
    return best_seconds(lambda: program(x=x, times=int(times)), int(rounds)) / int(times)


def gloo(elements: str, times: str, rounds: str, store: str) -> float:
    import torch
    import torch.distributed as dist

    torch.set_num_threads(1)
    dist.init_process_group("gloo", f"file://{store}", rank=WORLD.rank, world_size=WORLD.size)
    x = torch.zeros(int(elements))
    seconds = best_seconds(lambda: [dist.all_reduce(x) for _ in range(int(times))], int(rounds))
    dist.destroy_process_group()
    return seconds / int(times)


def decode(folder: str, rounds: str) -> tuple[float, list[float]]:
    """The seconds of a step, with two threads divided among the ranks, and the logits after the prompt."""
    threads = 2 // WORLD.size
    model = Llama(
        Checkpoint.open(folder), ts.Device(threads=threads, group=WORLD if WORLD.size > 1 else None)
    )
    best = math.inf
    for _ in range(int(rounds)):
        steps = model.generate([PROMPT])
        next(steps)
        best = min(best, best_seconds(lambda steps=steps: list(itertools.islice(steps, TIMED_TOKENS)), 1))
        steps.close()
    return best / TIMED_TOKENS, model.forward([Feed(PROMPT, 0, [0])])[0, :64].tolist()


if __name__ == "__main__":
    job = {"tilestitch": tilestitch, "gloo": gloo, "decode": decode}[sys.argv[1]]
    figures = job(*sys.argv[2:])
    if WORLD.rank == 0:
        print(json.dumps(figures))

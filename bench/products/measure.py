"""TMATMUL with all its loads, moves and packing, on one thread, beside PyTorch in the same element type."""

import functools
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch
from figures import TIMES, Figure, best_seconds
from threadpoolctl import threadpool_limits

import tilestitch as ts

# In the order of the program's constant.
TYPES = {"float": torch.float32, "half": torch.float16, "bfloat16": torch.bfloat16, "int8": torch.int8}

# The first is in the cache, and the others stream their weights from memory.
SHAPES = [(256, 512, 512), (1, 1536, 24000), (8, 1536, 24000)]
LONGEST_TURN = 0.1  # Seconds. Without the instructions for a type, PyTorch can take a hundred times as long.


def peers_for(a: torch.Tensor, b: torch.Tensor) -> dict[str, Callable[[], object]]:
    if a.dtype == torch.int8:
        return {"PyTorch": lambda: torch._int_mm(a, b)}
    peers: dict[str, Callable[[], object]] = {"PyTorch": lambda: a @ b}
    if a.dtype == torch.float32:
        peers["NumPy"] = functools.partial(np.matmul, a.numpy(), b.numpy())
    return peers


def compare(program: ts.Program, name: str, shape: tuple[int, int, int], transposed: bool) -> Figure:
    m, k, n = shape
    a = torch.randint(-4, 5, (m, k), dtype=torch.int8).to(TYPES[name])
    stored = torch.randint(-4, 5, (n, k) if transposed else (k, n), dtype=torch.int8).to(TYPES[name])
    b = stored.T if transposed else stored
    ours = functools.partial(program, a=a, b=stored, transposed=transposed)
    np.testing.assert_array_equal(ours()["c"][:, -256:], (a.float() @ b[:, -256:].float()).numpy())

    peers = peers_for(a, b)
    start = time.perf_counter()
    peers["PyTorch"]()
    is_slow = time.perf_counter() - start > LONGEST_TURN
    seconds, *theirs = best_seconds(ours, *peers.values(), rounds=1 if is_slow else 5)
    best, peer = min(zip(theirs, peers, strict=True))
    work = f"{name}, {m} {TIMES} {k} {TIMES} {n}" + (", transposed" if transposed else "")
    return Figure(work, f"{seconds * 1e3:.2f} ms", f"{peer} {best * 1e3:.2f} ms", best / seconds)


def measure() -> Iterator[Figure]:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    device = ts.Device(threads=1)
    with threadpool_limits(1):
        for number, name in enumerate(TYPES):
            program = device.load(Path(__file__).parent / "program", constants={"type": number})
            for shape in SHAPES:
                yield from (compare(program, name, shape, transposed) for transposed in (False, True))

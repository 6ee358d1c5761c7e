"""Whole programs on all threads, beside NumPy."""

import runpy
from collections.abc import Iterator

import numpy as np
from figures import EXAMPLES, Figure, best_seconds

import tilestitch as ts

REST = 0.2  # OpenBLAS's threads spin for about 0.1 s after a call.


def matmul() -> Figure:
    a, b = np.random.default_rng(0).standard_normal((2, 1536, 1536), np.float32)
    program = ts.Device().load(EXAMPLES / "matmul")
    np.testing.assert_allclose(program(a=a, b=b)["c"], a @ b, atol=1e-3)
    ours, peer = best_seconds(lambda: program(a=a, b=b), lambda: a @ b, rest=REST)
    gigaflops = 2 * 1536**3 / 1e9
    return Figure(
        "Matmul, 1536³ in tiles of 128³",
        f"{gigaflops / ours:.0f} GFLOP/s",
        f"NumPy {gigaflops / peer:.0f} GFLOP/s",
        peer / ours,
        must_reach=0.8,
        aim=1.0,
    )


def attention() -> Figure:
    in_numpy = runpy.run_path(str(EXAMPLES / "attention" / "run.py"))["attention"]
    q, k, v = np.random.default_rng(0).standard_normal((3, 12, 1024, 64), np.float32)
    program = ts.Device().load(EXAMPLES / "attention")
    np.testing.assert_allclose(program(q=q, k=k, v=v)["out"], in_numpy(q, k, v), atol=1e-5)
    ours, peer = best_seconds(lambda: program(q=q, k=k, v=v), lambda: in_numpy(q, k, v), rest=REST)
    return Figure(
        "Causal attention, 12 heads x 1024 tokens x 64",
        f"{ours * 1e3:.1f} ms",
        f"NumPy {peer * 1e3:.1f} ms",
        peer / ours,
        must_reach=1.5,
        aim=3.0,
    )


def measure() -> Iterator[Figure]:
    yield matmul()
    yield attention()

"""A product of two 1536 x 1536 matrices, beside NumPy's."""

import timeit
from pathlib import Path

import numpy as np

import tilestitch as ts

a, b = np.random.default_rng(0).standard_normal((2, 1536, 1536), np.float32)
program = ts.Device("cpu").load(Path(__file__).parent)

c = program(a=a, b=b)["c"]
ours = min(timeit.repeat(lambda: program(a=a, b=b), number=1))
theirs = min(timeit.repeat(lambda: a @ b, number=1))
gigaflops = 2 * 1536**3 / 1e9
print(f"Split-K matmul, 1536 x 1536 x 1536, in {program.stats.tasks} tasks")
print(f"Largest error against NumPy: {np.abs(c - a @ b).max():.1e}, in values up to {np.abs(c).max():.0f}")
print(f"tilestitch {gigaflops / ours:.0f} GFLOP/s, NumPy {gigaflops / theirs:.0f} GFLOP/s")

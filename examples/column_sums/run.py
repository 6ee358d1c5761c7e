"""The sums of a matrix's columns, beside NumPy's."""

from pathlib import Path

import numpy as np

import tilestitch as ts

x = np.random.default_rng(0).standard_normal((10_000, 128), np.float32)
program = ts.Device("cpu").load(Path(__file__).parent, constants={"columns": 128})

total = program(x=x, scale=0.5)["total"]
print(f"Largest error against NumPy: {np.abs(total - 0.5 * x.sum(axis=0, dtype=np.float64)).max():.1e}")
print(f"{program.stats.tasks} tasks in {program.stats.seconds * 1e3:.2f} ms")

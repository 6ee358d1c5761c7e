"""The sum of two matrices, beside NumPy's."""

from pathlib import Path

import numpy as np

import tilestitch as ts

x, y = np.random.default_rng(0).standard_normal((2, 1024, 128), np.float32)
program = ts.Device("cpu").load(Path(__file__).parent)
total = program(x=x, y=y)["sum"]
print(f"Largest error against NumPy: {np.abs(total - (x + y)).max():.1e}")

"""A product whose sum is split among the ranks: mpiexec -n 2 python run.py [REPORT.html]"""

import sys
from pathlib import Path

import numpy as np
from mpi4py import MPI

import tilestitch as ts

folder = Path(__file__).parent
report = sys.argv[1] if len(sys.argv) > 1 else None
device = ts.Device("cpu", group=MPI.COMM_WORLD)
program = device.load(folder, include=[folder.parent / "matmul"])

random = np.random.default_rng(0)
a, b = random.standard_normal((512, 4096), np.float32), random.standard_normal((4096, 1024), np.float32)
own = {
    "a": np.array_split(a, device.ranks, axis=1)[device.rank],
    "b": np.array_split(b, device.ranks)[device.rank],
}
program.run(own)  # So that the report shows warm caches.
c = program.run(own, report=report)["c"]

if device.rank == 0:
    print(f"{device.ranks} ranks, {program.stats.tasks} tasks each, in {program.stats.seconds * 1e3:.1f} ms")
    error = np.abs(c - a @ b).max()
    print(f"Largest error against NumPy: {error:.1e}, in values up to {np.abs(c).max():.0f}")

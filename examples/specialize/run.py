"""Specializes a pooling kernel for one tiling, and runs it beside the generic kernel on this CPU.

With the window known, the compiler unrolls the inner loops and vectorises the outer ones.
"""

import ctypes
import os
import tempfile
import timeit
from pathlib import Path

import numpy as np

import tilestitch as ts

HERE = Path(__file__).resolve().parent
ROWS, COLUMNS, WINDOW = 256, 256, 5


def run(elf: Path, image: np.ndarray, tiling: np.ndarray) -> tuple[np.ndarray, float]:
    """The kernel's result, and the seconds that one call takes."""
    means = np.empty((ROWS - WINDOW + 1, COLUMNS - WINDOW + 1), np.float32)
    workspace = np.empty_like(image)
    pool = ctypes.CDLL(str(elf)).pool
    arguments = [ctypes.c_void_p(array.ctypes.data) for array in (image, means, workspace, tiling)]
    return means, min(timeit.repeat(lambda: pool(*arguments), number=1, repeat=100))


def main() -> None:
    os.environ["ASCEND_HOME_PATH"] = str(HERE / "toolkit")
    image = np.random.default_rng(0).random((ROWS, COLUMNS), np.float32)
    tiling = np.array([ROWS, COLUMNS, WINDOW], np.int32)
    expected = np.lib.stride_tricks.sliding_window_view(image, (WINDOW, WINDOW)).mean((2, 3), np.float64)

    seconds = {}
    with tempfile.TemporaryDirectory() as folder:
        # Without the macro, the same manifest builds the kernel that reads its tiling at run time.
        for name, options in (("generic", ["-UCONST_TILING"]), ("specialized", [])):
            elf = Path(folder, f"{name}.elf")
            ts.specialize(HERE / "pool_manifest.json", "pool", {3: tiling}, elf, options=options)
            means, seconds[name] = run(elf, image, tiling)
            print(f"{name:12} {seconds[name] * 1e6:6.0f} us   error {np.abs(means - expected).max():.1e}")
    print(f"speed-up     {seconds['generic'] / seconds['specialized']:6.1f}x")


if __name__ == "__main__":
    main()

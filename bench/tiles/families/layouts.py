"""Transposition and convolution in NumPy."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def in_numpy(rows: int) -> dict[str, Callable[[], object]]:
    planes = np.ones((rows // 8, 8, 128), np.float32).transpose(0, 2, 1)
    blocks = np.empty(planes.shape, np.float32)

    # Each block of 8 channels is one element, which NumPy copies fastest.
    image = np.ones((4, rows // 8 + 1, 9, 8), np.float32).view("V32")[..., 0]
    windows = sliding_window_view(image, (2, 2), axis=(1, 2)).transpose(1, 2, 0, 3, 4)
    matrix = np.empty(windows.shape, "V32")
    return {
        "TTRANS to NC1HWC0": lambda: np.copyto(blocks, planes),
        "TIMG2COL": lambda: np.copyto(matrix, windows),
    }

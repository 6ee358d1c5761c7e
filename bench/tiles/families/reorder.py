"""Gathers, scatters, interleaving, histograms and random numbers."""

from collections.abc import Callable

import numpy as np


def in_numpy(rows: int) -> dict[str, Callable[[], object]]:
    count = rows * 128
    a = np.arange(count, dtype=np.float32).reshape(rows, 128)
    b, d, narrow = -a, np.empty_like(a), a[:, :64].copy()
    both = np.empty((rows, 256), np.float32)
    flat, blocks = d.reshape(-1), d.reshape(-1, 8)
    places = np.arange(count) * 2731 % count
    row_places, block_places = places[:rows] % rows, places[: count // 8] % (count // 8)
    philox = np.random.Philox(0)
    words = philox.random_raw(count // 2).view(np.uint32).reshape(rows, 128)
    first_bins = 256 * np.arange(rows)[:, None]

    def scatter_by_indices() -> None:
        flat.fill(0)
        flat[places] = a.reshape(-1)

    def scatter_by_pattern() -> None:
        d.fill(0)
        d[:, 1::2] = narrow

    def interleave() -> None:
        both[:, ::2], both[:, 1::2] = a, b

    def deinterleave() -> None:
        d[...], b[...] = both[:, ::2], both[:, 1::2]

    def histogram() -> object:
        bins = np.bincount(((words >> 24) + first_bins).reshape(-1), minlength=256 * rows)
        return bins.reshape(rows, 256).cumsum(1)

    return {
        "MGATHER of rows": lambda: a.take(row_places, 0, d, "clip"),
        "MGATHER of elements": lambda: a.take(places, None, flat, "clip"),
        "TGATHERB": lambda: a.reshape(-1, 8).take(block_places, 0, blocks, "clip"),
        "TSCATTER by indices": scatter_by_indices,
        "TSCATTER by a pattern": scatter_by_pattern,
        "TINTERLEAVE": interleave,
        "TDEINTERLEAVE": deinterleave,
        "TRANDOM": lambda: philox.random_raw(count // 2),
        "THISTOGRAM": histogram,
    }

"""Single tile instructions on one thread, beside NumPy and memcpy."""

import functools
import importlib
import subprocess
import timeit
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
from figures import EXAMPLES, PROGRAMS, Figure, best_seconds

import tilestitch as ts


def aligned(values: np.ndarray) -> np.ndarray:
    """A copy that begins a cache line, as a tile does."""
    space = np.empty(values.nbytes + 64, np.uint8)
    copy = space[-space.ctypes.data % 64 :][: values.nbytes].view(values.dtype).reshape(values.shape)
    copy[...] = values
    return copy


def in_numpy(rows: int) -> dict[str, Callable[[], object]]:
    a = aligned(np.random.default_rng(0).standard_normal((rows, 128), np.float32))
    b, d, halves = aligned(a), aligned(a), aligned(a.astype(np.float16))
    column, row = a[:, :1].copy(), a[0].copy()
    return {
        "TADD": lambda: np.add(a, b, out=d),
        "TMULS": lambda: np.multiply(a, np.float32(3), out=d),
        "TEXP": lambda: np.exp(a, out=d),
        "TCVT": lambda: np.copyto(halves, a),
        "TROWSUM": lambda: np.add.reduce(a, 1, keepdims=True, out=column),
        "TROWMAX": lambda: np.maximum.reduce(a, 1, keepdims=True, out=column),
        "TROWEXPANDSUB": lambda: np.subtract(a, column, out=d),
        "TCOLSUM": lambda: np.add.reduce(a, 0, out=row),
        "TCOLMAX": lambda: np.maximum.reduce(a, 0, out=row),
    }


@functools.cache
def all_in_numpy(rows: int) -> dict[str, Callable[[], object]]:
    peers = in_numpy(rows)
    for family in Path(__file__).parent.glob("families/*.py"):
        peers |= importlib.import_module(f"tiles.families.{family.stem}").in_numpy(rows)
    return peers


def numpy_nanoseconds(name: str) -> float:
    """For 64 more rows, which leaves out what the call itself costs."""
    works = (all_in_numpy(rows)[name] for rows in (128, 384))
    few, many = (min(timeit.repeat(work, number=5, repeat=40)) / 5 for work in works)
    return (many - few) / 4 * 1e9


def checker() -> Figure:
    q, k, v = np.random.default_rng(0).standard_normal((3, 12, 1024, 64), np.float32)
    checked, plain = (
        ts.Device(threads=1, check=check).load(EXAMPLES / "attention") for check in (True, False)
    )
    np.testing.assert_allclose(checked(q=q, k=k, v=v)["out"], plain(q=q, k=k, v=v)["out"], atol=1e-5)
    ours, theirs = best_seconds(lambda: checked(q=q, k=k, v=v), lambda: plain(q=q, k=k, v=v))
    work, peer = "Attention with the checker", f"without it {theirs * 1e3:.1f} ms"
    return Figure(work, f"{ours * 1e3:.1f} ms", peer, ours / theirs, 2, 1.3, lower_is_better=True)


def one_round() -> dict[str, tuple[float, float]]:
    """Nanoseconds of each instruction and of its peer."""
    lines = subprocess.check_output([PROGRAMS / "tile_speed"], text=True)
    rows = (line.split(",") for line in lines.splitlines())
    return {name: (float(ours), float(theirs) or numpy_nanoseconds(name)) for name, ours, theirs in rows}


def instructions() -> Iterable[Figure]:
    # NumPy runs in another process than ours, so one round may catch them in different spells of the machine.
    rounds = [one_round() for _ in range(7)]
    for name in rounds[0]:
        ours, nanoseconds = np.median([times[name] for times in rounds], axis=0)
        if name.endswith(("TLOAD", "TSTORE")):
            peer, goals = "memcpy", (0.7, 0.9)
        else:
            peer, goals = "NumPy", (1.0, 2.0)
        yield Figure(name, f"{ours:.0f} ns", f"{peer} {nanoseconds:.0f} ns", nanoseconds / ours, *goals)


def measure() -> Iterable[Figure]:
    yield from instructions()
    yield checker()

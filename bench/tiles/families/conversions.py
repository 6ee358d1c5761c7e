"""Conversions to and from the small floats, and quantisation."""

from collections.abc import Callable

import numpy as np
from ml_dtypes import float8_e4m3fn


def in_numpy(rows: int) -> dict[str, Callable[[], object]]:
    a = np.random.default_rng(0).standard_normal((rows, 128), np.float32)
    b, d, column = a[::-1].copy(), a.copy(), a[:, :1].copy()
    halves, small, octets = a.astype(np.float16), a.astype(float8_e4m3fn), a.astype(np.int8)
    ints = (a * 1000).astype(np.int32)
    sums = ints.copy()
    values = np.arange(256, dtype=np.uint8).view(float8_e4m3fn).astype(np.float32)

    def narrow(to: np.ndarray, source: np.ndarray) -> None:
        np.copyto(to, source, casting="unsafe")

    def to_groups() -> None:
        groups, scaled = a.reshape(-1, 32), d.reshape(-1, 32)
        largest = np.abs(groups, out=scaled).max(1, keepdims=True)
        exponents = np.maximum(largest.view(np.int32) >> 23, 8) - 8
        np.multiply(groups, ((254 - exponents) << 23).view(np.float32), out=scaled)
        narrow(small, d.clip(-448, 448, out=d))

    def dequantize_sum() -> None:
        np.multiply(np.add(ints, ints, out=sums), np.float32(0.5), out=d, dtype=np.float32)
        narrow(halves, d.clip(0, 65504, out=d))

    return {
        "TCVT to float8": lambda: narrow(small, a),
        "TCVT from float8": lambda: values.take(small.view(np.uint8), out=d, mode="wrap"),
        "TQUANT": lambda: narrow(
            octets, np.rint(np.multiply(a, column, out=d), out=d).clip(-128, 127, out=d)
        ),
        "TQUANT to MXFP8": to_groups,
        "TDEQUANT": lambda: np.multiply(np.subtract(octets, column, out=d), column, out=d),
        "TADDDEQRELU": dequantize_sum,
        "TADDRELUCONV": lambda: narrow(halves, np.add(a, b, out=d).clip(0, 65504, out=d)),
        "TSUBRELUCONV": lambda: narrow(halves, np.subtract(a, b, out=d).clip(0, 65504, out=d)),
    }

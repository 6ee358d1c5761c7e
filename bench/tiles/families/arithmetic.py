"""NumPy's peers of arithmetic.cpp."""

from collections.abc import Callable

import numpy as np


def in_numpy(rows: int) -> dict[str, Callable[[], object]]:
    first = np.arange(rows * 128, dtype=np.int32).reshape(rows, 128)
    second = 1 + first % 7
    a, b = (0.25 * (1 + first % 97)).astype(np.float32), (0.5 * second).astype(np.float32)
    d, zeros = np.zeros_like(a), np.zeros_like(a)
    integers, wins = np.zeros_like(first), np.zeros_like(a, bool)

    def multiply_add_relu() -> None:
        np.multiply(zeros, d, out=d)
        np.add(d, b, out=d)
        np.maximum(d, zeros, out=d)

    def greater_with_index() -> object:
        np.greater(b, a, out=wins)
        np.maximum(a, b, out=d)
        return np.where(wins, second, first)

    return {
        "TPOW": lambda: np.power(a, b, out=d),
        "TPOWS": lambda: np.power(a, np.float32(1.5), out=d),
        "TREM": lambda: np.remainder(a, b, out=d),
        "TREMS": lambda: np.remainder(a, np.float32(3), out=d),
        "TREM int32": lambda: np.remainder(first, second, out=integers),
        "TFUSEDMULADDRELU": multiply_add_relu,
        "TPARTARGMAX": greater_with_index,
        "TPAIRREDUCESUM": lambda: np.add(a[:, 0::2], a[:, 1::2], out=d[:, :64]),
    }

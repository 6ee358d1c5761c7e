"""Causal attention over 12 heads of 1024 tokens, beside the same in NumPy."""

import timeit
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import tilestitch as ts

Array = NDArray[np.floating]


def attention(q: Array, k: Array, v: Array) -> Array:
    tokens, size = q.shape[1:]
    scores = (q * size**-0.5) @ k.transpose(0, 2, 1)
    scores += np.triu(np.full((tokens, tokens), -np.inf, q.dtype), 1)
    scores -= scores.max(axis=-1, keepdims=True)
    weights = np.exp(scores, out=scores)
    return weights @ v / weights.sum(axis=-1, keepdims=True)


if __name__ == "__main__":
    q, k, v = np.random.default_rng(0).standard_normal((3, 12, 1024, 64), np.float32)
    program = ts.Device("cpu").load(Path(__file__).parent)

    out = program(q=q, k=k, v=v)["out"]
    ours = min(timeit.repeat(lambda: program(q=q, k=k, v=v), number=1))
    theirs = min(timeit.repeat(lambda: attention(q, k, v), number=1))
    print(f"Causal attention, 12 heads x 1024 tokens x 64, in {program.stats.tasks} tasks")
    print(f"Largest error against NumPy: {np.abs(out - attention(q, k, v)).max():.1e}")
    print(f"tilestitch {ours * 1e3:.1f} ms, NumPy {theirs * 1e3:.1f} ms: {theirs / ours:.1f} times its speed")

"""Causal attention over 12 heads of 1024 tokens, checked against NumPy and timed beside PyTorch."""

import importlib.util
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


def seconds_in_pytorch(q: Array, k: Array, v: Array) -> float:
    import torch

    batches = [torch.from_numpy(array)[None] for array in (q, k, v)]  # Only four axes take the fused kernel.
    attend = torch.nn.functional.scaled_dot_product_attention
    return min(timeit.repeat(lambda: attend(*batches, is_causal=True), number=1))


if __name__ == "__main__":
    q, k, v = np.random.default_rng(0).standard_normal((3, 12, 1024, 64), np.float32)
    program = ts.Device("cpu").load(Path(__file__).parent)

    out = program(q=q, k=k, v=v)["out"]
    ours = min(timeit.repeat(lambda: program(q=q, k=k, v=v), number=1))
    print(f"Causal attention, 12 heads x 1024 tokens x 64, in {program.stats.tasks} tasks")
    print(f"tilestitch: {ours * 1e3:.1f} ms")
    if importlib.util.find_spec("torch") is None:
        print("With torch installed, this also times its scaled_dot_product_attention")
    else:
        theirs = seconds_in_pytorch(q, k, v)
        speedup = theirs / ours
        print(f"PyTorch's fused kernel: {theirs * 1e3:.1f} ms, so we have {speedup:.2f} times its speed")
    print(f"Largest error against NumPy: {np.abs(out - attention(q, k, v)).max():.1e}")

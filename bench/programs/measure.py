"""Whole programs on all threads, beside the faster of NumPy and PyTorch."""

from collections.abc import Iterator

import numpy as np
import torch
from figures import EXAMPLES, TIMES, Figure, best_seconds

import tilestitch as ts

REST = 0.15  # OpenBLAS's threads spin for about 0.1 s after a call.
LEAST_TURN = 2e9  # Operations, so that a turn outlasts the waking of threads.

LARGE_PRODUCTS = [(1536, 1536, 1536), (2048, 2048, 2048), (1000, 1001, 999), (300, 2500, 777)]
FEW_ROWS = [(1, 4096, 4096), (2, 3001, 5003), (4, 4096, 4096), (8, 4096, 4096), (7, 1500, 2001)]
ATTENTIONS = [(12, 1024, 64), (8, 2048, 128), (9, 777, 64), (32, 250, 80)]


def name_of(shape: tuple[int, ...]) -> str:
    return f" {TIMES} ".join(map(str, shape))


def matmul(program: ts.Program, shape: tuple[int, int, int], aim: float) -> Figure:
    m, k, n = shape
    random = np.random.default_rng(0)
    a, b = random.standard_normal((m, k), np.float32), random.standard_normal((k, n), np.float32)
    a_torch, b_torch = torch.from_numpy(a), torch.from_numpy(b)
    np.testing.assert_allclose(program(a=a, b=b)["c"], a @ b, atol=2e-3)
    rivals = (lambda: program(a=a, b=b), lambda: a @ b, lambda: a_torch @ b_torch)
    operations = 2 * max(m, 8) * k * n
    ours, *peers = best_seconds(*rivals, rounds=4, rest=REST, calls=2 + int(LEAST_TURN / operations))
    best, peer = min(zip(peers, ("NumPy", "PyTorch"), strict=True))
    work = f"Matmul, {name_of(shape)}"
    return Figure(work, f"{ours * 1e3:.2f} ms", f"{peer} {best * 1e3:.2f} ms", best / ours, 0.95, aim)


def attention(program: ts.Program, shape: tuple[int, int, int]) -> Figure:
    q, k, v = arrays = np.random.default_rng(0).standard_normal((3, *shape), np.float32)
    batches = torch.from_numpy(arrays)[:, None]  # Only four axes take PyTorch's fused kernel.

    def in_pytorch() -> torch.Tensor:
        return torch.nn.functional.scaled_dot_product_attention(*batches, is_causal=True)[0]

    np.testing.assert_allclose(program(q=q, k=k, v=v)["out"], in_pytorch().numpy(), atol=1e-5)
    ours, peer = best_seconds(lambda: program(q=q, k=k, v=v), in_pytorch, rounds=5, rest=REST, calls=3)
    work = f"Causal attention, {name_of(shape)}"
    return Figure(work, f"{ours * 1e3:.1f} ms", f"PyTorch {peer * 1e3:.1f} ms", peer / ours, 1.15, 1.5)


def measure() -> Iterator[Figure]:
    device = ts.Device()
    product, attend = device.load(EXAMPLES / "matmul"), device.load(EXAMPLES / "attention")
    yield from (matmul(product, shape, aim=1.1) for shape in LARGE_PRODUCTS)
    yield from (matmul(product, shape, aim=1.2) for shape in FEW_ROWS)
    yield from (attention(attend, shape) for shape in ATTENTIONS)

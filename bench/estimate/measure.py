"""What `estimate` adds to a run on the CPU device."""

import sys
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from figures import EXAMPLES, ROOT, Figure, best_seconds

import tilestitch as ts

sys.path.insert(0, str(EXAMPLES / "llama"))
from decoder import Feed, Llama
from weights import Checkpoint

MOST_COST = 3
Work = Callable[[], object]


def workloads(device: ts.Device) -> dict[str, Work]:
    random = np.random.default_rng(0)
    q, k, v = random.standard_normal((3, 12, 1024, 64), np.float32)
    a, b = random.standard_normal((2, 1536, 1536), np.float32)
    model = Llama(Checkpoint.open(), device)
    step = {
        "x": np.ones((1, 576), np.uint32),
        "cache": np.ones((30, 2, 3, 512, 64), np.uint32),
        "weights": np.ones((30, 16), np.uint32),
    }
    tiny = device.load(ROOT / "bench" / "decode" / "program")
    return {
        "Matmul of 1536 rows and columns": partial(device.load(EXAMPLES / "matmul"), a=a, b=b),
        "Causal attention, 12 heads of 1024 tokens": partial(
            device.load(EXAMPLES / "attention"), q=q, k=k, v=v
        ),
        "SmolLM2-135M, prefill of 128 tokens": partial(model.forward, [Feed(list(range(128)), 0, [0])]),
        "SmolLM2-135M, one step of decoding": partial(model.forward, [Feed([1], 9, [0])]),
        "1,200 tiny tasks in plain C++": partial(tiny, **step, way=0, start=256),
    }


def measure() -> Iterator[Figure]:
    estimated, plain = (workloads(ts.Device(estimate=estimate)) for estimate in (True, False))
    for work in estimated:
        ours, peer = best_seconds(estimated[work], plain[work], calls=3)
        times = f"{ours * 1e3:.2f} ms", f"Without it, {peer * 1e3:.2f} ms"
        yield Figure(work, *times, ours / peer, MOST_COST, lower_is_better=True)

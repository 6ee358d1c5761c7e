"""SmolLM2-135M beside llama.cpp, PyTorch and the time to read its weights, on the same threads."""

import itertools
import math
import os
import subprocess
import time
from collections.abc import Iterator
from functools import partial

import numpy as np
from decoder import Llama
from figures import PROGRAMS, Figure, best_seconds
from weights import Checkpoint

import tilestitch as ts
from llama.gguf_file import converted
from llama.llama_cpp import NAME, RUNS, LlamaCpp
from llama.pytorch import PyTorch

THREADS = len(os.sched_getaffinity(0))
REST = 0.05  # PyTorch's threads spin after a call.
PREFILL_LENGTHS, DECODE_LENGTHS, BATCH_LENGTHS = (37, 128, 300), (9, 300), (9, 37, 70, 141)
TIMED_TOKENS, CHECKED_TOKENS = 16, 64
TEXTS = [
    "The history of the steam engine begins with",
    "def fibonacci(n):",
    "In 1905, a clerk at the patent office in Bern published four papers. " * 6,  # Runs into a second page.
    "<|im_start|>user\nWhy is the sky blue?<|im_end|>\n<|im_start|>assistant\n",
]


def check_tokens(model: Llama, checkpoint: Checkpoint, judge: PyTorch) -> None:
    prompts = [checkpoint.tokenizer().encode(text).ids for text in TEXTS]
    steps = list(itertools.islice(model.generate(prompts), CHECKED_TOKENS))
    for number, prompt in enumerate(prompts):
        judge.check_greedy(prompt, [step[number] for step in steps])


def random_prompt(length: int) -> list[int]:
    return np.random.default_rng(length).integers(1000, size=length).tolist()


def decode_seconds(model: Llama, lengths: tuple[int, ...]) -> float:
    """For each step, in the best of as many runs as llama.cpp has. The choice of the token is included."""
    best = math.inf
    for _ in range(RUNS):
        steps = model.generate([random_prompt(length) for length in lengths])
        next(steps)
        start = time.perf_counter()
        list(itertools.islice(steps, TIMED_TOKENS))
        best = min(best, time.perf_counter() - start)
        steps.close()
    return best / TIMED_TOKENS


def read_seconds(checkpoint: Checkpoint) -> float:
    weights = sum(math.prod(stored.shape) for stored in set(checkpoint.tensors.values()))
    command = [PROGRAMS / "read_time", str(weights * checkpoint.dtype.itemsize), str(THREADS)]
    return float(subprocess.check_output(command))


def decode_figure(work: str, seconds: float, peer: str, peer_seconds: float, **goals: float) -> Figure:
    times = f"{seconds * 1e3:.1f} ms a step", f"{peer}, {peer_seconds * 1e3:.1f}"
    return Figure(work, *times, peer_seconds / seconds, **goals)


def decode_bf16(model: Llama, checkpoint: Checkpoint, peer: LlamaCpp) -> Iterator[Figure]:
    for length in DECODE_LENGTHS:
        work, reading = f"Decode after {length} tokens, bf16", read_seconds(checkpoint)
        seconds, peer_seconds = decode_seconds(model, (length,)), peer.decode_seconds(length, TIMED_TOKENS)
        yield decode_figure(work, seconds, "Reading the weights", reading, must_reach=0.7, aim=0.9)
        yield decode_figure(work, seconds, f"{NAME} BF16", peer_seconds, must_reach=1.0, aim=1.3)
    work = f"Decode of a batch after {', '.join(map(str, BATCH_LENGTHS))} tokens, bf16"
    yield decode_figure(
        work, decode_seconds(model, BATCH_LENGTHS), "Reading the weights", read_seconds(checkpoint)
    )


def decode_int8(model: Llama, peer: LlamaCpp) -> Iterator[Figure]:
    for length in DECODE_LENGTHS:
        work = f"Decode after {length} tokens, int8"
        seconds, peer_seconds = decode_seconds(model, (length,)), peer.decode_seconds(length, TIMED_TOKENS)
        yield decode_figure(work, seconds, f"{NAME} Q8_0", peer_seconds, must_reach=0.9, aim=1.2)


def first_token(model: Llama, prompt: list[int]) -> None:
    next(model.generate([prompt]))


def prefill(length: int, rivals: dict[str, tuple[Llama, LlamaCpp]], torch: PyTorch) -> Iterator[Figure]:
    prompt = random_prompt(length)
    [torch_seconds] = best_seconds(partial(torch.prefill, prompt), rounds=1, calls=RUNS)
    for kind, (model, peer) in rivals.items():
        [seconds] = best_seconds(partial(first_token, model, prompt), rounds=1, rest=REST, calls=RUNS)
        peer_seconds = peer.prefill_seconds(length)
        yield Figure(
            f"Prefill of {length} tokens, {kind}",
            f"{length / seconds:.0f} tokens/s",
            f"{NAME}, {length / peer_seconds:.0f}; PyTorch, {length / torch_seconds:.0f}",
            min(peer_seconds, torch_seconds) / seconds,
            must_reach=1.2,
            aim=2,
        )


def measure() -> Iterator[Figure]:
    checkpoint, device = Checkpoint.open(), ts.Device(threads=THREADS)
    bf16, int8 = Llama(checkpoint, device), Llama(checkpoint, device, int8=True)
    torch = PyTorch(checkpoint, THREADS)
    check_tokens(bf16, checkpoint, torch)

    bf16_peer, int8_peer = (LlamaCpp(converted(checkpoint, kind), THREADS) for kind in ("BF16", "Q8_0"))
    yield from decode_bf16(bf16, checkpoint, bf16_peer)
    yield from decode_int8(int8, int8_peer)
    for length in PREFILL_LENGTHS:
        yield from prefill(length, {"bf16": (bf16, bf16_peer), "int8": (int8, int8_peer)}, torch)

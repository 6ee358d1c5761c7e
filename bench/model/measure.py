"""distilgpt2 beside transformers on PyTorch eager, in float32 on the same threads."""

import itertools
import os
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch
import transformers
from figures import EXAMPLES, Figure, best_seconds

import tilestitch as ts

sys.path.insert(0, str(EXAMPLES / "gpt2"))
from checkpoint import Checkpoint
from gpt2 import Gpt2

THREADS = len(os.sched_getaffinity(0))
REST = 0.05  # PyTorch's threads spin after a call.
GENERATED = 64
PROMPTS = [
    "The history of the steam engine begins with",
    "def fibonacci(n):",
    "In 1905, a clerk at the patent office in Bern published four papers. " * 7,  # Runs into a second page.
    "Café au lait, s'il vous plaît",
]


class Peer:
    """The model called directly, without the overhead of transformers' `generate`."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        torch.set_num_threads(THREADS)
        transformers.logging.disable_progress_bar()
        self.model = transformers.GPT2LMHeadModel.from_pretrained(checkpoint.folder, dtype=torch.float32)

    @torch.inference_mode()
    def generate(self, prompt: list[int]) -> Iterator[int]:
        tokens, cache = prompt, None
        while True:
            logits, cache = self.model(torch.tensor([tokens]), cache, logits_to_keep=1).to_tuple()
            tokens = [int(logits.argmax())]
            yield tokens[0]


def compare(work: str, ours: Gpt2, peer: Peer, prompt: list[int], generated: int, counted: int) -> Figure:
    def run(model: Gpt2 | Peer) -> list[int]:
        return list(itertools.islice(model.generate(prompt), generated))

    assert run(ours) == run(peer)
    seconds, peer_seconds = best_seconds(lambda: run(ours), lambda: run(peer), rounds=3, rest=REST)
    rates = f"{counted / seconds:.0f} tokens/s", f"PyTorch {counted / peer_seconds:.0f} tokens/s"
    return Figure(work, *rates, peer_seconds / seconds, must_reach=0.5, aim=1.0)


def tracing(work: str, model: Gpt2, tokens: list[int], start: int, rounds: int) -> Figure:
    """The goal is for the whole call, which includes writing the file. In brackets is the run alone."""
    runs: dict[Path | None, list[float]] = {}

    def run(trace: Path | None) -> None:
        model.forward(tokens, start, pages=range(8), trace=trace)
        runs.setdefault(trace, []).append(model.program.stats.seconds)

    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "trace.json"
        traced, plain = best_seconds(lambda: run(file), lambda: run(None), rounds=rounds)
    return Figure(
        f"{work}, traced",
        f"{traced * 1e3:.1f} ms ({min(runs[file]) * 1e3:.1f})",
        f"untraced {plain * 1e3:.1f} ms ({min(runs[None]) * 1e3:.1f})",
        traced / plain,
        must_reach=1.1,
        lower_is_better=True,
    )


def checking(work: str, models: list[Gpt2], tokens: list[int], start: int, rounds: int) -> Figure:
    runs = [partial(model.forward, tokens, start, pages=range(8)) for model in models]
    checked, plain = best_seconds(*runs, rounds=rounds)
    times = f"{checked * 1e3:.1f} ms", f"unchecked {plain * 1e3:.1f} ms"
    return Figure(f"{work}, checked", *times, checked / plain, must_reach=2, aim=1.3, lower_is_better=True)


def measure() -> Iterator[Figure]:
    checkpoint = Checkpoint.open()
    ours, peer = Gpt2(checkpoint, ts.Device(threads=THREADS)), Peer(checkpoint)
    tokenizer = checkpoint.tokenizer()
    for text in PROMPTS:
        prompt = tokenizer.encode(text).ids
        pairs = itertools.islice(zip(ours.generate(prompt), peer.generate(prompt), strict=True), GENERATED)
        assert all(token == expected for token, expected in pairs), f"the tokens differ after {text!r}"

    tokens = np.random.default_rng(0).integers(tokenizer.get_vocab_size(), size=1000).tolist()
    for length in (32, 256, 1000):
        yield compare(f"Prefill, {length} tokens", ours, peer, tokens[:length], generated=1, counted=length)
    yield compare(f"Decode, {GENERATED} tokens", ours, peer, tokens[:1], GENERATED, counted=GENERATED)
    yield tracing("Prefill, 256 tokens", ours, tokens[:256], start=0, rounds=7)
    yield tracing("Decode, one token", ours, tokens[:1], start=64, rounds=30)
    models = [Gpt2(checkpoint, ts.Device(threads=THREADS, check=True)), ours]
    yield checking("Prefill, 256 tokens", models, tokens[:256], start=0, rounds=7)
    yield checking("Decode, one token", models, tokens[:1], start=64, rounds=30)

"""How far int8 weights move SmolLM2-135M's predictions from those of bf16, beside llama.cpp's Q8_0."""

import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from figures import ROOT, Figure
from llama.gguf_file import converted
from llama.llama_cpp import NATIVE, run_tool
from numpy.typing import NDArray

import tilestitch as ts

# isort: split
from decoder import Feed, Llama
from weights import Checkpoint

TEXT = ROOT / "docs" / "concepts.md"
# llama-perplexity cuts the text into chunks, and scores the second half of each but for its last token.
CHUNKS, CHUNK = 8, 128


def log_probabilities(model: Llama, chunks: list[list[int]]) -> NDArray[np.float32]:
    steps, start = [], 0
    for end in range(CHUNK // 2 + 1, CHUNK):
        steps.append(model.forward([Feed(chunk[start:end], start, [n]) for n, chunk in enumerate(chunks)]))
        start = end
    logits = np.concatenate(steps)
    logits -= logits.max(axis=1, keepdims=True)
    return logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))


def our_drift(checkpoint: Checkpoint) -> tuple[float, float]:
    """The mean KL divergence, and the share of positions at which the likeliest token changes."""
    tokens = checkpoint.tokenizer().encode(TEXT.read_text()).ids
    chunks = np.reshape(tokens[: CHUNKS * CHUNK], (CHUNKS, CHUNK)).tolist()
    device = ts.Device()
    exact, rounded = (
        log_probabilities(Llama(checkpoint, device, int8=int8), chunks) for int8 in (False, True)
    )
    divergence = (np.exp(exact) * (exact - rounded)).sum(axis=1).mean()
    return float(divergence), float(np.mean(exact.argmax(axis=1) != rounded.argmax(axis=1)))


def peer_drift(checkpoint: Checkpoint) -> tuple[float, float]:
    tool = NATIVE / "bin" / "llama-perplexity"
    with tempfile.TemporaryDirectory() as folder:
        common = ["--file", TEXT, "--ctx-size", CHUNK, "--chunks", CHUNKS, "--no-escape"]
        common += ["--threads", len(os.sched_getaffinity(0)), "--kl-divergence-base", Path(folder) / "logits"]
        run_tool(tool, "--model", converted(checkpoint, "BF16"), *common)
        report = run_tool(tool, "--model", converted(checkpoint, "Q8_0"), "--kl-divergence", *common)
    [divergence], [same] = (re.findall(rf"{key}: +([\d.]+)", report) for key in ("Mean +KLD", "Same top p"))
    return float(divergence), 1 - float(same) / 100


def measure() -> Iterator[Figure]:
    checkpoint = Checkpoint.open()
    forms = {"Mean KL divergence from bf16": ".4f", "Positions whose likeliest token changes": ".1%"}
    drifts = zip(forms.items(), our_drift(checkpoint), peer_drift(checkpoint), strict=True)
    for (work, form), ours, peers in drifts:
        yield Figure(work, f"{ours:{form}}", f"Q8_0, {peers:{form}}", ours / peers, lower_is_better=True)

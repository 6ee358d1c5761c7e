"""Two ranks on one host: all-reduce beside MPICH and gloo, and decoding beside one rank of two threads."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from architecture import Architecture
from figures import PROGRAMS, Figure
from safetensors.numpy import save_file

MPIEXEC = Path(sys.executable).with_name("mpiexec")
WORK = [sys.executable, Path(__file__).with_name("work.py")]
TURNS, ROUNDS = 3, 5
# SmolLM2-135M's shape, but for its 9 and 3 heads, which two ranks cannot share evenly.
CONFIG = {
    "model_type": "llama",
    "num_hidden_layers": 30,
    "vocab_size": 49152,
    "hidden_size": 576,
    "intermediate_size": 1536,
    "num_attention_heads": 8,
    "num_key_value_heads": 4,
    "head_dim": 64,
    "tie_word_embeddings": True,
}


def launch(ranks: int, *words: object) -> Any:
    binding = ["-bind-to", "hwthread"] if ranks > 1 else []
    return json.loads(subprocess.check_output([MPIEXEC, "-n", str(ranks), *binding, *map(str, words)]))


def all_reduce(name: str, size: int, times: int, folder: Path) -> Figure:
    job = size // 4, times, ROUNDS
    turns = [
        (launch(2, *WORK, "tilestitch", *job), launch(2, PROGRAMS / "mpi_all_reduce", *job))
        for _ in range(TURNS)
    ]
    ours, mpich = np.min(turns, axis=0) * 1e6
    gloo = launch(2, *WORK, "gloo", size // 4, min(times, 50), ROUNDS, folder / f"store{size}") * 1e6
    peers = f"MPICH, {mpich:.2f}; gloo, {gloo:.0f}"
    return Figure(
        f"All-reduce of {name}", f"{ours:.2f} µs", peers, min(mpich, gloo) / ours, must_reach=0.8, aim=1.5
    )


def all_reduce_without_windows(name: str, size: int, times: int) -> Figure:
    """The group carries the bytes, as it does between hosts."""
    job = size // 4, times, ROUNDS
    ours = launch(2, "-genv", "TILESTITCH_SHARE_WINDOWS", 0, *WORK, "tilestitch", *job) * 1e6
    mpich = launch(2, PROGRAMS / "mpi_all_reduce", *job) * 1e6
    work = f"All-reduce of {name} through MPICH, with no windows"
    return Figure(work, f"{ours:.2f} µs", f"MPICH, {mpich:.2f}", mpich / ours)


def save_model(folder: Path) -> None:
    random = np.random.default_rng(0)
    shapes = Architecture.from_config(CONFIG).shapes()
    del shapes["lm_head.weight"]
    weights = {}
    for name, shape in shapes.items():
        values = random.standard_normal(shape, np.float32) / 32 if len(shape) == 2 else np.ones(shape)
        weights[name] = values.astype(ml_dtypes.bfloat16)
    save_file(weights, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(CONFIG))


def decode(folder: Path) -> Figure:
    save_model(folder)
    turns = [[launch(ranks, *WORK, "decode", folder, ROUNDS) for ranks in (2, 1)] for _ in range(TURNS)]
    (_, logits), (_, expected) = turns[0]
    assert logits == expected
    two, one = (min(turn[index][0] for turn in turns) for index in range(2))
    times = f"{two * 1e3:.1f} ms a step", f"One rank of two threads, {one * 1e3:.1f}"
    return Figure(
        "Llama decode in bf16, two ranks of one thread", *times, one / two, must_reach=0.8, aim=0.95
    )


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        yield all_reduce("4 KiB", 4 << 10, 2000, Path(folder))
        yield all_reduce("16 MiB", 16 << 20, 10, Path(folder))
        yield all_reduce_without_windows("16 MiB", 16 << 20, 10)
        yield decode(Path(folder))

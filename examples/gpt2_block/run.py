"""The first block of distilgpt2 on a sentence, beside float64 NumPy. It is ../gpt2 with one layer."""

import sys
from pathlib import Path

import numpy as np

import tilestitch as ts

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "gpt2"))
import reference
from checkpoint import Checkpoint
from gpt2 import Gpt2

SENTENCE = "The lighthouse keeper climbed the stairs at dusk, lit the lamp, and watched the boats come home."

checkpoint = Checkpoint.open("distilbert/distilgpt2")
tokens = checkpoint.tokenizer().encode(SENTENCE).ids
block = Gpt2(checkpoint, ts.Device("cpu"), layers=1)

hidden = block.forward(tokens, start=0, pages=[0])["hidden"]
expected, _ = reference.forward(checkpoint, tokens, layers=1)
error = np.abs(hidden - expected).max() / np.abs(expected).max()
stats = block.program.stats
print(f"The first block of distilgpt2 on {len(tokens)} tokens")
print(f"Largest error against float64 NumPy: {error:.1e} of the largest output")
print(f"{stats.tasks} tasks in {stats.seconds * 1e3:.1f} ms")

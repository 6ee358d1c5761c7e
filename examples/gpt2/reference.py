"""GPT-2 in float64 NumPy, straight from a checkpoint's weights, to check the kernels against."""

from collections.abc import Sequence

import numpy as np
from checkpoint import Checkpoint
from numpy.typing import NDArray

Array = NDArray[np.float64]


def forward(checkpoint: Checkpoint, tokens: Sequence[int], layers: int) -> tuple[Array, Array]:
    """For each token, the output of the last of `layers` blocks, and the logits."""
    weights, config = checkpoint.weights, checkpoint.config

    def linear(x: Array, name: str) -> Array:
        return x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def norm(x: Array, name: str) -> Array:
        deviation = np.sqrt(x.var(axis=-1, keepdims=True) + config["layer_norm_epsilon"])
        scaled = (x - x.mean(axis=-1, keepdims=True)) / deviation
        return np.asarray(scaled * weights[f"{name}.weight"] + weights[f"{name}.bias"])

    x = weights["wte.weight"][list(tokens)].astype(np.float64) + weights["wpe.weight"][: len(tokens)]
    for n in range(layers):
        qkv = linear(norm(x, f"h.{n}.ln_1"), f"h.{n}.attn.c_attn")
        q, k, v = qkv.reshape(len(x), 3, config["n_head"], -1).transpose(1, 2, 0, 3)
        scores = np.where(np.tri(len(x)), q @ k.mT / np.sqrt(q.shape[-1]), -np.inf)
        attention = np.exp(scores - scores.max(axis=-1, keepdims=True))
        mixed = attention / attention.sum(axis=-1, keepdims=True) @ v
        x = x + linear(np.hstack(mixed), f"h.{n}.attn.c_proj")

        y = linear(norm(x, f"h.{n}.ln_2"), f"h.{n}.mlp.c_fc")
        y = y / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (y + 0.044715 * y**3)))
        x = x + linear(y, f"h.{n}.mlp.c_proj")
    return x, norm(x, "ln_f") @ weights.get("lm_head.weight", weights["wte.weight"]).T

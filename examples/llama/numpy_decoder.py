"""The same model in float64 NumPy, with no cache, to check the kernels against."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from weights import EMBEDDING, Checkpoint

Array = NDArray[np.float64]


def logits(checkpoint: Checkpoint, tokens: Sequence[int]) -> Array:
    """A row for each token."""
    sizes, rope = checkpoint.architecture, checkpoint.rope
    turns = rope.gain * np.exp(1j * np.outer(np.arange(len(tokens)), rope.frequencies))

    def read(name: str) -> Array:
        return checkpoint.read(name).astype(np.float64)

    def linear(x: Array, name: str) -> Array:
        bias = read(f"{name}.bias") if f"{name}.bias" in checkpoint.tensors else 0
        return x @ read(f"{name}.weight").T + bias

    def norm(x: Array, name: str) -> Array:
        return x / np.sqrt((x * x).mean(axis=-1, keepdims=True) + sizes.epsilon) * read(f"{name}.weight")

    def heads(x: Array, name: str) -> Array:
        split = linear(x, f"{name}_proj").reshape(len(x), -1, sizes.head_size).swapaxes(0, 1)
        return split.repeat(sizes.heads // len(split), axis=0)

    def turned(x: Array, name: str) -> Array:
        plain = norm(heads(x, name), f"{name}_norm") if sizes.head_norms else heads(x, name)
        real, imaginary = np.split(plain, 2, axis=-1)
        pairs = (real + 1j * imaginary) * turns
        return np.concatenate([pairs.real, pairs.imag], axis=-1)

    def attention(x: Array, name: str) -> Array:
        scores = turned(x, f"{name}.q") @ turned(x, f"{name}.k").mT / np.sqrt(sizes.head_size)
        scores = np.where(np.tri(len(x)), scores, -np.inf)
        weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
        mixed = weights / weights.sum(axis=-1, keepdims=True) @ heads(x, f"{name}.v")
        return linear(np.hstack(mixed), f"{name}.o_proj")

    def mlp(x: Array, name: str) -> Array:
        gate = linear(x, f"{name}.gate_proj")
        return linear(gate / (1 + np.exp(-gate)) * linear(x, f"{name}.up_proj"), f"{name}.down_proj")

    x = read(EMBEDDING)[list(tokens)]
    for layer in (f"model.layers.{n}" for n in range(sizes.layers)):
        x = x + attention(norm(x, f"{layer}.input_layernorm"), f"{layer}.self_attn")
        x = x + mlp(norm(x, f"{layer}.post_attention_layernorm"), f"{layer}.mlp")
    return linear(norm(x, "model.norm"), "lm_head")

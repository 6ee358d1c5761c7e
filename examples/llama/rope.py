"""The angles of rotary position embeddings, with the scalings that stretch a model's context."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Rope:
    frequencies: Array  # For each pair of a head's elements, in radians per token.
    gain: float = 1.0  # On both queries and keys.

    @classmethod
    def from_config(cls, config: dict[str, Any], head_size: int) -> "Rope":
        # Older files have rope_theta beside rope_scaling, and newer ones have it within rope_parameters.
        settings = config | (config.get("rope_scaling") or config.get("rope_parameters") or {})
        if settings.get("partial_rotary_factor", 1) != 1 or settings.get("rope_interleaved"):
            raise ValueError("its RoPE is partial or interleaved, and the kernels pair whole halves of heads")
        theta = settings.get("rope_theta", 10000.0)
        plain = theta ** (-np.arange(0, head_size, 2) / head_size)
        kind = settings.get("rope_type", settings.get("type", "default"))
        try:
            if kind in ("default", "dynamic"):  # The latter differs only beyond max_position_embeddings.
                return cls(plain)
            if kind == "linear":
                return cls(plain / settings["factor"])
            if kind == "llama3":
                return cls(_llama3(plain, settings))
            if kind == "yarn":
                return cls(_yarn(plain, theta, settings), _yarn_gain(settings))
        except KeyError as key:
            raise ValueError(f"its {kind} RoPE scaling lacks {key}") from None
        raise ValueError(f"its RoPE scaling is {kind}, and not default, linear, dynamic, llama3 or yarn")

    def turns(self, positions: int) -> NDArray[np.float32]:
        """For each position, its cosines and then its sines.

        Queries and keys are both multiplied by these, so each gets the root of attention's 1 / sqrt(size).
        """
        angles = np.outer(np.arange(positions), self.frequencies)
        scale = self.gain * (2 * len(self.frequencies)) ** -0.25
        return (scale * np.hstack([np.cos(angles), np.sin(angles)])).astype(np.float32)


def _slowed(plain: Array, factor: float, extent: Array) -> Array:
    """Each frequency is kept where `extent` is 0, and divided by the factor where it is 1."""
    return plain * (1 - extent + extent / factor)


def _llama3(plain: Array, settings: dict[str, Any]) -> Array:
    cycles = settings["original_max_position_embeddings"] * plain / math.tau
    extent = np.interp(cycles, [settings["low_freq_factor"], settings["high_freq_factor"]], [1, 0])
    return _slowed(plain, settings["factor"], extent)


def _yarn(plain: Array, theta: float, settings: dict[str, Any]) -> Array:
    trained = settings.get("original_max_position_embeddings") or settings["max_position_embeddings"]

    def pair_that_makes(cycles: float) -> float:
        return len(plain) * math.log(trained / (cycles * math.tau), theta)

    first = pair_that_makes(settings.get("beta_fast") or 32)
    last = pair_that_makes(settings.get("beta_slow") or 1)
    if settings.get("truncate", True):
        first, last = math.floor(first), math.ceil(last)
    ends = np.clip([first, last], 0, 2 * len(plain) - 1)
    return _slowed(plain, settings["factor"], np.interp(np.arange(len(plain)), ends, [0, 1]))


def _yarn_gain(settings: dict[str, Any]) -> float:
    if settings.get("attention_factor") is not None:
        return float(settings["attention_factor"])
    growth = 0.1 * math.log(max(settings["factor"], 1))
    if settings.get("mscale") and settings.get("mscale_all_dim"):
        return float((1 + growth * settings["mscale"]) / (1 + growth * settings["mscale_all_dim"]))
    return 1 + growth

"""GPT-2 on a device: its weights, its paged cache of keys and values, and greedy generation."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from checkpoint import Array, Checkpoint

import tilestitch as ts

PAGE = 128  # As in sizes.h.


class Gpt2:
    """The first `layers` layers, by default all, with a cache for `sequences` sequences of full length."""

    def __init__(
        self, checkpoint: Checkpoint, device: ts.Device, *, layers: int | None = None, sequences: int = 1
    ) -> None:
        layers = layers or checkpoint.config["n_layer"]
        constants = checkpoint.constants(layers)
        self.context = int(constants["context"])
        self.program = device.load(Path(__file__).parent, constants=constants)

        pages = sequences * math.ceil(self.context / PAGE)
        cache = np.zeros((layers, pages, PAGE, 2 * int(constants["width"])), np.float32)
        arrays = checkpoint.arguments(layers) | {"cache": cache}
        self._resident = {name: device.tensor(array) for name, array in arrays.items()}
        self._free_pages = list(range(pages))

    def forward(
        self, tokens: Sequence[int], start: int, pages: Sequence[int], **files: Any
    ) -> dict[str, Array]:
        """Appends to the `start` tokens in `pages`. Gives each token's `hidden`, and the last's `logits`.

        `files` are the `trace`, `report` or `graph` to write.
        """
        arguments = {"tokens": np.array(tokens, np.int32), "start": start, "pages": np.array(pages, np.int32)}
        return self.program.run(arguments | self._resident, **files)

    def generate(self, prompt: Sequence[int], **files: Any) -> Iterator[int]:
        """Yields the likeliest next token until the context is full. `files` show the prompt's run."""
        if not 0 < len(prompt) <= self.context:
            raise ValueError(f"the prompt has {len(prompt)} tokens; give from 1 to {self.context}")
        pages: list[int] = []
        tokens, start = prompt, 0
        try:
            while (end := start + len(tokens)) <= self.context:
                while len(pages) * PAGE < end:
                    if not self._free_pages:
                        raise MemoryError("the cache is full: close a generator, or ask for more sequences")
                    pages.append(self._free_pages.pop())
                token = int(self.forward(tokens, start, pages, **files)["logits"].argmax())
                yield token
                tokens, start, files = [token], end, {}
        finally:
            self._free_pages += pages

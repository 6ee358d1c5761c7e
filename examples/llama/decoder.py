"""A Llama-family model on a device: its weights, its paged cache, and greedy generation."""

import dataclasses
import math
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from architecture import PAGE
from numpy.typing import NDArray
from shard import Shard
from weights import DTYPES, EMBEDDING, HEAD, Checkpoint, quantize

import tilestitch as ts

DEFAULT_CONTEXT = 2048


class Feed(NamedTuple):
    """Tokens to append to a sequence, which has `start` tokens in `pages` already."""

    tokens: Sequence[int]
    start: int
    pages: Sequence[int]


class Llama:
    """A model whose cache has room for `sequences` sequences of `context` tokens, or more short ones.

    On a device with a group, each rank holds a share of it. All make the same calls, with the same results.
    """

    def __init__(
        self,
        checkpoint: Checkpoint,
        device: ts.Device,
        *,
        int8: bool = False,
        sequences: int = 1,
        context: int | None = None,
    ) -> None:
        shard = Shard(checkpoint.architecture, device.rank, device.ranks)
        longest, sizes = checkpoint.longest_context, checkpoint.architecture
        self.context = min(DEFAULT_CONTEXT, longest) if context is None else context
        if not 0 < self.context <= longest:
            raise ValueError(f"the context is {context} tokens; give from 1 to {longest} for this model")
        if sequences < 1:
            raise ValueError(f"the cache is for {sequences} sequences; give at least 1")
        self.vocabulary = sizes.vocabulary
        self._table_width = math.ceil(self.context / PAGE)
        self._pages = sequences * self._table_width
        self._free_pages = list(range(self._pages))

        choices = {"precision": list(DTYPES.values()).index(checkpoint.dtype), "int8": int8}
        self.program = device.load(Path(__file__).parent, dataclasses.asdict(sizes) | choices, replay=True)
        cache = np.zeros((sizes.layers, self._pages, shard.kv_heads, PAGE, sizes.head_size), checkpoint.dtype)
        arrays = {"keys": cache, "values": cache, "turns": checkpoint.rope.turns(self._table_width * PAGE)}
        self.resident = {name: device.tensor(array) for name, array in arrays.items()}
        self.resident |= _upload_weights(checkpoint, device, shard, int8)

    def forward(self, feeds: Sequence[Feed], **files: Any) -> NDArray[np.float32]:
        """Runs the feeds as one batch, and gives a row of logits for the last token of each.

        `files` are the `trace`, `report` or `graph` to write.
        """
        self._check(feeds)
        table = np.zeros((len(feeds), self._table_width), np.int32)
        tokens: list[int] = []
        positions: list[int] = []
        slots: list[int] = []
        for row, feed in zip(table, feeds, strict=True):
            row[: len(feed.pages)] = feed.pages
            places = range(feed.start, feed.start + len(feed.tokens))
            tokens.extend(feed.tokens)
            positions.extend(places)
            slots.extend(feed.pages[place // PAGE] * PAGE + place % PAGE for place in places)
        counts = [len(feed.tokens) for feed in feeds]
        lists = {"tokens": tokens, "positions": positions, "slots": slots, "counts": counts}
        batch = {name: np.array(numbers, np.int32) for name, numbers in lists.items()} | {"pages": table}
        return self.program.run(self.resident | batch, **files)["logits"]

    def generate(
        self, prompts: Sequence[Sequence[int]], stops: Collection[int] = (), **files: Any
    ) -> Iterator[dict[int, int]]:
        """Yields, by the number of its prompt, the likeliest next token of each sequence that goes on.

        A sequence ends after one of `stops`, or when its context is full. `files` show the prompts' run.
        """
        self._check_prompts(prompts)
        pages: dict[int, list[int]] = {number: [] for number in range(len(prompts))}
        feeds = {number: Feed(prompt, 0, pages[number]) for number, prompt in enumerate(prompts)}
        try:
            while feeds:
                for number, feed in feeds.items():
                    self._grow(pages[number], feed.start + len(feed.tokens))
                logits = self.forward(list(feeds.values()), **files)
                chosen = dict(zip(feeds, logits.argmax(axis=1).tolist(), strict=True))
                yield dict(chosen)
                files = {}
                for number, token in chosen.items():
                    length = feeds[number].start + len(feeds[number].tokens)
                    if token in stops or length == self.context:
                        del feeds[number]
                        self._free_pages += pages.pop(number)
                    else:
                        feeds[number] = Feed([token], length, pages[number])
        finally:
            for held in pages.values():
                self._free_pages += held

    def _grow(self, pages: list[int], length: int) -> None:
        while len(pages) * PAGE < length:
            if not self._free_pages:
                raise MemoryError("the cache is full: close a generator, or ask for more sequences")
            pages.append(self._free_pages.pop())

    def _check_prompts(self, prompts: Sequence[Sequence[int]]) -> None:
        if len(prompts) == 0:
            raise ValueError("there is no prompt; give one or more")
        for number, prompt in enumerate(prompts):
            if not 0 < len(prompt) <= self.context:
                raise ValueError(f"prompt {number} has {len(prompt)} tokens; give from 1 to {self.context}")

    def _check(self, feeds: Sequence[Feed]) -> None:
        """The kernels trust these numbers, and a wrong one would have them stray from their tensors."""
        if len(feeds) == 0:
            raise ValueError("there is no sequence; give one or more")
        owners: dict[int, int] = {}
        for number, (tokens, start, pages) in enumerate(feeds):
            where, end = f"sequence {number}", start + len(tokens)
            if not 0 <= start < end <= self.context:
                raise ValueError(
                    f"{where} has {len(tokens)} tokens from position {start} on; "
                    f"give one or more that fit the context of {self.context}"
                )
            needed = math.ceil(end / PAGE)
            if not needed <= len(pages) <= self._table_width:
                raise ValueError(f"{where} has {len(pages)} pages; give from {needed} to {self._table_width}")
            _check_indices(where, "token", tokens, self.vocabulary)
            _check_indices(where, "page", pages, self._pages)
            for page in pages:
                if page in owners:
                    raise ValueError(f"{where} has page {page}, as sequence {owners[page]} has; list it once")
                owners[page] = number


def _check_indices(where: str, noun: str, indices: Sequence[int], count: int) -> None:
    for index in indices:
        if not isinstance(index, int | np.integer) or not 0 <= index < count:
            raise ValueError(f"{where} has the {noun} {index!r}; give whole numbers from 0 to {count - 1}")


def _upload_weights(
    checkpoint: Checkpoint, device: ts.Device, shard: Shard, int8: bool
) -> dict[str, ts.DeviceTensor]:
    weights: dict[str, ts.DeviceTensor] = {}
    for name, stored in checkpoint.tensors.items():
        rows = shard.rows_of(name)
        is_tied_head = name == HEAD and stored == checkpoint.tensors[EMBEDDING]
        if int8 and len(stored.shape) == 2 and name != EMBEDDING:
            whole, scales = quantize(checkpoint.read(name)[rows])
            weights[name] = device.tensor(whole)
            weights[name.removesuffix("weight") + "scale"] = device.tensor(scales)
        elif not is_tied_head:
            weights[name] = device.tensor(checkpoint.read(name)[rows])
    if HEAD not in weights:  # It shares the embedding's memory.
        weights[HEAD] = weights[EMBEDDING][shard.rows_of(HEAD)]
    return weights

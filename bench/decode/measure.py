"""What it costs to submit one step of a decoder, whose position changes with each token."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from figures import Figure

import tilestitch as ts

FOLDER = Path(__file__).parent / "program"
LAYERS = 30
POSITIONS = 512
# In the order of Way in program.cpp.
WAYS = ["plain loops", "each layer through g.call"]


class Decoder:
    """On one thread, so that the time is all of the submitting and none of it is hidden."""

    def __init__(self, way: str, replay: bool) -> None:
        self.program = ts.Device(threads=1).load(FOLDER, replay=replay)
        x = np.ones((1, 576), np.uint32)
        cache = np.ones((LAYERS, 2, 3, POSITIONS, 64), np.uint32)
        weights = np.ones((LAYERS, 16), np.uint32)
        self.arguments = {"x": x, "cache": cache, "weights": weights, "way": WAYS.index(way)}
        self.seconds: list[float] = []

    def step(self, start: int) -> None:
        before = time.perf_counter()
        self.program(**self.arguments, start=start)
        self.seconds.append(time.perf_counter() - before)


def measure() -> Iterator[Figure]:
    """The peer stays at one position. With no `replay` its scalars then give no reason to reuse anything."""
    for way in WAYS:
        for replay in (False, True):
            ours, afresh = Decoder(way, replay), Decoder(WAYS[0], replay=False)
            for start in range(POSITIONS):
                ours.step(start)
                afresh.step(POSITIONS // 2)
            stats = ours.program.stats
            assert afresh.program.stats.reused == 0 and afresh.program.stats.edges == stats.edges
            seconds, peer_seconds = float(np.median(ours.seconds)), float(np.median(afresh.seconds))
            yield Figure(
                f"A token of {stats.tasks:,} tiny tasks, {way}" + (", replay=True" if replay else ""),
                f"{seconds * 1e6:.0f} µs, {stats.reused / stats.tasks:.0%} reused",
                f"{peer_seconds * 1e6:.0f} µs stitched afresh",
                peer_seconds / seconds,
            )

"""Efficiency against task length on the 64-wide stencil. Also draws build/efficiency.svg."""

from collections.abc import Iterator
from itertools import pairwise

import matplotlib.pyplot as plt
from figures import ROOT, Figure
from tasks.workload import THREADS, checked, load, time_ours, time_peer

ROUNDS = [2**power for power in range(4, 15)]
# Each run is about this many rounds of work, within limits on its tasks.
TOTAL_ROUNDS = 2**23
PLOT = ROOT / "build" / "efficiency.svg"
OURS = {"tilestitch": False, "tilestitch, replayed": True}
PEERS = {"OpenMP depend": "OpenMP", "StarPU": "StarPU", "oneTBB flow graph, prebuilt": "oneTBB"}


def shortest_efficient(lengths: list[float], efficiencies: list[float]) -> float:
    """The length from which efficiency stays at 50% or more, interpolated on a log scale."""
    if efficiencies[-1] < 0.5:
        return float("inf")
    for (short, low), (long, high) in reversed(list(pairwise(zip(lengths, efficiencies, strict=True)))):
        if low < 0.5:
            return float(short * (long / short) ** ((0.5 - low) / (high - low)))
    return lengths[0]


def plot(lengths: list[float], curves: dict[str, list[float]]) -> None:
    plt.rcParams["svg.fonttype"] = "none"
    figure, axes = plt.subplots(figsize=(7, 3.8), layout="constrained")
    for name, curve in curves.items():
        axes.semilogx(lengths, [100 * point for point in curve], "o-" if name in OURS else ".--", label=name)
    axes.axhline(50, color="grey", linewidth=0.7)
    axes.set(xlabel="Task length (ns)", ylabel=f"Efficiency on {THREADS} threads (%)", ylim=(0, 105))
    axes.legend(frameon=False)
    figure.savefig(PLOT, metadata={"Date": None})


def measure() -> Iterator[Figure]:
    programs = {name: load(replay) for name, replay in OURS.items()}
    lengths: list[float] = []
    curves: dict[str, list[float]] = {name: [] for name in OURS | PEERS}
    for rounds in ROUNDS:
        tasks = max(1024, min(16_384, TOTAL_ROUNDS // rounds))
        serial, expected = time_peer("serial", "stencil", tasks, rounds)
        lengths.append(serial / tasks * 1e9)
        measured = {name: time_ours(program, "stencil", tasks, rounds) for name, program in programs.items()}
        measured |= {name: time_peer(peer, "stencil", tasks, rounds) for name, peer in PEERS.items()}
        for name, result in measured.items():
            curves[name].append(serial / THREADS / checked(result, expected))
    plot(lengths, curves)

    shortest = {name: shortest_efficient(lengths, curve) for name, curve in curves.items()}
    for name, peer in zip(
        [*OURS, "tilestitch"], ["OpenMP depend", "oneTBB flow graph, prebuilt", "StarPU"], strict=True
    ):
        ours, theirs = shortest[name], shortest[peer]
        yield Figure(
            f"Shortest task at 50% efficiency: {name}",
            f"{ours:.0f} ns",
            f"{theirs:.0f} ns {peer}",
            theirs / ours,
        )

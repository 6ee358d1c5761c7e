"""Efficiency against task length on the 64-wide stencil. Also draws build/efficiency.svg."""

from collections.abc import Iterator
from itertools import pairwise

import matplotlib.pyplot as plt
from figures import Figure, plot_file
from tasks.workload import THREADS, Job, checked, load, time_ours, time_peer

ROUNDS = [2**power for power in range(4, 15)]
# Each run is about this many rounds of work, within limits on its tasks.
TOTAL_ROUNDS = 2**22
OURS = {"tilestitch": False, "tilestitch, replayed": True}
# One thread cannot pass 50%, and so neither can oneTBB's lightweight nodes, which all run on the caller's.
RIVAL_OF_PEER = {
    "GCC's OpenMP": "tilestitch",
    "LLVM's OpenMP": "tilestitch",
    "StarPU": "tilestitch",
    "oneTBB": "tilestitch, replayed",
}


def shortest_efficient(lengths: list[float], efficiencies: list[float]) -> float:
    """The length from which efficiency stays at 50% or more, interpolated on a log scale.

    If it never gets there, this is the longest that was tried.
    """
    if efficiencies[-1] < 0.5:
        return lengths[-1]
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
    figure.savefig(plot_file("efficiency"), metadata={"Date": None})


def best_of_peer(peer: str, job: Job) -> tuple[float, int]:
    """StarPU's submitting thread runs no tasks, so it gets the better of one and two workers beside it."""
    return min(
        time_peer(peer, threads, job) for threads in ((1, THREADS) if peer == "StarPU" else (THREADS,))
    )


def measure() -> Iterator[Figure]:
    programs = {name: load(replay) for name, replay in OURS.items()}
    lengths: list[float] = []
    curves: dict[str, list[float]] = {name: [] for name in [*OURS, *RIVAL_OF_PEER]}
    for rounds in ROUNDS:
        job = Job("stencil", max(1024, min(8192, TOTAL_ROUNDS // rounds)), rounds)
        serial, expected = time_peer("serial", 1, job)
        lengths.append(serial / job.tasks * 1e9)
        measured = {name: time_ours(program, job) for name, program in programs.items()}
        measured |= {peer: best_of_peer(peer, job) for peer in RIVAL_OF_PEER}
        for name, result in measured.items():
            curves[name].append(serial / THREADS / checked(result, expected))
    plot(lengths, curves)

    shortest = {name: shortest_efficient(lengths, curve) for name, curve in curves.items()}
    texts = {name: f"{'over ' if curves[name][-1] < 0.5 else ''}{shortest[name]:.0f} ns" for name in curves}
    for peer, rival in RIVAL_OF_PEER.items():
        work = f"Shortest task at 50% efficiency, {'replayed' if OURS[rival] else 'stitched'}"
        yield Figure(work, texts[rival], f"{texts[peer]}, {peer}", shortest[peer] / shortest[rival])

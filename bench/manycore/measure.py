"""A MODEL of a 64-core host: the real scheduler and thread pool, in virtual time, with this host's costs."""

import subprocess
from collections.abc import Iterator

from figures import PROGRAMS, Figure
from tasks.workload import THREADS, Job, checked, load, time_ours, time_peer

CORES = 64
TASK_NANOSECONDS = 2000
TASKS = 131_072
# In the order of graphs.h.
PATTERNS = [
    "independent",
    "a 1,024-wide stencil",
    "chains of 32",
    "a barrier after every 4,096",
    "a chain of tasks of 4,096 blocks",
]
FAR_TRANSFER = 150  # Assumed: the cores of a large host may be further apart than any two here.
CHECKED_ROUNDS = 1024  # About as long as the modelled tasks.

Costs = dict[str, float]


def host_costs(program: str) -> Costs:
    lines = subprocess.check_output([PROGRAMS / program], text=True).splitlines()
    return {name: float(nanoseconds) for name, nanoseconds in map(str.split, lines)}


def model(costs: Costs, pattern: str, **changes: float) -> tuple[float, float]:
    """How many cores are in a task on average, and the share of the time that the busiest line is moving."""
    settings = {"cores": CORES, "task": TASK_NANOSECONDS, "tasks": TASKS, "pattern": PATTERNS.index(pattern)}
    arguments = [f"{name}={value}" for name, value in (costs | settings | changes).items()]
    busy, busiest_line = subprocess.check_output([PROGRAMS / "manycore_model", *arguments]).split()
    return float(busy), float(busiest_line)


def many_cores(work: str, costs: Costs, pattern: str, **changes: float) -> Figure:
    busy, busiest_line = model(costs, pattern, **changes)
    ours = f"{busy:.0f} cores in a task; the busiest line moves {busiest_line:.0%} of the time"
    return Figure(f"Model: {work}", ours, f"All {CORES}", busy / CORES)


def against_this_host(costs: Costs) -> Figure:
    job = Job("independent", 16_384, CHECKED_ROUNDS, repeats=10)
    serial, expected = time_peer("serial", 1, job)
    measured = serial / checked(time_ours(load(replay=True), job), expected)
    modelled, _ = model(costs, "independent", cores=THREADS, task=serial / job.tasks * 1e9, tasks=job.tasks)
    work = f"Model of {THREADS} cores: replayed, independent"
    return Figure(work, f"{modelled:.2f} cores in a task", f"{measured:.2f}, measured", modelled / measured)


def measure() -> Iterator[Figure]:
    costs = host_costs("manycore_costs") | host_costs("manycore_submitter")
    costs["submit"] = costs["replayed"]
    for pattern in PATTERNS:
        yield many_cores(f"replayed, {pattern}", costs, pattern)
    stencil = PATTERNS[1]
    yield many_cores(f"that stencil, if a line took {FAR_TRANSFER} ns", costs, stencil, transfer=FAR_TRANSFER)
    yield many_cores("that stencil, stitched", costs, stencil, submit=costs["stitched"], tasks=TASKS // 4)
    yield against_this_host(costs)
    for name, work in [
        ("stitched", "submitting a task, stitched"),
        ("replayed", "submitting a task, replayed"),
        ("scheduling", "linking, queueing and finishing a task"),
        ("transfer", "moving a cache line"),
        ("wake_up", "waking a thread"),
    ]:
        yield Figure(
            f"Measured for the model: {work}",
            f"{costs[name]:.0f} ns",
            f"A task, {TASK_NANOSECONDS} ns",
            costs[name] / TASK_NANOSECONDS,
            lower_is_better=True,
        )

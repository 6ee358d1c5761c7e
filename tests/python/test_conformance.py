"""What every device must do alike: the CPU, and both emulated chips over all three launch paths."""

import json
import os
import runpy
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from folders import EXAMPLES

import tilestitch as ts

FOLDER = Path(__file__).parent / "programs" / "conformance"
STEPS, BLOCKS, SCRATCH, COLLATZ, MATMUL, LIBM, MISBEHAVE, THROW = range(8)
TARGETS = ["cpu", *(f"{chip} {path}" for chip in ("a2a3", "a5") for path in ("rts", "acl", "legacy"))]


def open_device(target, **options):
    name, _, path = target.partition(" ")
    with mock.patch.dict(os.environ, TILESTITCH_LAUNCH=path):
        return ts.Device(name, emulate=bool(path), **options)


@pytest.fixture(scope="module", params=TARGETS)
def target(request):
    return request.param


@pytest.fixture(scope="module")
def device(target):
    return open_device(target)


@pytest.fixture(scope="module")
def program(device):
    return device.load(FOLDER)


def random_steps(seed, count=300, size=96):
    """Rows of (kernel, source start, state start, length), and data for them."""
    rng = np.random.default_rng(seed)
    lengths = rng.integers(1, 12, count)
    columns = [
        rng.integers(0, 3, count),
        rng.integers(0, size - lengths),
        rng.integers(0, size - lengths),
        lengths,
    ]
    return np.stack(columns, axis=1).astype(np.int32), rng.integers(0, 2**32, (2, size), dtype=np.uint32)


def run_in_order(steps, source, state):
    for kernel, start, to, length in steps:
        for i in range(length):
            read, old = int(source[start + i]), int(state[to + i])
            state[to + i] = (old + read if kernel == 2 else 3 * old + read + 1) % 2**32


def test_column_sums_example(device):
    x = np.random.default_rng(0).standard_normal((300, 20), dtype=np.float32)
    program = device.load(EXAMPLES / "column_sums", constants={"columns": 20})
    np.testing.assert_allclose(program(x=x, scale=0.5)["total"], 0.5 * x.sum(axis=0), atol=1e-4)
    assert program.stats.tasks == 5


def test_matmul_example(device):
    a, b = np.random.default_rng(0).standard_normal((2, 300, 300), dtype=np.float32)
    program = device.load(EXAMPLES / "matmul", constants={"split": 100})
    np.testing.assert_allclose(program(a=a, b=b)["c"], a.astype(np.float64) @ b, atol=2e-4)


def test_attention_example(device):
    q, k, v = np.random.default_rng(0).standard_normal((3, 3, 385, 64), dtype=np.float32)
    expected = runpy.run_path(EXAMPLES / "attention" / "run.py")["attention"](q.astype(np.float64), k, v)
    np.testing.assert_allclose(device.load(EXAMPLES / "attention")(q=q, k=k, v=v)["out"], expected, atol=1e-5)


@pytest.mark.parametrize("views", ["apart", "same", "shifted", "interleaved", "reversed"])
def test_tasks_run_as_if_in_written_order(program, views):
    def split(memory):
        flat = memory.reshape(-1)
        return {
            "apart": (memory[0], memory[1]),
            "same": (memory[0], memory[0]),
            "shifted": (flat[17:113], memory[0]),
            "interleaved": (flat[::2], flat[1::2]),
            "reversed": (memory[0, ::-1], memory[0]),
        }[views]

    steps, memory = random_steps(len(views))
    expected = memory.copy()
    run_in_order(steps, *split(expected))
    source, state = split(memory)
    program(scenario=STEPS, steps=steps, source=source, state=state)
    np.testing.assert_array_equal(memory, expected)


def test_edges_are_the_cpus_and_the_trace_has_every_task(program, tmp_path):
    steps, memory = random_steps(1)
    graphs = []
    for each in program, ts.Device("cpu").load(FOLDER):
        arguments = {"scenario": STEPS, "steps": steps, "source": memory[0], "state": memory[1]}
        each.run(arguments, graph=tmp_path / "graph.json", trace=tmp_path / "trace.json")
        edges = json.loads((tmp_path / "graph.json").read_text())["edges"]
        graphs.append((each.stats.edges, [(edge["from"], edge["to"], edge["reason"]) for edge in edges]))
        events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
        assert (
            sum(event["ph"] == "X" and event["name"] in ("mix", "mix_on_cube", "add") for event in events)
            == 300
        )
    assert graphs[0] == graphs[1]


@pytest.mark.parametrize("option", ["serial", "deterministic"])
def test_ordered_modes(target, option):
    program = open_device(target, **{option: True}).load(FOLDER)
    steps, memory = random_steps(2, count=60)
    expected = memory.copy()
    run_in_order(steps, *expected)
    program(scenario=STEPS, steps=steps, source=memory[0], state=memory[1])
    np.testing.assert_array_equal(memory, expected)
    assert (program(scenario=BLOCKS, count=5)["seen"] == 5).all()


@pytest.mark.parametrize("count", [1, 100])
def test_every_core_of_every_block_runs_once(program, count):
    results = program(scenario=BLOCKS, count=count)
    np.testing.assert_array_equal(results["seen"], np.full((count, 3), count))
    assert results["wide"][0] == 3 * count * 0xFFFFFFFF
    assert results["narrow"][0] == 3 * count % 256
    assert results["halves"][0] == 1.5 * count


@pytest.mark.parametrize(("size", "rounds"), [(8, 500), (1 << 20, 12)])
def test_scratch_comes_on_demand_and_zeroed(program, size, rounds):
    x = np.arange(8, dtype=np.uint32)
    np.testing.assert_array_equal(
        program(scenario=SCRATCH, x=x, size=size, rounds=rounds)["sum"], rounds * (x + 1)
    )


def test_replay(device):
    program = device.load(FOLDER, replay=True)
    for turn in range(3):
        x = np.arange(8, dtype=np.uint32) * turn
        np.testing.assert_array_equal(program(scenario=SCRATCH, x=x, size=8, rounds=4)["sum"], 4 * (x + 1))
        assert program.stats.replayed == (turn > 0)


def test_edges_are_reused_while_a_scalar_changes(device):
    program = device.load(FOLDER)
    x = np.arange(8, dtype=np.uint32)
    for rounds in range(1, 6):
        result = program(scenario=SCRATCH, x=x, size=8, rounds=rounds)
        np.testing.assert_array_equal(result["sum"], rounds * (x + 1))
    # `sum` is used more often in each run, so only the tasks that keep to scratch need no stitching.
    assert (program.stats.tasks, program.stats.reused, program.stats.replayed) == (10, 5, False)


def test_results_steer_the_program_and_device_tensors_keep_them(device, program):
    value = device.tensor(np.array([27], np.int64))
    assert program(scenario=COLLATZ, value=value)["steps"].shape == (111,)
    assert value.numpy() == [1]
    assert program(scenario=COLLATZ, value=value)["steps"].shape == (0,)


def test_cube_and_vector_cores_work_together(program):
    for seed in range(3):
        x = np.random.default_rng(seed).standard_normal((16, 16), dtype=np.float32)
        np.testing.assert_allclose(program(scenario=MATMUL, x=x)["y"], 2 * x @ x, atol=1e-4)


@pytest.mark.parametrize("size", [0, 30])
def test_plain_kernels_have_constants_and_libm(program, size):
    x = np.linspace(0, 3, size, dtype=np.float32)
    expected = np.resize([0.25, 1.5, -3.75], size) * np.sin(x)
    np.testing.assert_allclose(program(scenario=LIBM, x=x)["y"], expected, atol=1e-5)


@pytest.mark.parametrize(
    ("error", "message", "arguments"),
    [
        (
            ts.ArgumentError,
            "must hold float32, but it holds int32",
            {"scenario": LIBM, "x": np.ones(2, np.int32)},
        ),
        (ts.ArgumentError, "did you mean 'count'", {"scenario": BLOCKS, "cuont": 1}),
        (ts.RunError, "no such scenario", {"scenario": THROW}),
        (
            ts.RunError,
            r"program.cpp:\d+: slice",
            {"scenario": SCRATCH, "x": np.ones(9, np.uint32), "size": 1, "rounds": 1},
        ),
        (
            ts.RunError,
            "out of memory",
            {"scenario": SCRATCH, "x": np.ones(9, np.uint32), "size": 2**40, "rounds": 1},
        ),
    ],
)
def test_a_mistake_is_named_and_costs_nothing(program, error, message, arguments):
    with pytest.raises(error, match=message):
        program(**arguments)
    assert program(scenario=BLOCKS, count=2)["narrow"][0] == 6

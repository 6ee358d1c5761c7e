"""The examples against NumPy, at sizes that fill their tiles and sizes that do not."""

import json
import runpy
import subprocess
from pathlib import Path

import numpy as np
import pytest
from folders import EXAMPLES
from rank_groups import MPIEXEC, launcher

import tilestitch as ts

attention_in_numpy = runpy.run_path(EXAMPLES / "attention" / "run.py")["attention"]

DEVICES = {
    "threads": {"threads": 3},
    "check": {"check": True},
    "check-a5": {"name": "cpu-a5", "check": True},
    "emulated-a2a3": {"name": "a2a3", "emulate": True},
    "emulated-a5": {"name": "a5", "emulate": True},
}


@pytest.fixture(scope="module", params=DEVICES)
def device(request):
    return ts.Device(**DEVICES[request.param])


def random(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


@pytest.mark.parametrize("rows", [0, 1, 64, 1000])
def test_column_sums(device, rows):
    x = random(rows, 20)
    total = device.load(EXAMPLES / "column_sums", constants={"columns": 20})(x=x, scale=0.5)["total"]
    np.testing.assert_allclose(total, 0.5 * x.sum(axis=0, dtype=np.float64), atol=1e-4)


@pytest.mark.parametrize(
    ("m", "k", "n"), [(1, 1, 1), (128, 128, 128), (256, 1024, 384), (900, 501, 257), (3, 0, 5), (0, 4, 4)]
)
def test_matmul(device, m, k, n):
    a, b = random(m, k), random(n, k).T
    c = device.load(EXAMPLES / "matmul")(a=a, b=b)["c"]
    np.testing.assert_allclose(c, a.astype(np.float64) @ b, atol=2e-4)


def test_matmul_splits_k_among_tasks():
    a, b = random(128, 1000), random(1000, 300)
    program = ts.Device().load(EXAMPLES / "matmul", constants={"split": 100})
    np.testing.assert_allclose(program(a=a, b=b)["c"], a.astype(np.float64) @ b, atol=2e-4)
    assert program.stats.tasks == 10 * 2


@pytest.mark.parametrize("shape", [(1, 1, 1), (2, 128, 64), (3, 385, 64), (1, 300, 128), (2, 131, 21)])
def test_attention(device, shape):
    q, k, v = random(3, *shape)
    out = device.load(EXAMPLES / "attention")(q=q, k=k, v=v)["out"]
    np.testing.assert_allclose(out, attention_in_numpy(q.astype(np.float64), k, v), atol=1e-5)


def test_attention_with_scores_whose_exponential_overflows(device):
    q, k, v = random(3, 1, 300, 16)
    q *= 200
    out = device.load(EXAMPLES / "attention")(q=q, k=k, v=v)["out"]
    np.testing.assert_allclose(out, attention_in_numpy(q.astype(np.float64), k, v), atol=1e-3)


@pytest.mark.parametrize(
    ("example", "shapes", "message"),
    [
        ("matmul", {"a": (2, 3), "b": (4, 2)}, "a must be M x K and b K x N"),
        ("matmul", {"a": (3,), "b": (3, 2)}, "a must be M x K and b K x N"),
        ("matmul", {"a": (2, 65536), "b": (65536, 1)}, "at most 65535"),
        ("attention", dict.fromkeys("qkv", (4, 8)), "heads x tokens x size"),
        ("attention", {"q": (1, 4, 8), "k": (1, 4, 8), "v": (1, 5, 8)}, "differ in shape"),
        ("attention", dict.fromkeys("qkv", (1, 4, 129)), "from 1 to 128"),
    ],
)
def test_wrong_shapes_are_refused(example, shapes, message):
    with pytest.raises(ts.ArgumentError, match=message):
        ts.Device().load(EXAMPLES / example)(**{name: random(*shape) for name, shape in shapes.items()})


def test_column_sums_refuses_another_number_of_columns():
    with pytest.raises(ts.ArgumentError, match="columns"):
        ts.Device().load(EXAMPLES / "column_sums", constants={"columns": 20})(x=random(4, 8), scale=1)


@pytest.mark.parametrize("example", ["add", "column_sums", "matmul", "attention"])
def test_run_script_prints_a_small_error(example, capsys):
    runpy.run_path(str(EXAMPLES / example / "run.py"), run_name="__main__")
    error = capsys.readouterr().out.split("against NumPy: ")[1].split()[0]
    assert float(error.rstrip(",")) < 1e-3


@pytest.mark.alone
def test_a_matmul_overlaps_its_all_reduce(tmp_path):
    words = [*launcher("mpi", 2), EXAMPLES / "matmul_all_reduce/run.py", tmp_path / "r.html"]
    error = subprocess.check_output(words, text=True, timeout=120).split("against NumPy: ")[1].split()[0]
    assert float(error.rstrip(",")) < 1e-3

    run = json.loads(
        (tmp_path / "r.html").read_text().split('type="application/json">')[1].split("</script>")[0]
    )
    lanes = run["about"]["lanes"]
    products = [piece for piece in run["slices"] if lanes[piece[1]]["isCore"]]
    sums = [piece for piece in run["slices"] if not lanes[piece[1]]["isCore"]]
    assert len(products) == len(sums) == 2 * 16
    for rank in range(2):
        first_sum = min(begin for _, lane, begin, _ in sums if lanes[lane]["rank"] == rank)
        assert first_sum < max(begin for _, lane, begin, _ in products if lanes[lane]["rank"] == rank)


def test_a_cpp_host_passes_its_communicator(tmp_path):
    library, host = ts.PREFIX / "lib", tmp_path / "mpi_host"
    flags = [f"-I{ts.PREFIX}/include", f"-L{library}", f"-Wl,-rpath,{library}", "-ltilestitch", "-o", host]
    subprocess.run([Path(MPIEXEC).with_name("mpicxx"), EXAMPLES / "mpi_host/main.cpp", *flags], check=True)
    for sharing in "01":
        words = [MPIEXEC, "-n", "3", "-genv", "TILESTITCH_SHARE_WINDOWS", sharing, host, EXAMPLES]
        assert subprocess.check_output(words, text=True, timeout=120) == f"{256 * (1 + 4 + 9)} from 3 ranks\n"

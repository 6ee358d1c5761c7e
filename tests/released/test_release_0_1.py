"""The interface of release 0.1.0, used as that release's users wrote it. See README.md."""

import ctypes
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import tilestitch as ts

HERE = Path(__file__).resolve().parent
EVERYTHING = HERE / "everything"
SPECIALIZE = HERE / "examples" / "specialize"
MANIFEST = SPECIALIZE / "pool_manifest.json"
CONSTANTS = {"blocks": 2}
PINS = {"gain": HERE / "pinned"}
PIN = f"gain={HERE / 'pinned'}"
X = np.arange(32, dtype=np.float32).reshape(2, 16)
TILING = np.int32([8, 8, 3])


@pytest.fixture(autouse=True)
def _surroundings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TILESTITCH_CACHE_SIZE", "1G")


@pytest.fixture
def _toolkit(monkeypatch):
    """Only where needed: it is part of the cache's keys, and the emulator's runtime is slow to build."""
    monkeypatch.setenv("ASCEND_HOME_PATH", str(SPECIALIZE / "toolkit"))


def output_of(*words, code=0):
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True, timeout=600)
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout


def tilestitch(*words, code=0):
    return output_of(Path(sys.executable).with_name("tilestitch"), *words, code=code)


def with_keys_of(stored, today):
    """Today's JSON without the keys that later releases added."""
    if isinstance(stored, dict):
        return {key: with_keys_of(value, today[key]) for key, value in stored.items()}
    if isinstance(stored, list):
        return [with_keys_of(*pair) for pair in zip(stored, today, strict=True)]
    return today


def assert_contains(text, name):
    stored = json.loads((HERE / "stored" / name).read_text())
    assert with_keys_of(stored, json.loads(text)) == stored


def assert_is_the_stored_plan(plan):
    private = os.path.commonpath([plan["output"], plan["patches"][0]["file"]])
    assert_contains(json.dumps(plan).replace(str(HERE), "HERE").replace(private, "PRIVATE"), "plan.json")


def assert_shows_the_run():
    assert_contains(Path("graph.json").read_text(), "graph.json")
    assert "scale" in {
        event.get("name") for event in json.loads(Path("trace.json").read_text())["traceEvents"]
    }
    assert "<html" in Path("report.html").read_text()


def assert_pools(elf):
    image, means, workspace = np.ones((3, 8, 8), np.float32) * 2
    means[:] = 0
    pointers = (ctypes.c_void_p(array.ctypes.data) for array in (image, means, workspace))
    ctypes.CDLL(os.path.abspath(elf)).pool(*pointers, None)
    assert means.ravel().tolist() == [2] * 36 + [0] * 28


@pytest.mark.parametrize(
    "options",
    [
        {"name": "cpu", "threads": 2, "timeout": 60},
        {"name": "cpu-a5", "check": True, "serial": True},
        {"name": "a2a3:0", "emulate": True},
    ],
    ids=lambda options: options["name"],
)
def test_a_program_runs_from_python(options):
    device = ts.Device(**options, deterministic=True)
    program = device.load(EVERYTHING, CONSTANTS, PINS, True, verbose=False, progress=lambda *_: None)
    assert isinstance(program, ts.Program)
    state = np.int32([5, 5])
    files = {"graph": "graph.json", "trace": Path("trace.json"), "report": "report.html"}
    results = program.run(arguments={"x": X, "by": 2}, spare={"state": state, "by": 9, "other": 1}, **files)
    assert results["state"] is state
    assert (state.tolist(), results["y"].tolist(), results["total"]) == ([6, 6], (6 * X).tolist(), 1440)
    assert_shows_the_run()

    resident = device.tensor(array=state)
    assert isinstance(resident, ts.DeviceTensor)
    assert (resident.shape, resident.dtype) == ((2,), np.int32)
    for _ in range(2):
        assert program(x=np.asfortranarray(X), state=resident, by=np.float32(1))["total"] == 720
    assert resident.numpy().tolist() == [8, 8]
    stats = program.stats
    assert isinstance(stats, ts.Stats)
    assert (stats.tasks, stats.edges > 0, stats.seconds > 0, stats.replayed) == (6, True, True, True)


def test_building_reading_and_errors_from_python():
    pins = {"gain": f"{PINS['gain']}@{ts.pin_digest(prefix='gain', folder=PINS['gain'])}"}
    how = {"folder": EVERYTHING, "constants": {"blocks": 2, "reads": True}, "pins": pins}
    ts.build(**how, device="cpu", emulate=False, verbose=True, progress=None)
    program = ts.Device().load(**how, replay=False)
    assert program(x=X, state=np.int32([2, 0]), by=1)["flags"].tolist() == [False] * 3

    with pytest.raises(ts.ArgumentError, match="x must be 2 x 16"):
        program(x=X[0], state=np.int32([0, 0]), by=1)
    with pytest.raises(ts.RunError):
        program(x=X, state=np.int32([0]), by=1)
    with pytest.raises(ts.CompileError):
        ts.build(EVERYTHING, CONSTANTS)
    assert all(issubclass(error, ts.Error) for error in (ts.ArgumentError, ts.RunError, ts.CompileError))


def test_the_examples_compute_what_they_did():
    def run(example, constants=None, **arguments):
        return ts.Device("cpu").load(HERE / "examples" / example, constants=constants)(**arguments)

    q, k, v = np.random.default_rng(0).standard_normal((3, 1, 150, 128), np.float32)
    total = run("column_sums", {"columns": 128}, x=q[0], scale=0.5)["total"]
    np.testing.assert_allclose(total, 0.5 * q[0].sum(axis=0), atol=1e-4)
    scores = q[0] @ k[0].T
    np.testing.assert_allclose(run("matmul", a=q[0], b=k[0].T)["c"], scores, atol=1e-3)
    weights = np.tril(np.exp(scores / np.sqrt(128)))
    expected = weights @ v / weights.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(run("attention", q=q, k=k, v=v)["out"], expected, atol=1e-4)


@pytest.mark.usefixtures("_toolkit")
def test_specializing_from_python():
    request = {"manifest": MANIFEST, "kernel": "pool", "arguments": {3: TILING}, "options": ["-DA"]}
    request |= {"super_kernel": False, "sk_options": []}
    assert_is_the_stored_plan(ts.plan_specialization(**request))
    ts.specialize(MANIFEST, "pool", {3: TILING.tobytes()}, "pool.elf", options=["-DA"])
    again = ts.specialize(**request, out="again.elf", pins={}, jobs=1, timeout=300, verbose=False)
    assert isinstance(again, ts.Specialized)
    assert again.cached
    assert_pools("again.elf")


def test_run_and_build_commands():
    folder = [EVERYTHING, "--constant", "blocks=2", "--pin", PIN]
    tilestitch("build", *folder, "--device", "a2a3", "--emulate", "--verbose")
    tilestitch("build", *folder, "-v")
    np.save("x.npy", X)
    np.savez("state.npz", state=np.int32([5, 5]), unused=X)
    save_file({"state": np.int32([1, 1]), "x": X}, "all.safetensors")

    run = ["run", *folder, "x=x.npy", "state.npz"]
    files = ["--graph", "graph.json", "--trace", "trace.json", "--report", "report.html"]
    tilestitch(*run, "by=2e0", "--threads", 2, "--timeout", 60, "--deterministic", *files, "--out", "out.npz")
    assert np.load("out.npz")["total"] == 1440
    assert_shows_the_run()
    tilestitch(*run, "by=0x10", "--device", "a2a3", "--emulate", "--out", "out.safetensors", "--verbose")
    assert load_file("out.safetensors")["state"].tolist() == [6, 6]
    printed = tilestitch("run", *folder, "all.safetensors", "by=true", "--check", "--serial", "-v")
    assert "total: float32 ()\n720." in printed
    tilestitch(*run, code=2)
    tilestitch("build", EVERYTHING, "--constant", "blocks=2", code=1)


@pytest.mark.usefixtures("_toolkit")
def test_specialize_command():
    TILING.tofile("tiling.bin")
    words = ["specialize", MANIFEST, "--kernel", "pool", "--arg", "3=tiling.bin", "--option=-DA"]
    assert_is_the_stored_plan(json.loads(tilestitch(*words, "--plan", "--super-kernel", "--sk-option=-DB")))
    tilestitch(*words, "--out", "pool.elf", "--pin", PIN, "--jobs", 1, "--timeout", 300, "--verbose")
    tilestitch(*words, "--out", "pool.elf", "--pin", PIN, "-j", 2, "-v")
    assert_pools("pool.elf")


def test_doctor_cc_and_cache_commands(monkeypatch):
    assert output_of(sys.executable, "-m", "tilestitch", "--version").startswith("tilestitch ")
    assert "a2a3" in tilestitch("doctor", "--device", "a2a3", "--emulate")

    pin = tilestitch("cc", "--pin", PIN, "--digest").strip()
    assert pin == f"{PIN}@xxh128:3a0b54bb02ffdde3cfa742a2a0c0340f"
    Path("gain.cpp").write_text("#include <gain/gain.h>\nfloat gain = kGain;\n")
    tilestitch("cc", "--pin", pin, "--", "c++", "-c", "gain.cpp", "-o", "gain.o")
    assert Path("gain.o").exists()

    monkeypatch.setenv("TILESTITCH_CACHE", os.path.abspath("own cache"))
    for flags in ([], ["--trim"], ["--trim", "500M"], ["--clear"]):
        assert "own cache" in tilestitch("cache", *flags)


def test_scene_command_and_plugin():
    scene = HERE / "scene" / "scene.py"
    chosen = ["--case", "one", "--manual", "include", "--runtime", "tensormap_and_ringbuffer", "--level", 2]
    chosen += ["--platform", "a2a3sim", "--device", 0, "--max-parallel", 1, "--serial", "--threads", 2]
    chosen += ["--graph", "graph.json", "--report", "report.html", "--pin", PIN]
    only_here = ["--trace", "trace.json", "--timeout", 60, "--verbose", "--log-level", "warn", "-x"]
    assert "PASSED" in tilestitch("scene", scene, *chosen, *only_here, "--check")
    assert json.loads(Path("graph.json").read_text())["tasks"][0]["kernel"] == "fill"
    emulated = ["-p", "a2a3", "-d", 0, "--emulate", "--rounds", 2, "--skip-golden"]
    assert "PASSED" in tilestitch("scene", scene, *emulated)
    plugin = [sys.executable, "-m", "pytest", "-p", "tilestitch.pytest_scenes", "-p", "no:cacheprovider"]
    assert "1 passed" in output_of(*plugin, "--noconftest", scene, *chosen)


def test_cpp_hosts():
    output_of("cmake", "-S", HERE / "host", "-B", ".", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={ts.PREFIX}")
    output_of("cmake", "--build", ".")
    output_of("./host", HERE)
    assert output_of("cpp_host/cpp_host", HERE / "examples" / "column_sums") == "500 from 16 tasks\n"
    assert output_of("stitcher/stitcher") == "0 -> 2\n1 -> 2\n1 -> 3\n"
    assert output_of("tiles_alone/tiles_alone") == "3 x 14 = 42\n"

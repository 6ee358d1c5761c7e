"""What runs on the AICPU, built on the emulator by GCC 7.3: the version of CANN's compiler for it."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from folders import ROOT

import tilestitch as ts

GCC7 = ROOT / "build/gcc-7.3/bin/x86_64-conda_cos6-linux-gnu-g++"
VARIABLE = "TILESTITCH_EMULATOR_AICPU_CXX"
TESTS = Path(__file__).parent
PROGRAMS = [
    file.parent.relative_to(ROOT)
    for top in ("examples", "bench", "src/ascend", "tests/released")
    for file in sorted((ROOT / top).rglob("program.cpp"))
]
INCLUDES = {"torch_layer": [ROOT / "examples/llama"], "matmul_all_reduce": [ROOT / "examples/matmul"]}
CONSTANT_WITHOUT_DEFAULT = re.compile(r"TILESTITCH_CONSTANT\([^,()]+, (\w+)\)")

# A compiler's warning would reach every user of a real toolkit.
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(autouse=True)
def _gcc7(monkeypatch: pytest.MonkeyPatch) -> None:
    if not GCC7.exists():
        refuse = pytest.fail if os.environ.get("TILESTITCH_REQUIRE_GCC7") else pytest.skip
        refuse("GCC 7.3 is missing: run scripts/install-aicpu-compiler, which needs x86-64 and micromamba")
    monkeypatch.setenv(VARIABLE, str(GCC7))


@pytest.fixture
def own_cache(tmp_path_factory: pytest.TempPathFactory, monkeypatch: pytest.MonkeyPatch) -> Path:
    """The same for each test that asks, and with nothing for the AICPU from another compiler."""
    cache = tmp_path_factory.getbasetemp() / "gcc7-cache"
    for variable in ("TILESTITCH_CACHE", "TILESTITCH_TEST_CACHE"):
        monkeypatch.setenv(variable, str(cache))
    return cache


@pytest.mark.usefixtures("own_cache")
@pytest.mark.parametrize("folder", PROGRAMS, ids=str)
def test_every_program_compiles_and_links(folder: Path, tmp_path: Path) -> None:
    def left_out(parent: str, names: list[str]) -> list[str]:
        holds_kernels = Path(parent).name in ("vector", "cube", "mixed")
        return ["__pycache__", *(name for name in names if holds_kernels and name.endswith(".cpp"))]

    copy = shutil.copytree(ROOT / folder, tmp_path / "folder", ignore=left_out)
    include = [
        shutil.copytree(shared, tmp_path / shared.name, ignore=left_out)
        for shared in INCLUDES.get(folder.name, [])
    ]
    text = "".join(file.read_text() for file in [copy / "program.cpp", *copy.glob("*.h")])
    constants = dict.fromkeys(CONSTANT_WITHOUT_DEFAULT.findall(text), 64)
    ts.build(copy, constants, device="a2a3", emulate=True, include=include)


def test_short_floats_are_constexpr_and_the_cache_keeps_compilers_apart(
    monkeypatch: pytest.MonkeyPatch,
) -> None:
    monkeypatch.delenv(VARIABLE)
    device = ts.Device("a2a3", emulate=True)

    def version() -> tuple[int, ...]:
        return device.load(TESTS / "programs/short_floats", {"gain": 0.1})(gain=0.1)["compiler"].shape

    hosts = version()
    monkeypatch.setenv(VARIABLE, str(GCC7))
    assert version() == (7, 3) != hosts
    monkeypatch.delenv(VARIABLE)
    assert version() == hosts


def test_the_runtime_programs_and_a_scene_pass_their_tests(own_cache: Path, tmp_path: Path) -> None:
    """In a process of their own, since a device keeps the first dispatcher that it is sent."""
    files = ["test_conformance.py", "test_unused_arguments.py", "test_scene.py::test_features"]
    # Left out: what needs the CPU device, and the examples, whose time goes into compiling kernels.
    chosen = "(rts and a2a3 and not cpus and not example) or [npu or (test_features and not sim)"
    command = [sys.executable, "-m", "pytest", "-q", f"--basetemp={tmp_path}/inner", "-k", chosen]
    done = subprocess.run([*command, *files], cwd=TESTS, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr

    cached = [file.read_bytes() for file in own_cache.rglob("*") if file.is_file()]
    for part, symbol in {
        "the dispatcher": b"DynTileFwkBackendKernelServerInit",
        "the runtime": b"tilestitch_run\0",
        "a program": b".tilestitch.arguments",
        "a scene": b"aicpu_orchestration_entry",
    }.items():
        binaries = [entry for entry in cached if b"\x7fELF" in entry and symbol in entry]
        assert binaries, f"{part} was not built"
        assert all(re.search(rb"GCC: \([^)]*\) 7\.3\.0", binary) for binary in binaries), part

"""Scenes and scripts written for simpler. They run in child processes, which alone may import `simpler`."""

import importlib.util
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from folders import write

SCENES = Path(__file__).parent / "scenes"
FEATURES = SCENES / "features.py"
RIGHT_CASES = 13
HANG = 'extern "C" void kernel_entry(long*) { for (volatile int i = 1; i;) {} }'
NOTHING = 'extern "C" __aicore__ void kernel_entry(__gm__ int64_t*) {}'
# A scene elsewhere can start from the one in features.py.
PREFACE = f"""
import sys
sys.path.append({str(SCENES)!r})
import features
import pytest
from simpler_setup import SceneTestCase, scene_test
"""


def run_module(*words):
    command = [sys.executable, "-B", "-m", *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def scene(file, *words, platform="a2a3sim"):
    return run_module("tilestitch", "scene", file, "-p", platform, *words)


def variant(folder, body, level=2, name="variant.py"):
    declaration = (
        f'@scene_test(level={level}, runtime="host_build_graph")\nclass TestVariant(features.TestFeatures):'
    )
    return write(
        folder / name, f"{PREFACE}{declaration}\n    CASES = features.TestFeatures.CASES[:1]\n{body}\n"
    )


@pytest.mark.parametrize(
    ("platform", "flags"),
    [("a2a3sim", []), ("a2a3sim", ["--serial", "--rounds", "2"]), ("a2a3", ["--emulate"])],
)
def test_features(platform, flags):
    done = scene(FEATURES, *flags, platform=platform)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count(" PASSED\n") == RIGHT_CASES
    assert "warning" not in done.stderr
    assert "the graph's function ran 2 times" in done.stdout


def test_an_npus_kernels_are_checked_in_full_and_compiled_once(tmp_path):
    write(tmp_path / "nothing.cpp", NOTHING)
    file = with_incores(tmp_path, ["scopes"], {0: "nothing.cpp"})
    first, second = (
        scene(file, "--emulate", "--verbose", "--skip-golden", platform="a2a3") for _ in range(2)
    )
    assert (first.returncode, second.returncode) == (0, 0), first.stdout + first.stderr
    assert "compiling vector/" in first.stderr and "not checked in full" not in first.stderr
    assert "compiling" not in second.stderr


def test_check_lists_just_the_pairs_that_simpler_leaves_unordered():
    done = scene(FEATURES, "--check")
    assert done.stdout.count(" PASSED\n") == RIGHT_CASES, done.stdout
    pairs = [line for line in done.stderr.splitlines() if "unordered:" in line]
    assert len(pairs) == 3, done.stderr
    assert re.search(r"read after write .*task 0.* and get_tensor_data .*'x'", pairs[0])
    assert re.search(
        r"write after read .*'axpy' \(task 0, orchestration.cpp:\d+\) and 'axpy' \(task 1, .*'x'", pairs[1]
    )
    assert re.search(r"write after write .*task 0.*task 1.*'y'", pairs[2])


def test_check_follows_a_polled_word_between_the_cores_of_a_mixed_task(tmp_path):
    relay = """
    #include "intrinsic.h"
    #include "tensor.h"
    extern "C" __aicore__ void kernel_entry(__gm__ int64_t* args) {
      auto* y = reinterpret_cast<__gm__ float*>(reinterpret_cast<__gm__ ChipTensor*>(args[0])->buffer.addr);
      if (get_sub_block_id(args) != 0) return;
      __gm__ float *value = y, *ready = y + 16, *copy = y + 32;
      if (get_block_idx(args) == 1) {
        *value = 7, dcci(value, 0), dsb(DSB_DDR);
        *ready = 1, dcci(ready, 0);
        return;
      }
      do dcci(ready, 0); while (*ready == 0);
      dcci(value, 0);
      *copy = *value, dcci(copy, 0);
    }"""
    write(tmp_path / "relay.cpp", "#include <pto/pto-inst.hpp>" + relay)
    write(tmp_path / "nothing.cpp", NOTHING)
    body = """
    CASES = [case for case in features.TestFeatures.CASES if case["name"] == "mixed"]
    CALLABLE = dict(features.TestFeatures.CALLABLE, incores=[
        {"func_id": 1, "source": "nothing.cpp", "core_type": "aic"},
        {"func_id": 2, "source": "relay.cpp", "core_type": "aiv"},
    ])
    def compute_golden(self, args, params):
        args.y[:3, 0] = 7, 1, 7"""
    done = scene(variant(tmp_path, body), "--check")
    assert done.returncode == 0, done.stdout + done.stderr


def test_check_rehearses_the_runs_of_an_emulated_npu(tmp_path):
    done = scene(FEATURES, "--emulate", "--check", "--findings", tmp_path / "f.json", platform="a2a3")
    assert done.stdout.count(" PASSED\n") == RIGHT_CASES, done.stdout + done.stderr
    assert done.stderr.count("unordered:") == 3
    assert json.loads((tmp_path / "f.json").read_text()) == {"version": 1, "failure": None, "findings": []}


def test_mistakes_fail_with_their_code_and_line():
    done = scene(FEATURES, "--manual", "only")
    assert done.returncode == 1
    for case, message in {
        "too_many_together": "code -7: .*17 blocks .* only 16",
        "too_many_blocks": "code -5: .*20000, but must be from 1 to 16383",
        "reports": r"code -9: orchestration.cpp:\d+: .*3 is too many",
        "outlives_scope": "code -5: .*after the scope",
        "automatic_in_manual": "code -5: .*inside a manual",
        "unknown_kernel": "code -5: .*func_id 40",
        "scalar_first": "code -5: .*after a scalar",
        "view_too_far": r"orchestration.cpp:\d+: view:",
    }.items():
        assert re.search(f"TestFeatures::{case} FAILED: .*{message}", done.stdout), done.stdout
    assert "orch_error_code=9 EXPLICIT_ORCH_FATAL" in done.stderr
    assert "[WARN] reports: about to fail with 9" in done.stderr


def test_a_wrong_result_fails_unless_the_comparison_is_skipped(tmp_path):
    file = variant(
        tmp_path, "    def compute_golden(self, args, params): args.y[:] = 6 * args.x + 3; args.y[2, 5] = 0"
    )
    done = scene(file)
    assert done.returncode == 1
    assert (
        "TestVariant::scopes FAILED: Golden mismatch on 'y': 1 of 128 elements differ; at (2, 5)"
        in done.stdout
    )
    assert scene(file, "--skip-golden").returncode == 0


def with_incores(folder, cases, sources):
    """The cases of features.py that are named, with other vector kernels, by func_id."""
    incores = [{"func_id": id, "source": name, "core_type": "aiv"} for id, name in sources.items()]
    body = f"""
    CASES = [case for case in features.TestFeatures.CASES if case["name"] in {cases}]
    CALLABLE = dict(features.TestFeatures.CALLABLE, incores={incores})"""
    return variant(folder, body)


def test_a_kernel_that_hangs_times_out(tmp_path):
    write(tmp_path / "hang.cpp", HANG)
    done = scene(with_incores(tmp_path, ["scopes", "data"], {0: "hang.cpp"}), "--timeout", "0.1")
    assert "scopes FAILED: run failed with code -100" in done.stdout
    assert "data FAILED: run failed with code -8" in done.stdout


def test_a_timeout_on_the_emulated_npu_has_its_code(tmp_path):
    write(tmp_path / "hang.cpp", HANG)
    file = with_incores(tmp_path, ["scopes"], {0: "hang.cpp"})
    done = scene(file, "--emulate", "--timeout", "0.5", platform="a2a3")
    assert "scopes FAILED: run failed with code -100" in done.stdout, done.stdout + done.stderr
    assert "sched_error_code=100 SCHEDULER_TIMEOUT" in done.stderr


def test_a_failure_that_quotes_a_timeout_is_not_one(tmp_path):
    text = 'extern "C" void kernel_entry(long*) { throw std::runtime_error("outlived the timeout"); }'
    write(tmp_path / "quote.cpp", text)
    done = scene(with_incores(tmp_path, ["scopes"], {0: "quote.cpp"}))
    assert re.search("scopes FAILED: run failed: .*outlived the timeout", done.stdout), done.stdout
    assert "error_code" not in done.stderr


@pytest.mark.parametrize("load", ["*(volatile int*)at", "__atomic_load_n(at, __ATOMIC_ACQUIRE)"])
def test_blocks_take_turns_however_their_spin_is_written(tmp_path, load):
    write(tmp_path / "wait.h", f"inline void wait_for(int* at) {{ for (; {load} == 0;) {{}} }}")
    text = """
    #include "intrinsic.h"
    #include "wait.h"
    extern "C" void kernel_entry(int64_t* args) {
      float* marks = reinterpret_cast<ChipTensor*>(args[0])->data_as<float>();
      marks[16 * get_block_idx(args)] = 1;
      for (int block = 0; block < get_block_num(args); ++block) wait_for((int*)marks + 16 * block);
    }"""
    write(tmp_path / "spin.cpp", text)
    done = scene(with_incores(tmp_path, ["spins"], {3: "spin.cpp"}), "--serial", "--timeout", "20")
    assert "spins PASSED" in done.stdout, done.stdout + done.stderr


def test_a_mistake_is_compiled_once_and_is_no_skip(tmp_path):
    write(tmp_path / "wrong.cpp", 'static_assert(false, "tilestitch does not offer this");')
    done = scene(with_incores(tmp_path, ["scopes"], {0: "wrong.cpp"}), "--verbose")
    assert done.returncode == 1
    assert re.search(r"scopes FAILED: .*wrong.cpp:1", done.stdout, re.DOTALL), done.stdout
    assert done.stderr.count("compiling vector/wrong.cpp") == 1, done.stderr


def test_only_an_orchestration_that_polls_gets_a_thread_for_each_core(tmp_path):
    text = """
    #include <filesystem>
    #include "pto_orchestration_api.h"
    extern "C" void aicpu_orchestration_entry(const ChipTaskArgs&) {
      %s SPIN_WAIT_HINT();
      LOG_WARN("%%td threads", std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}));
    }"""
    body = """
    CALLABLE = {"orchestration": dict(features.TestFeatures.CALLABLE["orchestration"], source="count.cpp")}"""
    counts = []
    for comment in ("//", ""):
        write(tmp_path / "count.cpp", text % comment)
        done = scene(variant(tmp_path, body), "--skip-golden")
        counts.append(int(re.search(r"(\d+) threads", done.stderr)[1]))
    assert counts[1] - counts[0] >= 24


def test_each_run_writes_its_graph(tmp_path):
    done = scene(
        FEATURES, "--case", "TestFeatures::scopes", "--case", "halves", "--graph", tmp_path / "g.json"
    )
    assert done.stdout.split() == ["TestFeatures::scopes", "PASSED", "TestFeatures::halves", "PASSED"]
    first, second = (json.loads((tmp_path / name).read_text()) for name in ("g.json", "g.2.json"))
    assert [task["kernel"] for task in first["tasks"] if task["kernel"]] == ["axpy"] * 3
    assert (len(first["edges"]), len(second["edges"])) == (2, 0)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--case", "scope"], "--case scope names no case"),
        (["-p", "a5sim"], "no case is selected on a5sim"),
        (["--enable-dep-gen"], "use --graph"),
        (["--emulate"], "use it with the platform a2a3"),
        (["--rounds", "0"], "whole number above 0"),
    ],
)
def test_bad_usage(words, message):
    done = scene(FEATURES, *words)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_what_is_not_offered_never_passes(tmp_path):
    done = scene(variant(tmp_path, "", level=4))
    assert done.returncode == 2
    assert "SKIPPED: tilestitch does not offer several hosts" in done.stdout
    write(tmp_path / "dma.cpp", '#include "pto_async_kernel_api.h"')
    incores = '[{"func_id": 0, "source": "dma.cpp", "core_type": "aiv"}]'
    done = scene(variant(tmp_path, f"    CALLABLE = dict(features.TestFeatures.CALLABLE, incores={incores})"))
    assert "SKIPPED: tilestitch does not offer simpler's deferred completion" in done.stdout
    done = scene(write(tmp_path / "test_bare.py", "def test_nothing(): pass"))
    assert done.returncode == 2
    assert "pytest -p tilestitch.pytest_scenes" in done.stderr


def test_a_missing_name_may_be_imported_but_not_used(tmp_path):
    text = "from simpler.buffer import Kind\nprint('imported')\nif Kind.SHARED: print('used')"
    done = scene(write(tmp_path / "script.py", text))
    assert (done.returncode, done.stdout) == (2, "imported\n")
    assert "does not offer simpler.buffer.Kind.SHARED" in done.stderr


def test_the_environment_of_a_scene_lasts_for_its_run(tmp_path, monkeypatch):
    monkeypatch.setenv("SCENE_OLD", "before")
    body = """
    RUNTIME_ENV = {"SCENE_OLD": 1, "SCENE_DIR": "data"}
    def compare_outputs(self, *_):
        print("after:", os.environ["SCENE_OLD"], os.environ.get("SCENE_DIR"))
import os
from simpler.worker import Worker
Worker.run = lambda *_, **__: print("during:", os.environ["SCENE_OLD"], os.environ["SCENE_DIR"])"""
    done = scene(variant(tmp_path, body))
    assert done.stdout.splitlines()[:2] == [f"during: 1 {tmp_path / 'data'}", "after: before None"]


def test_worker_script():
    done = scene(SCENES / "raw_worker.py", "--offset", "0.5")
    assert (done.returncode, done.stdout) == (0, "the sum is -496\n"), done.stderr


def test_the_dispatcher_of_the_runtime_binaries_is_used():
    done = scene(SCENES / "raw_worker.py", "--emulate", "--dispatcher", FEATURES, platform="a2a3")
    assert f"the dispatcher {FEATURES} is not an ELF file" in done.stderr


def test_plugin_runs_a_checkout(tmp_path):
    write(tmp_path / "conftest.py", "raise ImportError('the plugin takes the place of this file')")
    write(
        tmp_path / "simpler_setup/goldens/line.py", "from st.slope import SLOPE\nof = lambda x: SLOPE * x + 3"
    )
    write(tmp_path / "st/slope.py", "SLOPE = 6")
    golden = """
    def compute_golden(self, args, params):
        from simpler_setup.goldens.line import of
        args.y[:] = of(args.x)"""
    variant(tmp_path / "st", golden, name="test_one.py")
    variant(tmp_path / "st", "    pytestmark = pytest.mark.sdma", name="test_two.py")
    write(
        tmp_path / "st/test_three.py",
        "import pytest\n@pytest.mark.platforms(['a5'])\ndef test_a5(): assert False",
    )
    write(tmp_path / "st/test_four.py", "from simpler.worker import MAILBOX_SIZE\nHALF = MAILBOX_SIZE // 2")
    done = run_module(
        "pytest", "-p", "tilestitch.pytest_scenes", tmp_path / "st", "--platform", "a2a3sim", "-rs"
    )
    assert "1 passed, 2 skipped, 1 deselected" in done.stdout, done.stdout + done.stderr
    assert "does not offer the SDMA engine" in done.stdout
    assert "does not offer simpler's private mailbox" in done.stdout


def test_simpler_is_not_shadowed():
    assert importlib.util.find_spec("simpler") is None
    assert importlib.util.find_spec("simpler_setup") is None

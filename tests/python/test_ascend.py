"""What is particular to the Ascend back end, seen through the emulator's log and failure injection."""

import itertools
import os
import signal
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from test_conformance import BLOCKS, COLLATZ, FOLDER, LIBM, MISBEHAVE, SCRATCH

import tilestitch as ts

LAUNCHES = {
    "rts": "rtsLaunchCpuKernel",
    "acl": "aclrtLaunchKernelWithHostArgs",
    "legacy": "rtAicpuKernelLaunchExWithArgs",
}
CONTEXT_CALLS = {"rtCtxGetCurrent", "rtCtxSetCurrent"}
CHORES = {*CONTEXT_CALLS, "rtMemcpy", "rtStreamQuery", "rtStreamSynchronizeWithTimeout"}
PAIRS = [
    ("rtMalloc", "rtFree"),
    ("rtStreamCreate", "rtStreamDestroy"),
    ("rtsBinaryLoadFromFile", "rtsBinaryUnload"),
]


def load(name="a2a3", **options):
    return ts.Device(name, emulate=True, **options).load(FOLDER)


def works(program):
    return (program(scenario=BLOCKS, count=7)["seen"] == 7).all()


@pytest.mark.parametrize("path", LAUNCHES)
def test_a_warm_run_is_two_launches(log, monkeypatch, path):
    monkeypatch.setenv("TILESTITCH_LAUNCH", path)
    device = ts.Device("a2a3", emulate=True)
    program = device.load(FOLDER)
    x = device.tensor(np.ones(1000, np.uint32))
    for _ in range(2):
        log.take()
        program(scenario=SCRATCH, x=x, size=1 << 20, rounds=1)
    calls = log.take()
    assert [words[0] for words in calls if words[0] not in CHORES] == [
        "rtKernelLaunchWithHandleV2",
        LAUNCHES[path],
    ]
    assert not [words for words in calls if words[0] == "rtMemcpy" and words[5] == "1"], "nothing is uploaded"


def test_one_bootstrap_and_one_executor_serve_all_threads_and_programs(log, fresh):
    name = fresh()
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda _: works(load(name)), range(4)))
    calls = log.count()
    assert (calls["rtAicpuKernelLaunchExWithArgs"], calls["rtRegisterAllKernel"]) == (1, 1)
    assert [calls[acquire] for acquire, _ in PAIRS] == [calls[release] for _, release in PAIRS]


def test_a_thousand_runs_acquire_nothing(log, monkeypatch, fresh):
    monkeypatch.setenv("TILESTITCH_EMULATOR_CLUSTERS", "2")
    program = load(fresh())
    x = np.ones(50_000, np.uint32)[:8]
    program(scenario=SCRATCH, x=x, size=50_000, rounds=1)
    log.take()
    for _ in range(1000):
        program(scenario=SCRATCH, x=x, size=50_000, rounds=1)
    calls = log.count()
    assert calls.pop("rtKernelLaunchWithHandleV2") == calls.pop("rtsLaunchCpuKernel") == 1000
    assert set(calls) <= CHORES


def test_growing_outputs_do_not_pile_up(log):
    program = load()
    log.take()
    for size in range(1 << 20, 3 << 20, 1 << 18):
        program(scenario=LIBM, x=np.zeros(size, np.float32))
    calls = log.count()
    assert calls["rtMalloc"] - calls["rtFree"] <= 2


@pytest.mark.parametrize(("chip", "clusters"), [("a2a3", 20), ("a2a3", 1), ("a5", 28)])
def test_core_counts_are_the_devices(log, monkeypatch, fresh, chip, clusters):
    monkeypatch.setenv("TILESTITCH_EMULATOR_CLUSTERS", str(clusters))
    assert works(load(fresh(chip)))
    assert [words[3] for words in log.take() if words[0] == "rtKernelLaunchWithHandleV2"] == [str(clusters)]


def test_the_driver_gets_its_own_id_and_time_to_answer(monkeypatch, fresh):
    name = fresh()
    monkeypatch.setenv("ASCEND_RT_VISIBLE_DEVICES", ",".join(map(str, range(999, 0, -1))))
    monkeypatch.setenv("TILESTITCH_EMULATOR_FAIL", "halMemCtl:1:13")
    assert works(load(name))


def test_a_failure_of_any_call_is_named_and_leaks_nothing(log, monkeypatch, fresh):
    """The loader's own tests do this for the bootstrap, on each launch path."""
    monkeypatch.setenv("TILESTITCH_EMULATOR_CLUSTERS", "2")
    name = fresh()

    def session():
        device = ts.Device(name, emulate=True)
        value = device.tensor(np.array([4], np.int64))
        assert device.load(FOLDER)(scenario=COLLATZ, value=value)["steps"].shape == (2,)

    session()
    log.take()
    for nth in itertools.count(1):
        monkeypatch.setenv("TILESTITCH_EMULATOR_FAIL", f"*:{nth}")
        message = None
        try:
            session()
        except ts.RunError as error:
            message = str(error)
        calls = log.take()
        failed = [index for index, words in enumerate(calls) if words[-1] == "507000"]
        if not failed:
            break
        if message is None:  # Releases cannot report anything, and nor can the changes of context.
            assert calls[failed[0]][0] in [*CONTEXT_CALLS, *(release for _, release in PAIRS)]
            continue
        assert message.startswith(
            f"{calls[failed[0]][0]} failed with 507000 (internal error of the runtime). Please"
        )
        done = Counter(words[0] for words in calls if words[-1] == "0")
        assert [done[acquire] for acquire, _ in PAIRS] == [done[release] for _, release in PAIRS], message
    assert nth > 30


@pytest.mark.parametrize(
    "call",
    [
        "rtGetAiCoreCount",
        "rtsGetStreamResLimit",
        "halMemCtl",
        "rtGetC2cCtrlAddr",
        "rtRegisterAllKernel",
        "halResMap",
    ],
)
def test_a_failure_to_set_up_the_cores_can_be_tried_again(monkeypatch, fresh, call):
    name = fresh("a5" if call == "halResMap" else "a2a3")
    monkeypatch.setenv("TILESTITCH_EMULATOR_FAIL", call)
    with pytest.raises(ts.RunError, match=f"^{call} failed with"):
        load(name)
    assert works(load(name))


def test_absent_clusters_do_not_hide_the_drivers_error(monkeypatch, fresh):
    monkeypatch.setenv("TILESTITCH_EMULATOR_CLUSTERS", "28")
    monkeypatch.setenv("TILESTITCH_EMULATOR_FAIL", "halResMap:2:62")
    with pytest.raises(
        ts.RunError, match=r"^halResMap failed with 62 \(the driver finds no such process.* faulted"
    ):
        load(fresh("a5"))


def test_a_wish_for_memory_ends_with_its_run(log, monkeypatch):
    program = load()
    monkeypatch.setenv("TILESTITCH_EMULATOR_FAIL", "rtMalloc")
    with pytest.raises(ts.RunError, match=r"^rtMalloc failed"):
        works(program)
    log.take()
    program(scenario=MISBEHAVE, address=0, milliseconds=20)
    assert log.count()["rtMalloc"] == 0


def test_a_kernel_that_uses_a_host_pointer_faults_the_device(log, fresh, tmp_path):
    program = load(fresh())
    on_host = np.zeros(1, np.uint8)
    arguments = {"scenario": MISBEHAVE, "address": on_host.ctypes.data, "milliseconds": 0}
    with pytest.raises(
        ts.RunError,
        match=r"(?s)507015 \(exception on an AICore\).*'misbehave' \(task 0, called at program.cpp:\d+",
    ):
        program.run(arguments, graph=tmp_path / "graph.json")
    assert "misbehave" in (tmp_path / "graph.json").read_text()
    assert on_host[0] == 0
    assert not any(call.startswith("rtDeviceReset") for call in log.count())
    with pytest.raises(ts.RunError, match=r"is unusable.*507015"):
        works(program)
    assert not log.take()


@pytest.mark.alone
def test_a_late_kernel_is_named_and_the_device_goes_on():
    program = load(timeout=0.1)
    with pytest.raises(ts.RunError, match=r"'misbehave' \(task 0.* longer than the timeout of 0.1 s"):
        program(scenario=MISBEHAVE, address=0, milliseconds=500)
    assert works(program)


def test_a_kernel_that_hangs_makes_the_device_unusable(fresh):
    program = load(fresh(), timeout=0.05)
    with pytest.raises(ts.RunError, match="longer than the timeout"):
        program(scenario=MISBEHAVE, address=0, milliseconds=60_000)
    with pytest.raises(ts.RunError, match=r"is unusable.*longer than the timeout"):
        works(program)


@pytest.mark.alone
def test_a_crash_after_a_timeout_is_reported_too(fresh):
    program = load(fresh(), timeout=0.01)
    with pytest.raises(ts.RunError, match="longer than the timeout"):
        program(scenario=MISBEHAVE, address=1, milliseconds=500)
    with pytest.raises(ts.RunError, match=r"(?s)is unusable.*longer than the timeout.*507015"):
        works(program)


def test_the_emulator_ends_a_deadlock(fresh):
    with pytest.raises(ts.RunError, match=r"(?s)deadlock.*'misbehave'"):
        load(fresh())(scenario=MISBEHAVE, address=0, milliseconds=-1)


@pytest.mark.alone
def test_ctrl_c_stops_a_run():
    program = load()
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        program(scenario=COLLATZ, value=np.zeros(1, np.int64))
    assert works(program)


def test_a_kernel_with_an_undefined_symbol_is_refused_by_its_name(tmp_path):
    (tmp_path / "vector").mkdir()
    (tmp_path / "program.cpp").write_text(
        '#include <tilestitch/program.h>\nTILESTITCH_PROGRAM(ts::Graph& g) { g.kernel("k"); }\n'
    )
    (tmp_path / "vector/k.cpp").write_text(
        "#include <tilestitch/kernel.h>\nvoid elsewhere();\nTILESTITCH_KERNEL() { elsewhere(); }\n"
    )
    with pytest.raises(ts.CompileError, match="elsewhere"):
        ts.Device("a2a3", emulate=True).load(tmp_path)


def test_without_a_toolkit_the_error_says_what_is_missing(monkeypatch, tmp_path):
    monkeypatch.delenv("ASCEND_HOME_PATH", raising=False)
    with pytest.raises(ts.RunError, match="ASCEND_HOME_PATH is not set"):
        ts.Device("a2a3")
    monkeypatch.setenv("ASCEND_HOME_PATH", str(tmp_path))
    with pytest.raises(ts.RunError, match=r"libruntime\.so"):
        ts.Device("a2a3")

"""Runs that start and return. Those on a caller's stream are in tests/cpp/ascend/stream_test.cpp too."""

import gc
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import hosted
import ml_dtypes
import numpy as np
import pytest
from cann import Cann
from folders import make_folder, python
from hosted import DEVICES, FRESH, IN_PLACE, POLL, THROW, ones, open_device, spin

import tilestitch as ts


@pytest.fixture(scope="module", params=DEVICES)
def device(request):
    return open_device(request.param)


@pytest.fixture(scope="module")
def program(device):
    return device.load(hosted.folder())


def assert_cancelled(run):
    with pytest.raises(ts.RunError) as error:
        run.wait()
    assert error.value.code == "interrupted" and run.done()


def test_each_run_has_its_own_results_stats_and_error(program):
    first = program.start({"mode": hosted.TWO_OUTPUTS, "x": ones(3)})
    thrown = program.start({"mode": THROW, "x": ones(3)})
    refused = program.start({"mode": FRESH})
    last = program.start({"mode": FRESH, "x": 2 * ones(2)})
    assert last.wait()["y"].tolist() == [4, 4] and first.done() and thrown.done()
    assert (first.stats.tasks, last.stats.tasks) == (2, 1)
    assert first.wait()["z"] is first.wait()["z"]
    for _ in range(2):
        with pytest.raises(ts.RunError, match="as asked"):
            thrown.wait()
    with pytest.raises(ts.ArgumentError, match="missing argument 'x'"):
        refused.wait()


def test_starts_calls_and_copies_keep_their_order(device, program):
    state, expected = device.tensor(ones(4)), 1
    for turn in range(12):
        arguments = {"mode": IN_PLACE, "x": state, "state": state}
        submit = program.run if turn % 5 == 4 else program.start
        submit(arguments)
        expected *= 3
        if turn % 4 == 2:
            assert state.numpy().tolist() == [expected] * 4
            state[:] = expected = turn
    assert state.numpy().tolist() == [expected] * 4


def test_threads_may_start_at_once(device, program):
    state = device.tensor(0 * ones(2))

    def add():
        runs = [program.start({"mode": IN_PLACE, "x": ones(2), "state": state}) for _ in range(5)]
        program(mode=IN_PLACE, x=ones(2), state=state)
        assert all(run.done() for run in runs)

    with ThreadPoolExecutor(3) as pool:
        for adding in [pool.submit(add) for _ in range(3)]:
            adding.result()
    assert state.numpy().tolist() == [36, 36]


def test_a_spinning_run_holds_up_only_what_it_uses_until_it_is_cancelled(device, program):
    pair, kept = device.tensor(ones(2, 8)), ones(3)
    spinning = spin(program, pair[:, 0])
    queued = program.start({"mode": IN_PLACE, "x": ones(3), "state": kept})
    x = device.tensor(ones(3))
    after = program.start({"mode": FRESH, "x": x})

    pair[:, 1:] = 5
    assert pair[:, 1:].numpy().sum() == 70 and device.tensor(ones(2)).numpy().sum() == 2
    assert x.numpy().sum() == 3  # It is only read.
    related = threading.Thread(target=pair.numpy)
    related.start()
    queued.cancel()
    assert_cancelled(queued)
    assert not spinning.done() and not after.done() and related.is_alive()

    spinning.cancel()
    assert_cancelled(spinning)
    related.join()
    assert after.wait()["y"].tolist() == [2, 2, 2] and kept.sum() == 3
    after.cancel()
    assert after.wait()["y"].sum() == 6


def test_a_program_that_polls_is_cancelled(program):
    run = program.start({"mode": POLL, "x": ones(1)})
    time.sleep(0.05)
    run.cancel()
    assert_cancelled(run)
    assert program(mode=FRESH, x=ones(1))["y"] == 2


@pytest.mark.alone
def test_an_endless_run_does_not_keep_the_arguments_of_others_alive():
    endless, other = (ts.Device(threads=1).load(hosted.folder()) for _ in range(2))
    flag, x = ones(1), ones(1)
    endless.start({"mode": hosted.SPIN, "x": ones(1), "state": flag})
    alive, ahead = weakref.ref(x), other.start({"mode": POLL, "x": ones(1)})
    other.start({"mode": FRESH, "x": x})
    del x
    ahead.cancel()
    other(mode=FRESH, x=ones(1))
    time.sleep(0.05)
    other(mode=FRESH, x=ones(1))
    assert alive() is None
    flag[0] = -1


def test_a_dropped_run_keeps_its_arguments_until_it_ends(program):
    ahead = program.start({"mode": POLL, "x": ones(1)})
    x, state = ones(1000), ones(1000)
    alive = weakref.ref(x)
    program.start({"mode": IN_PLACE, "x": x, "state": state})
    del x
    gc.collect()
    assert alive() is not None
    ahead.cancel()
    program.start({"mode": FRESH, "x": ones(1)}).wait()
    gc.collect()
    assert alive() is None and (state == 3).all()


@pytest.mark.parametrize("name", ["cpu", "a2a3"])
def test_a_run_outlives_its_device_and_the_process_does_not_wait_for_it(name):
    script = f"""
import gc, os, sys, numpy as np, tilestitch as ts
def start(mode, **more):
    program = ts.Device({name!r}, emulate={name != "cpu"}).load(sys.argv[1])
    return program.start({{"mode": mode, "x": np.ones(2, np.float32), **more}})
run = start({FRESH})
gc.collect()
print(run.wait()["y"].sum())
failed = start({THROW})
while not failed.done():
    pass
del failed
endless = start({hosted.SPIN}, state=np.ones(1, np.float32))
sys.stdout.flush()
if os.fork() == 0:
    try:
        endless.wait()
    except ts.RunError as error:
        print(error.code, flush=True)
    os._exit(0)
os.wait()
sys.exit(7)
"""
    result = python(script, hosted.folder())
    assert (result.returncode, result.stdout.split()) == (7, ["4.0", "forked"])
    assert "a run that nobody waited for has failed" in result.stderr and "as asked" in result.stderr


def test_ctrl_c_stops_only_the_wait():
    script = f"""
import os, signal, sys, threading, numpy as np, tilestitch as ts
run = ts.Device().load(sys.argv[1]).start({{"mode": {POLL}, "x": np.ones(1, np.float32)}})
threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    run.wait()
except KeyboardInterrupt:
    print(run.done())
"""
    assert python(script, hosted.folder()).stdout == "False\n"


def test_a_started_run_writes_its_files_where_it_was_started(program, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = program.start({"mode": FRESH}, spare={"x": ones(1), "other": 1}, graph="graph.json")
    monkeypatch.chdir("/")
    run.wait()
    assert '"update"' in (tmp_path / "graph.json").read_text()


def test_a_packed_copy_is_not_written_in_vain(tmp_path):
    program = ts.Device().load(make_folder(tmp_path, 'g.inout<ts::int4x2_t>("y");'))
    with pytest.raises(ts.ArgumentError, match="only a packed copy"):
        program.start({"y": np.zeros(2, ml_dtypes.int4)}).wait()


@pytest.mark.parametrize("stream", [12345, -1, "main", 1.5, True])
def test_what_is_no_stream_is_refused(program, stream):
    with pytest.raises(ts.ArgumentError, match="stream"):
        program.start({"mode": FRESH, "x": ones(1)}, stream)
    assert program.start({"mode": FRESH, "x": ones(1)}, 0).wait()["y"] == 2


@pytest.mark.parametrize("chip", ["a2a3", "a5"])
@pytest.mark.parametrize("check", [False, True])
def test_a_run_takes_its_place_in_the_callers_stream(chip, check):
    device = open_device(chip, check=check)
    program, cann = device.load(hosted.folder()), Cann(chip)
    stream, x, y, copy = cann.stream(), cann.tensor(0 * ones(4)), cann.tensor(ones(4)), cann.tensor(ones(4))
    release = cann.hold(stream)
    cann.upload_later(x, 5 * ones(4), stream)
    run = program.start({"mode": FRESH, "x": x, "y": y}, stream)
    cann.copy_later(copy, y, stream)
    for cancelled in [program.start({"mode": FRESH, "x": x}, stream) for _ in range(300)]:
        cancelled.cancel()
    time.sleep(0.05)
    assert not run.done()
    release()
    cann.call("rtStreamSynchronize", stream)
    assert cann.read(copy).tolist() == [10] * 4 and run.wait()["y"] is y

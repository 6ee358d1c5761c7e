"""What goes wrong between ranks gives an error with the rank and the cause, never a hang or wrong data."""

import os
import signal
import stat
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from folders import line_of
from processes import descendants, has_ended, wait_until
from rank_groups import RUN, Ranks
from rank_scripts import FOLDER, NOTHING, Call, Scene, Step, View, arguments_of, row, scene

import tilestitch as ts

pytestmark = pytest.mark.xdist_group("ranks")

NPU = {"name": "a2a3"}
SOURCE = (FOLDER / "program.cpp").read_text()
SUM = [Call(Step.ALL_REDUCE, row(0))]


def ones(shape=(6, 8)):
    return np.ones(shape, np.float32)


def attempt(ranks, *scripts, **device):
    """The last script is for all other ranks."""
    scripts += scripts[-1:] * (ranks.count - len(scripts))
    return ranks.attempt([arguments_of(script, ones()) for script in scripts], **device)


def expect_on_all(results, *texts, code=None):
    for error in results:
        assert isinstance(error, ts.Error), error
        assert all(text in str(error) for text in texts), error
        assert code in (None, error.code)


def assert_still_works(ranks, **device):
    results = ranks.run([arguments_of(SUM, ones())] * ranks.count, **device)
    assert all((result["matrix"][0] == ranks.count).all() for result in results)


def line(text):
    return line_of(SOURCE, text)


@pytest.mark.parametrize(
    ("odd_one", "texts"),
    [
        (
            Call(Step.BROADCAST, row(0)),
            [f"broadcast of 8 float32 elements from rank 0 at {line('g.broadcast')}"],
        ),
        (Call(Step.ALL_REDUCE, row(0, 7)), ["all_reduce of 7 float32 elements"]),
        (Call(Step.SUM_INTEGERS, row(0)), [f"all_reduce of 8 int32 elements at {line('== kSumIntegers')}"]),
        (Call(Step.ALL_REDUCE, NOTHING), ["all_reduce of 0 float32 elements"]),
    ],
    ids=["kind", "size", "type", "empty"],
)
def test_ranks_that_disagree_get_their_lines(any_group, odd_one, texts):
    usual = f"all_reduce of 8 float32 elements at {line('== kAllReduce')}"
    expect_on_all(attempt(any_group, [odd_one], SUM), "the ranks disagree: rank 0 is at", usual, *texts)
    assert_still_works(any_group)


def test_roots_and_messages_must_agree_too(pair):
    roots = [[Call(Step.BROADCAST, row(0), root)] for root in range(2)]
    expect_on_all(attempt(pair, *roots), "elements from rank 0 at", "elements from rank 1 at")
    sizes = [Call(Step.SEND, row(0), 1)], [Call(Step.RECEIVE, row(0, 4), 0)]
    texts = (
        f"send of 8 float32 elements to rank 1 at {line('== kSend')}",
        "receive of 4 float32 elements from rank 0",
    )
    expect_on_all(attempt(pair, *sizes), *texts)


@pytest.mark.parametrize("device", [{"threads": 1}, {"threads": 3}], ids=str)
def test_ranks_that_all_wait_to_receive_get_their_lines(any_group, device):
    count = any_group.count
    scripts = [
        [Call(Step.RECEIVE, row(0), (rank + 1) % count), Call(Step.SEND, row(0), (rank - 1) % count)]
        for rank in range(count)
    ]
    waits = [
        f"rank {rank} waits in receive of 8 float32 elements from rank {(rank + 1) % count} "
        f"at {line('== kReceive')}"
        for rank in range(count)
    ]
    expect_on_all(attempt(any_group, *scripts, **device), *waits, code="deadlock")
    assert_still_works(any_group, **device)


def test_a_slow_rank_is_no_deadlock(any_group):
    results = attempt(any_group, [Call(Step.LINGER, row(0), 400), *SUM], SUM, threads=3)
    assert all((result["matrix"][0] == any_group.count).all() for result in results)


def test_a_message_that_nobody_receives_fails_all_ranks(any_group):
    errors = attempt(any_group, [Call(Step.SEND, row(0), 1)], [])
    expect_on_all(
        errors, f"rank 0's send of 8 float32 elements to rank 1 at {line('== kSend')} was never received"
    )
    assert_still_works(any_group)


@pytest.mark.parametrize(
    ("calls", "text", "code"),
    [
        ([Call(Step.THROW)], "the script says so", "exception"),
        ([Call(Step.CRASH, row(0)), *SUM], "kernel 'linger' (task 0", "crash"),
        ([Call(Step.ALL_REDUCE, row(9))], "slice [9, 10) is out of range", "other"),
    ],
    ids=["throws", "crashes", "misuses"],
)
def test_a_rank_that_fails_ends_the_others_with_its_cause(any_group, calls, text, code):
    scripts = [calls if rank == 1 else SUM for rank in range(any_group.count)]
    errors = attempt(any_group, *scripts)
    expect_on_all(errors, text, code=code)
    assert str(errors[0]).startswith("rank 1 failed: ") and str(errors[1]).startswith("rank 1: ")
    assert_still_works(any_group)


def test_a_run_that_never_begins_is_still_a_run(pair, tmp_path):
    good = arguments_of(SUM, ones())
    errors = pair.attempt([good, {**good, "matrx": 1}])
    expect_on_all(errors, "rank 1", "matrx")
    assert isinstance(errors[1], ts.ArgumentError)
    errors = pair.attempt([good] * 2, [{"trace": tmp_path / "no/t.json"}, {}])
    expect_on_all(errors, "rank 0", "no/t.json")

    code = """
        runs = [program_on().start(arguments) for arguments in given]
        if rank == 0:
            runs[1].cancel()
        runs[0].wait()
        runs[1].wait()"""
    slow = arguments_of([Call(Step.LINGER, row(0), 200), *SUM], ones())
    assert "rank 0 failed: its run was cancelled" in str(pair.each(code, [[slow, good]] * 2)[1])
    assert_still_works(pair)


def test_a_group_whose_opening_a_rank_has_missed_is_not_used_again(pair):
    code = """
        twin, result = group.Dup(), []
        os.environ["TILESTITCH_ARRIVAL_TIMEOUT"] = "0.1"
        for _ in range(2 if rank == 0 else 0):
            try:
                ts.Device(group=twin)
            except ts.Error as error:
                result.append(str(error))
        del os.environ["TILESTITCH_ARRIVAL_TIMEOUT"]"""
    first, second = pair.each(code)[0]
    assert "rank 1 did not open a device with this group within 0.1 s" in first
    assert "give a new group" in second
    assert_still_works(pair)


def test_a_trace_is_written_of_all_ranks_after_a_failure(pair, tmp_path):
    scripts = [Call(Step.RECEIVE, row(0), 1)], [Call(Step.LINGER, row(0), 30), Call(Step.CRASH, row(0))]
    pair.attempt([arguments_of(script, ones()) for script in scripts], [{"trace": tmp_path / "t.json"}] * 2)
    text = (tmp_path / "t.json").read_text()
    assert '"name":"receive"' in text and '"name":"linger"' in text and "rank 1 failed" in text


@pytest.mark.parametrize(
    ("which", "text"),
    [
        (0, "all_reduce: it was given the input 'matrix', which must not be written"),
        (1, "all_reduce: bool cannot be summed"),
        (2, "on: only what g.symmetric makes"),
        (3, "on: there is no rank 2; give one from 0 to 1"),
        (4, "but rank 1 is at symmetric of 5 float32 elements"),
        (5, "this tensor was never assigned"),
    ],
)
def test_misuse_is_refused_with_its_line(pair, which, text):
    given = scene(Scene.MISUSE, which, **({"matrix": ones()} if which == 0 else {}))
    expect_on_all(pair.attempt([given] * 2), line(f"which == {which})"), text)


@pytest.mark.parametrize(
    ("call", "text"),
    [
        (Call(Step.ALL_GATHER, View(0, 3, 0, 8), source=row(4)), "{3, 8} cannot be divided among 2 ranks"),
        (
            Call(Step.ALL_GATHER, View(0, 2, 0, 4), source=View(4, 6, 0, 2)),
            "has the shape {1, 4}, but it was given {2, 2}",
        ),
        (
            Call(Step.ALL_TO_ALL, View(0, 2, 0, 4), source=View(2, 6, 0, 2)),
            "{2, 4} and {4, 2} must be the same",
        ),
        (Call(Step.BROADCAST, row(0), -1), "there is no rank -1"),
    ],
)
def test_wrong_shapes_are_refused(pair, call, text):
    expect_on_all(attempt(pair, [call]), text)


def test_ranks_must_open_the_same_device(pair):
    errors = pair.each("ts.Device(group=group, check=rank == 1)")
    expect_on_all(errors, "rank 0 opens cpu of tilestitch", "but rank 1 opens cpu with check")
    expect_on_all(pair.each("ts.Device('a2a3:3', emulate=True, group=group)"), "one chip")


def test_failures_on_emulated_chips_end_all_ranks(pair):
    expect_on_all(attempt(pair, SUM, [Call(Step.THROW)], **NPU), "rank 1", "the script says so")
    receives = [[Call(Step.RECEIVE, row(0), 1 - rank)] for rank in range(2)]
    expect_on_all(attempt(pair, *receives, **NPU), "rank 0 waits in receive", "rank 1 waits", code="deadlock")
    expect_on_all(attempt(pair, SUM, [], **NPU), "rank 1 is at the end of its run")
    assert_still_works(pair, **NPU)


# The numbered tests are failures that have been seen with other runtimes. The tests of scenes, the checker,
# tiles and windows have the rest.


def test_disjoint_columns_make_no_edge(pair):
    left, right = View(0, 6, 0, 8, 2), View(0, 6, 1, 8, 2)
    scripts = [[Call(Step.RECEIVE, left, 1 - rank), Call(Step.SEND, right, 1 - rank)] for rank in range(2)]
    before = [np.arange(48, dtype=np.float32).reshape(6, 8) + 100 * rank for rank in range(2)]
    results = pair.run([arguments_of(*each) for each in zip(scripts, before, strict=True)], threads=1)
    np.testing.assert_array_equal(left.of(results[0]["matrix"]), right.of(before[1]))


@pytest.mark.parametrize("device", [{"threads": 1}, {"threads": 3}, NPU], ids=str)
def test_waits_keep_their_order_and_counters_only_grow(pair, device):
    """No wait has an edge from the notify before it, and rank 1 is slow to read its window in each round."""
    before = [np.full((1, 64), rank + 1, np.float32) for rank in range(2)]
    results = pair.run([scene(Scene.RING, 8, matrix=own) for own in before], **device)
    first, second = before
    for _ in range(8):
        first, second = first + 2 * second, second + 2 * first
    np.testing.assert_array_equal([result["matrix"] for result in results], [first, second])


def test_a_fast_sender_never_overtakes_its_reader(pair):
    rows = [View(index, index + 1, 0, 100_000) for index in range(12)]
    sender = [Call(Step.SEND, view, 1) for view in rows]
    reader = [
        call
        for view in rows
        for call in (Call(Step.LINGER, View(0, 12, 0, 1), 2), Call(Step.RECEIVE, view, 0))
    ]
    before = np.random.default_rng(0).standard_normal((12, 100_000), np.float32)
    results = pair.run([arguments_of(sender, before), arguments_of(reader, np.zeros_like(before))])
    np.testing.assert_array_equal(results[1]["matrix"], before)


@pytest.mark.parametrize(("device", "rounds"), [({}, 600), (NPU, 4)], ids=str)
def test_windows_are_zeroed_before_use_and_made_again_and_again(pair, device, rounds):
    def count_windows():
        return Path(f"/proc/{pair.pids[0]}/maps").read_text().count("tilestitch window")

    def check():
        results = pair.run([scene(Scene.SYMMETRIC_LOOP, rounds, matrix=ones((1, 64)))] * 2, **device)
        assert all((result["sums"] == 2 * rounds).all() for result in results)
        return count_windows()

    windows = check()
    expect_on_all(pair.attempt([scene(Scene.MISUSE, 4)] * 2, **device), "disagree")
    assert check() == windows < rounds + 100


def test_a_rank_that_skips_an_exchange_is_named(any_group):
    last = any_group.count - 1
    scripts = [SUM] * last
    expect_on_all(
        attempt(any_group, *scripts, []), f"rank {last} is at the end of its run", line("== kAllReduce")
    )
    errors = attempt(any_group, [Call(Step.RECEIVE, NOTHING, last)], [])
    expect_on_all(
        errors, f"receive of 0 float32 elements from rank {last}", f"rank {last} has reached the end"
    )


@pytest.mark.parametrize("threads", [1, 3])
def test_a_signal_that_never_comes_is_a_deadlock(pair, threads):
    errors = pair.attempt([scene(Scene.SILENCE, 0)] * 2, threads=threads)
    expect_on_all(
        errors, "rank 0 waits for a signal in kernel 'await'", "rank 1 has reached the end", code="deadlock"
    )


@pytest.mark.alone
def test_no_clock_runs_for_a_rank_that_starts_late(pair):
    code = f"""
        time.sleep(0.5 * rank)
        program_on(timeout=0.25)
        time.sleep(0.5 * rank)
        {RUN}"""
    results = pair.each(code, [(scene(Scene.RING, 1, matrix=ones((1, 64))), {"timeout": 0.25}, {})] * 2)
    assert all((result["matrix"] == 3).all() for result in results)
    errors = pair.attempt([scene(Scene.SILENCE, 200_000)] * 2, timeout=0.25)
    expect_on_all(errors, "outlived the timeout", code="timeout")


def test_a_kernel_that_waits_for_a_failed_rank_is_ended(pair):
    errors = pair.attempt([scene(Scene.SILENCE, -1)] * 2)
    expect_on_all(errors, "rank 1", "kernel 'linger'", code="crash")


@pytest.mark.alone
@pytest.mark.parametrize("device", [{}, NPU], ids=str)
def test_a_killed_rank_is_named_and_nothing_is_left(device, tmp_path):
    with Ranks("mpi", 3, is_fragile=True, TMPDIR=str(tmp_path)) as ranks:
        assert_still_works(ranks, **device)
        names = set(os.listdir("/dev/shm"))
        processes = [descendants(pid) for pid in ranks.pids]
        for rank in range(3):
            ranks.start(rank, RUN, (scene(Scene.SILENCE, 60_000 if rank == 1 else 0), device, {}))
        time.sleep(0.3)
        os.kill(ranks.pids[1], signal.SIGKILL)
        expect_on_all(
            [ranks.finish(0), ranks.finish(2)], "rank 1 is gone: its process has ended", code="rank_lost"
        )
        ranks.start(0, RUN, (arguments_of(SUM, ones()), device, {}))
        expect_on_all([ranks.finish(0)], "rank 1 is gone", code="rank_lost")
        for rank in (0, 2):
            os.kill(ranks.pids[rank], signal.SIGKILL)
        wait_until(lambda: all(has_ended(pid) for tree in processes for pid in tree))
    assert set(os.listdir("/dev/shm")) <= names
    assert not [name for name in names | set(os.listdir(tmp_path)) if "tilestitch" in name]


def test_a_rank_that_ends_outside_a_run_gives_its_cause():
    with Ranks("mpi", 2, is_fragile=True, TILESTITCH_SHARE_WINDOWS="0") as ranks:
        assert_still_works(ranks)
        ranks.start(1, "raise KeyError('no such weight')")
        ranks.start(0, RUN, (arguments_of(SUM, ones()), {}, {}))
        expect_on_all(
            [ranks.finish(0)], "rank 1 is gone: it ended with KeyError: 'no such weight'", code="rank_lost"
        )


def test_a_rank_that_ends_before_it_opens_a_device_gives_its_cause():
    with Ranks("mpi", 2, is_fragile=True) as ranks:
        ranks.start(1, "open('weights-1.npz')")
        ranks.start(0, "program_on()")
        texts = "rank 1 ended before it opened its device: FileNotFoundError", "weights-1.npz"
        expect_on_all([ranks.finish(0)], *texts, code="rank_lost")


def test_a_rank_that_fails_in_start_up_is_named(any_group):
    errors = any_group.each("ts.Device('a2a3:900' if rank == 1 else 'a2a3', emulate=True, group=group)")
    expect_on_all(errors, "there is no device a2a3:900")
    assert str(errors[0]).startswith("rank 1 is gone: it ended with an error as it opened its device")


def test_a_failed_import_is_rolled_back_on_all_ranks(pair):
    code = f"""
        program_on("a2a3", serial=True)
        if rank == 1:
            os.environ["TILESTITCH_EMULATOR_FAIL"] = "aclrtMemImportFromShareableHandleV2"
        try:
            {RUN}
        finally:
            os.environ.pop("TILESTITCH_EMULATOR_FAIL", None)"""
    device, given = {**NPU, "serial": True}, scene(Scene.RING, 1, matrix=ones((1, 64)))
    expect_on_all(pair.each(code, [(given, device, {})] * 2), "rank 1", "aclrtMemImportFromShareableHandleV2")
    assert all((result["matrix"] == 3).all() for result in pair.run([given] * 2, **device))


def test_each_device_has_its_own_identity(any_group):
    """A quick rank opens the next while a slow one still closes the last."""
    code = """
        result = []
        for turn in range(4):
            program = ts.Device(group=group).load(FOLDER)
            result.append(float(program.run(given)["matrix"][0, 0]))
            time.sleep(0.02 * (rank == turn % 2))
            del program"""
    count = any_group.count
    results = any_group.each(code, [arguments_of(SUM, ones())] * count)
    assert results == [[count**turn for turn in range(1, 5)]] * count


def test_no_other_user_can_open_a_window(pair):
    assert_still_works(pair)
    files = [
        file
        for file in Path(f"/proc/{pair.pids[0]}/fd").iterdir()
        if "tilestitch window" in os.readlink(file)
    ]
    assert files
    assert {stat.S_IMODE(file.stat().st_mode) for file in files} == {0o600}
    if os.geteuid() == 0:
        tried = subprocess.run(["head", "-c1", files[0]], user="nobody", capture_output=True, text=True)
        assert "Permission denied" in tried.stderr

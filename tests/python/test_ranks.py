"""Programs on several ranks: their values, their order, and what is shown of them."""

import json
import os
import subprocess
from collections import Counter

import ml_dtypes
import numpy as np
import pytest
from browser import page_text
from rank_groups import launcher
from rank_scripts import (
    FOLDER,
    Call,
    Scene,
    Step,
    View,
    arguments_of,
    random_scripts,
    row,
    scene,
    sum_in_order,
)

import tilestitch as ts

pytestmark = pytest.mark.xdist_group("ranks")

NPU = {"name": "a2a3"}


def matrices(count, shape=(4, 8), seed=0):
    rng = np.random.default_rng(seed)
    return [rng.standard_normal(shape, np.float32) for _ in range(count)]


def play(ranks, scripts, before, **options):
    results = ranks.run([arguments_of(*pair) for pair in zip(scripts, before, strict=True)], **options)
    return [result["matrix"] for result in results]


def check_random_scripts(ranks, seeds, shape, **device):
    for seed in seeds:
        before = matrices(ranks.count, shape, seed)
        scripts, after = random_scripts(np.random.default_rng(seed), before, 40)
        np.testing.assert_array_equal(play(ranks, scripts, before, **device), after, err_msg=f"seed {seed}")


@pytest.mark.parametrize("device", [{"threads": 1}, {"threads": 3}, {"serial": True}], ids=str)
def test_random_programs_give_the_result_of_their_calls_in_order(any_group, device):
    check_random_scripts(any_group, range(8), (12, 30), **device)
    check_random_scripts(any_group, range(2), (24, 30_000), **device)  # More than a mailbox holds.


@pytest.mark.parametrize("group", ["pair", "mixed_hosts"])
def test_random_programs_on_emulated_chips(request, group):
    ranks = request.getfixturevalue(group)
    check_random_scripts(ranks, range(3), (12, 30), **NPU)
    check_random_scripts(ranks, [3], (12, 30_000), **NPU)


@pytest.mark.parametrize("name", ["cpu", "a2a3"])
def test_with_no_group_a_process_is_a_group_of_one(name):
    device = ts.Device(name, emulate=name != "cpu")
    program = device.load(FOLDER)
    assert (device.rank, device.ranks) == (0, 1)
    for seed, shape in enumerate([(12, 30), (12, 30), (24, 30_000)]):
        before = matrices(1, shape, seed)
        (script,), (after,) = random_scripts(np.random.default_rng(seed), before, 40)
        np.testing.assert_array_equal(program.run(arguments_of(script, before[0]))["matrix"], after)
    ones = np.ones((1, 64), np.float32)
    assert (program.run(scene(Scene.RING, 2, matrix=ones))["matrix"] == 9).all()
    with pytest.raises(ts.RunError, match=r"rank 0 waits in receive of 8 float32 elements from rank 0 at"):
        program.run(arguments_of([Call(Step.RECEIVE, row(0))], before[0]))
    with pytest.raises(ts.RunError, match=r"program.cpp:\d+: send: there is no rank 1, .* with a group"):
        program.run(arguments_of([Call(Step.SEND, row(0), 1)], before[0]))


@pytest.mark.parametrize("group", ["pair", "trio"])
def test_a_sum_has_the_same_bits_on_every_rank_for_each_type(request, group):
    ranks = request.getfixturevalue(group)
    rng = np.random.default_rng(1)
    every_short = np.arange(1 << 16, dtype=np.uint16)

    def terms():
        shorts = {name: rng.permutation(every_short) for name in ("float16", "bfloat16")}
        whole = {
            name: rng.integers(0, 2**63, 999).astype(name) for name in ("int8", "uint16", "int32", "int64")
        }
        floats = (rng.standard_normal(10_001) * 10 ** rng.uniform(-4, 4, 10_001)).astype(np.float32)
        halves = {
            "float16": shorts["float16"].view(np.float16),
            "bfloat16": shorts["bfloat16"].view(ml_dtypes.bfloat16),
        }
        return {"float32": floats, **halves, **whole}

    given = [terms() for _ in range(ranks.count)]
    results = ranks.run([scene(Scene.TYPES, **own) for own in given])
    for name in given[0]:
        parts = [own[name] for own in given]
        with np.errstate(all="ignore"):
            expected = sum_in_order(parts) if "float" in name else sum(parts[1:], parts[0])
        assert len({result[name].tobytes() for result in results}) == 1
        wide = np.float32 if "float" in name else expected.dtype
        np.testing.assert_array_equal(results[0][name].astype(wide), expected.astype(wide), err_msg=name)


@pytest.mark.parametrize("device", [{"replay": False}, {"replay": True}, {"replay": True, **NPU}], ids=str)
def test_exchanges_are_recorded_and_replayed(pair, device):
    for seed in range(3):
        before = matrices(2, seed=seed)
        results = pair.run([scene(Scene.RECORDED, matrix=own) for own in before], **device)
        expected = (before[0] + 2 * before[1]) + (before[1] + 2 * before[0])
        np.testing.assert_array_equal([result["matrix"] for result in results], [expected] * 2)
    assert all(result["replayed"] == device["replay"] and result["reused"] > 0 for result in results)


def test_a_send_waits_only_for_its_own_data(pair):
    """The first send needs an answer to the second, and both ranks receive before they send."""
    first = [Call(Step.RECEIVE, row(0), 1), Call(Step.SEND, row(0), 1), Call(Step.SEND, row(1), 1)]
    second = [Call(Step.RECEIVE, row(2), 0), Call(Step.RECEIVE, row(3), 0), Call(Step.SEND, row(3), 0)]
    before = matrices(2)
    after = play(pair, [first, second], before, threads=1)
    np.testing.assert_array_equal(after[1][2:], [before[0][1]] * 2)


def test_a_send_does_not_wait_for_its_receive(any_group):
    count, everything = any_group.count, View(0, 4, 0, 400_000)
    scripts = [
        [Call(Step.SEND, everything, (rank + 1) % count), Call(Step.RECEIVE, everything, (rank - 1) % count)]
        for rank in range(count)
    ]
    before = matrices(count, (4, 400_000))
    np.testing.assert_array_equal(play(any_group, scripts, before, threads=1), np.roll(before, 1, axis=0))


def test_a_read_of_what_is_received_lets_other_tasks_run(pair):
    """With one thread, the answer needs a kernel that the read does not wait for."""
    asks = [
        Call(Step.UPDATE, row(0), source=row(1)),
        Call(Step.SEND, row(0), 1),
        Call(Step.RECEIVE, row(2), 1),
    ]
    answers = [Call(Step.RECEIVE, row(0), 0), Call(Step.SEND, row(0), 0)]
    before = matrices(2)
    after = play(pair, [[*asks, Call(Step.READ, row(2, 1))], answers], before, threads=1)
    np.testing.assert_array_equal(after[0][2], before[0][0] + 2 * before[0][1])


def test_a_program_may_post_more_receives_than_its_queue_holds(pair):
    before = matrices(2, (40_000, 1))
    results = pair.run([scene(Scene.MANY_RECEIVES, matrix=own) for own in before], threads=1)
    np.testing.assert_array_equal([result["arrived"] for result in results], before[::-1])


def test_a_rank_that_waits_holds_no_core(pair):
    scripts = [[Call(Step.RECEIVE, row(0), 1)], [Call(Step.LINGER, row(0), 500), Call(Step.SEND, row(0), 0)]]
    waiter, _ = pair.run([arguments_of(script, matrices(1)[0]) for script in scripts], threads=3)
    assert waiter["cpu_seconds"] < waiter["seconds"] / 2


@pytest.mark.parametrize("device", [{"threads": 3}, NPU], ids=str)
def test_additions_to_a_peers_window_are_atomic(pair, device):
    blocks = 200 if device == NPU else 50_000
    ones = np.ones((1, 64), np.float32)
    first, second = pair.run([scene(Scene.ATOMIC_SUMS, blocks, matrix=ones)] * 2, **device)
    assert (first["sums"] == 4 * blocks).all()
    assert not second["sums"].any()


def test_a_window_of_another_host_is_refused_by_name(mixed_hosts):
    errors = mixed_hosts.attempt([scene(Scene.RING, 1, matrix=np.ones((1, 64), np.float32))] * 3)
    assert all("shares no window with this one, as it is on another host" in str(error) for error in errors)


def test_a_program_that_uses_no_group_may_run_on_one_rank(pair):
    code = """
        from folders import COLUMN_SUMS
        import numpy as np
        device = ts.Device(group=group)
        if rank == 1:
            device.load(COLUMN_SUMS, {"columns": 8})(x=np.ones((4, 8), np.float32), scale=1.0)
        result = device.rank, device.ranks, device.load(FOLDER).run(given)["matrix"].sum()"""
    given = arguments_of([Call(Step.ALL_REDUCE, row(0))], np.ones((1, 8), np.float32))
    assert pair.each(code, [given] * 2) == [(0, 2, 16), (1, 2, 16)]


def test_started_runs_pair_up_in_their_order(any_group):
    code = """
        runs = [program_on().start(arguments) for arguments in given]
        result = [float(run.wait()["matrix"][0, 0]) for run in runs]"""
    given = [arguments_of([Call(Step.ALL_REDUCE, row(0))], np.full((1, 8), n, np.float32)) for n in range(5)]
    count = any_group.count
    assert any_group.each(code, [given] * count) == [[n * count for n in range(5)]] * count


SLOW_SENDER = [
    [
        Call(Step.RECEIVE, row(0), 1),
        Call(Step.LINGER, row(1), 20),
        Call(Step.UPDATE, row(2), source=row(0)),
        Call(Step.ALL_REDUCE, row(2)),
    ],
    [Call(Step.LINGER, row(0), 100), Call(Step.SEND, row(0), 0), Call(Step.ALL_REDUCE, row(2))],
    [Call(Step.ALL_REDUCE, row(2))],
]


@pytest.mark.alone
@pytest.mark.parametrize(("group", "device"), [("trio", {}), ("mixed_hosts", {}), ("mixed_hosts", NPU)])
def test_one_trace_shows_all_ranks_though_only_one_asks(request, tmp_path, group, device):
    ranks = request.getfixturevalue(group)
    play(ranks, SLOW_SENDER, matrices(3), files=[{}, {}, {"trace": tmp_path / "t.json"}], **device)
    events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    names = {event["pid"]: event["args"]["name"] for event in events if event["name"] == "process_name"}
    assert sorted(names.values()) == [f"rank {rank}: ranks" for rank in range(3)]
    (receive,) = [event for event in events if event["ph"] == "X" and event["name"] == "receive"]
    assert (names[receive["pid"]], receive["args"]["waited_for"]) == ("rank 0: ranks", "rank 1")

    arrows = {}
    for event in events:
        if event.get("cat") == "message":
            arrows.setdefault((event["id"], event["name"]), []).append(names[event["pid"]][:6])
    sums = [("all_reduce", f"rank {a}", f"rank {b}") for a in range(3) for b in range(3) if a != b]
    expected = Counter([("receive", "rank 1", "rank 0"), *sums])
    assert Counter((name, *ends) for (_, name), ends in arrows.items()) == expected


@pytest.mark.alone
def test_the_report_says_which_rank_a_task_waited_for(trio, tmp_path):
    files = {
        "report": tmp_path / "r.html",
        "graph": tmp_path / "g{rank}.json",
        "dump": {0: tmp_path / "d.npz"},
    }
    play(trio, SLOW_SENDER, matrices(3), files=[{**files, "dump": {}}] * 2 + [files])
    assert sorted(os.listdir(tmp_path)) == ["d.npz", "g0.json", "g1.json", "g2.json", "r.html"]
    tasks = json.loads((tmp_path / "g1.json").read_text())["tasks"]
    assert [task["kernel"] for task in tasks if task["kernel"]] == ["linger", "send", "all_reduce"]

    text = page_text(tmp_path / "r.html", "#0")
    assert "8 tasks in" in text and "of 3 ranks" in text
    assert "Task 0 of rank 0: receive" in text
    assert "for rank 1, in task 1 of rank 1 (send)" in text
    assert "Overlapped with kernels" in text


@pytest.mark.parametrize("engine", ["mpi", "torch"])
def test_the_command_line_replaces_the_rank_in_names(engine, tmp_path):
    for rank, matrix in enumerate(before := matrices(2)):
        np.save(tmp_path / f"m{rank}.npy", matrix)
    words = ["-m", "tilestitch", "run", FOLDER, "--group", engine, f"scene={Scene.RECORDED}", "count=0"]
    words += ["matrix=m{rank}.npy", "--out", "out{rank}.npz", "--trace", "t.json"]
    subprocess.run([*launcher(engine, 2), *words], cwd=tmp_path, check=True, timeout=120)
    for rank in range(2):
        np.testing.assert_allclose(np.load(tmp_path / f"out{rank}.npz")["matrix"], 3 * sum(before), atol=1e-5)
    assert "rank 1: ranks" in (tmp_path / "t.json").read_text()


@pytest.mark.parametrize(
    "device", [{"check": True}, {"estimate": True}, {"stop_at_nan": True}, {"check": True, **NPU}], ids=str
)
def test_the_tools_that_watch_a_run_work_in_a_group(pair, device):
    before = matrices(2, (1, 64))
    results = pair.run([scene(Scene.RECORDED, matrix=own) for own in before], **device)
    np.testing.assert_allclose(results[0]["matrix"], 3 * sum(before), atol=1e-5)
    results = pair.run([scene(Scene.RING, 2, matrix=own) for own in before], **device)
    np.testing.assert_allclose(results[0]["matrix"], 5 * before[0] + 4 * before[1], atol=1e-5)


@pytest.mark.parametrize("device", [{"stop_at_nan": True}, {"check": True, "stop_at_nan": True}], ids=str)
def test_the_search_for_a_nan_goes_on_past_an_open_receive(pair, device):
    def script(peer):
        receive, send = Call(Step.RECEIVE, row(0), peer), Call(Step.SEND, row(1), peer)
        return [
            receive,
            Call(Step.UPDATE, row(1), source=row(2)),
            send,
            Call(Step.UPDATE, row(3), source=row(0)),
        ]

    before = matrices(2)
    expected = play(pair, [script(1), script(0)], before)
    np.testing.assert_array_equal(play(pair, [script(1), script(0)], before, **device), expected)

    before[1][2, 5] = np.nan
    for error in pair.attempt([arguments_of(script(1 - rank), before[rank]) for rank in range(2)], **device):
        assert error.code == "nan" and "rank 1" in str(error) and "which is matrix[1, 5]" in str(error)


@pytest.mark.parametrize(
    ("group", "last_two"),
    [
        ("mixed_hosts", "group.Split(min(rank, 1))"),
        ("trio", "sys.modules['torch.distributed'].new_group([1, 2], backend='gloo')"),
        ("trio", "sys.modules['torch.distributed'].new_group([1, 2], backend='cuda:gloo')"),
    ],
    ids=["mpi", "torch", "torch with no back end for the host"],
)
def test_some_ranks_can_be_a_group(request, group, last_two):
    code = f"""
        some = {last_two}
        if rank > 0:
            device = ts.Device(group=some)
            result = device.rank, device.ranks, device.load(FOLDER).run(given)["matrix"]
            del device"""
    before = matrices(3, (1, 8))
    given = [arguments_of([Call(Step.ALL_REDUCE, row(0))], own) for own in before]
    for rank, result in enumerate(request.getfixturevalue(group).each(code, given)[1:]):
        assert result[:2] == (rank, 2)
        np.testing.assert_array_equal(result[2], before[1] + before[2])


def test_a_group_must_be_one():
    with pytest.raises(ts.ArgumentError, match=r"group must be an mpi4py communicator.* not 'mpi'"):
        ts.Device(group="mpi")

"""simpler's level 3. Most tests use the classes behind its names, in this process, and share one worker."""

import json
import mmap
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from folders import write
from processes import children_of, has_ended, wait_until
from test_scene import SCENES, run_module, scene

from tilestitch_simpler._native import DataType, TaskOrder, View
from tilestitch_simpler.callables import ChipCallable, CoreCallable, Source
from tilestitch_simpler.node.chip_server import ChipServer
from tilestitch_simpler.node.domains import CommBufferSpec
from tilestitch_simpler.node.placement import Placement, Task
from tilestitch_simpler.tensors import ArgDirection, TaskArgs, TensorArgType
from tilestitch_simpler.worker import Worker

INPUT, OUTPUT, INOUT = TensorArgType.INPUT, TensorArgType.OUTPUT_EXISTING, TensorArgType.INOUT
INT32 = DataType.INT32
PATIENCE = 20  # Seconds.
NO_DIGIT = 10  # It makes the orchestration fail.
SIGNAL = ChipCallable(
    Source.find(SCENES / "kernels/signal_once.cpp", None),
    [ArgDirection.INOUT],
    "signal_once",
    incores={0: CoreCallable(Source.find(SCENES / "kernels/signal.cpp", "aiv"))},
)


def task_args(*tensors, scalars=()):
    args = TaskArgs()
    for tensor, tag in tensors:
        args.add_tensor(tensor, tag)
    for scalar in scalars:
        args.add_scalar(scalar)
    return args


def signal_args(x, digit, member=None, to=0, send=0, wait=0, after=()):
    context = 0 if member is None else member.device_ctx
    return task_args((x, INOUT), *((each, INPUT) for each in after), scalars=(context, to, send, wait, digit))


def meet(args):
    """A sub-worker that sets one flag, and then waits for another."""
    flags = np.frombuffer(args[0].buffer, np.int32)
    flags[args.scalar(0)] = 1
    wait_until(lambda: flags[args.scalar(1)], PATIENCE)


class Host:
    def __init__(self, chips=3, subs=2):
        self.inherited = np.frombuffer(mmap.mmap(-1, 64), np.int32).reshape(4, 4)
        self.worker = Worker(
            level=3, platform="a2a3sim", device_ids=range(4, 4 + chips), num_sub_workers=subs
        )
        self.signal = self.worker.register(SIGNAL)
        self.meet = self.worker.register(meet) if subs else None
        self.worker.init()
        self.chip_pids = [chip._pid for chip in self.worker._node.chips]

    def close(self):
        self.worker._node.family.fail("the test has ended")  # Or one that hangs would hang the suite.
        self.worker._runs.clear()
        self.worker.close()

    def run(self, function):
        self.worker.submit(lambda orch, *_: function(orch)).wait(PATIENCE)

    def cells(self, count):
        """Tensors of one element each, and all their values."""
        buffer = self.worker.create_buffer(4 * count)
        tensors = [buffer.tensor((1, 1), INT32, byte_offset=4 * index) for index in range(count)]
        return tensors, np.frombuffer(buffer.shm.buf, np.int32)

    def windows(self):
        """How many mappings of windows each chip has."""
        return [Path(f"/proc/{pid}/maps").read_text().count("tilestitch window") for pid in self.chip_pids]


@pytest.fixture(scope="module")
def host():
    with closing(Host()) as shared:
        yield shared


def pair(orch, name="pair"):
    return orch.allocate_domain(name=name, workers=[0, 1], window_size=64)


def test_a_scene_passes_the_check_and_writes_a_graph_for_each_chip(tmp_path):
    done = scene(SCENES / "ring.py", "--check", "--rounds", "2", "--graph", tmp_path / "g.json")
    assert (done.returncode, done.stdout) == (0, "TestRing::three PASSED\n"), done.stderr
    graphs = [json.loads(file.read_text()) for file in tmp_path.glob("g*.json")]
    assert [graph["tasks"][0]["kernel"] for graph in graphs] == ["signal"] * 6


def test_the_plugin_runs_a_scene_on_emulated_chips():
    words = "--platform", "a2a3", "--emulate", "--device", "1-3", "-p", "no:cacheprovider"
    done = run_module("pytest", "-p", "tilestitch.pytest_scenes", SCENES / "ring.py", *words)
    assert "1 passed" in done.stdout, done.stdout + done.stderr


def test_the_command_calls_a_scenes_own_test_run(tmp_path):
    body = """
    CALLABLE = {"orchestration": lambda orch, callables, tensors, config: 1 / int(tensors.n)}
    CASES = [{"name": f"by_{n}", "platforms": ["a2a3sim"], "params": n} for n in (0, 1)]
    SKIP_GOLDEN = True
    def generate_args(self, n):
        return TaskArgsBuilder(Scalar("n", n))
    def test_run(self, st_platform, st_worker, request):
        with pytest.raises(ZeroDivisionError):
            super().test_run(st_platform, st_worker, request)
"""
    imports = "import pytest\nfrom simpler_setup import Scalar, SceneTestCase, TaskArgsBuilder, scene_test\n"
    declaration = '@scene_test(level=3, runtime="host_build_graph")\nclass TestOwn(SceneTestCase):'
    done = scene(write(tmp_path / "own.py", imports + declaration + body))
    assert done.stdout.startswith("TestOwn::by_0 PASSED\nTestOwn::by_1 FAILED: DID NOT RAISE"), done.stderr


def test_the_command_runs_test_functions_and_names_what_is_not_offered(tmp_path):
    text = """
import pytest
from simpler.worker import Worker
@pytest.mark.device_count(2)
def test_ids(st_device_ids):
    assert st_device_ids == [3, 4]
@pytest.mark.parametrize("use", [
    lambda worker: worker._chip_shms,
    lambda worker: worker.run(lambda orch, *_: orch.create_worker_chip_region(worker_id=0)),
    lambda worker: worker.run(lambda orch, *_: orch.create_worker_chip_queue(worker_id=0)),
])
def test_refused(use):
    with Worker(level=3) as worker:
        worker.init()
        use(worker)
"""
    done = scene(write(tmp_path / "test_functions.py", text), "-d", "3")
    assert done.returncode == 2 and "1 passed, 3 skipped" in done.stdout, done.stdout + done.stderr
    for name in ("private mailbox", "create_worker_chip_region", "create_worker_chip_queue"):
        assert name in done.stdout


@pytest.mark.parametrize(
    "parts", [(np.s_[:2], np.s_[2:]), (np.s_[:, :2], np.s_[:, 2:])], ids=["rows", "columns"]
)
def test_chips_that_wait_for_each_other_may_share_a_tensor(host, parts):
    x = host.inherited
    x[:] = 0

    def orchestrate(orch):
        domain = pair(orch)
        whole = host.worker.make_tensor_arg(x, (1, 16), INT32)
        orch.submit_next_level(host.signal, signal_args(whole, 5), worker=2)
        for chip, part in enumerate(x[each] for each in parts):
            view = host.worker.make_tensor_arg(part, part.shape, INT32, strides=(4, 1))
            args = signal_args(view, chip + 1, domain[chip], to=1 - chip, send=1, wait=1)
            orch.submit_next_level(host.signal, args, worker=chip)

    host.run(orchestrate)
    assert (x[parts[0]] == 51).all() and (x[parts[1]] == 52).all()


def test_a_reader_waits_for_exactly_the_writers_of_its_bytes():
    order = TaskOrder()
    for row in range(8):
        order.add_writer(row, View(1, 32 * row, 4, [8], [1]))
    order.add_writer(8, View(1, 0, 4, [8, 2], [8, 1]))
    order.add_writer(9, View(2, 0, 4, [64], [1]))
    for _ in range(3):  # Later readers find joins.
        assert order.writers_of(View(1, 8, 4, [8, 6], [8, 1])) == set(range(8))
    assert order.writers_of(View(1, 36, 4, [2, 2], [8, 1])) == {1, 2, 8}


def test_a_writer_waits_for_no_reader_or_writer(host):
    (x, *flags), _ = host.cells(5)

    def orchestrate(orch):
        for first, tag in ((0, INPUT), (2, OUTPUT)):
            for own, other, its_tag in ((first, first + 1, tag), (first + 1, first, OUTPUT)):
                args = task_args((flags[0], TensorArgType.NO_DEP), (x, its_tag), scalars=(own, other))
                orch.submit_sub(host.meet, args)

    host.run(orchestrate)


def test_a_wait_does_not_overtake_the_send_before_it(host):
    (computed, sent, waited, answered, *flags), values = host.cells(6)

    def orchestrate(orch):
        domain = pair(orch)
        slow = task_args((flags[0], INOUT), (computed, OUTPUT), scalars=(0, 1))
        orch.submit_sub(host.meet, slow)
        send = signal_args(sent, 1, domain[0], to=1, send=1, after=[computed])
        orch.submit_next_level(host.signal, send, worker=0)
        orch.submit_next_level(host.signal, signal_args(waited, 2, domain[0], wait=1), worker=0)
        orch.submit_next_level(host.signal, signal_args(answered, 3, domain[1], wait=1), worker=1)
        orch.submit_next_level(host.signal, signal_args(answered, 4, domain[1], to=0, send=1), worker=1)
        values[5] = 1  # Only now does the computation end.

    host.run(orchestrate)
    assert list(values[1:4]) == [1, 2, 34]


def test_the_first_group_reserves_its_chips_and_others_go_on():
    placement = Placement(chips=3, subs=0)

    def started(*tasks):
        for number, chips in tasks:
            placement.add(Task(number, len(chips), chips))
        return [task.number for task, _ in placement.start_ready()]

    assert started((0, [0])) == [0]
    assert started((1, [0, 1]), (2, [1, 2]), (3, [1]), (4, [2])) == [4]
    placement.end(2, has_succeeded=True)
    assert started() == []
    placement.end(0, has_succeeded=True)
    assert started((5, [2]), (6, [0])) == [1]
    placement.end(0, has_succeeded=True)
    assert started() == [6]
    placement.end(1, has_succeeded=True)
    assert started() == [2]


def test_a_failed_task_cancels_only_its_dependants(host):
    (broken, dependant, other, *flags), values = host.cells(5)

    def orchestrate(orch):
        # Nothing can fail before all are submitted.
        orch.submit_sub(host.meet, task_args((flags[0], INOUT), scalars=(0, 1)))
        orch.submit_next_level(host.signal, signal_args(broken, NO_DIGIT, after=flags[:1]), worker=0)
        orch.submit_next_level(host.signal, signal_args(dependant, 1, after=[broken]), worker=1)
        orch.submit_next_level(host.signal, signal_args(other, 2, after=flags[:1]), worker=0)
        values[4] = 1

    with pytest.raises(
        RuntimeError, match=r"task 1 \('signal_once'\) failed: chip 0 \(device 4\): .*no digit"
    ):
        host.run(orchestrate)
    assert list(values[:3]) == [0, 0, 2]


def test_a_chip_that_fails_ends_the_peer_that_waits_for_it(host):
    (first, second), values = host.cells(2)

    def orchestrate(orch, digit):
        domain = pair(orch)
        members = [signal_args(first, 1, domain[0], wait=1), signal_args(second, digit, domain[1], send=1)]
        orch.submit_next_level_group(host.signal, members, workers=[0, 1])

    with pytest.raises(RuntimeError, match=r"chip 1 \(device 5\): .*no digit"):
        host.run(lambda orch: orchestrate(orch, NO_DIGIT))
    host.run(lambda orch: orchestrate(orch, 2))
    assert list(values) == [1, 2]


def test_a_process_that_dies_ends_all():
    with closing(Host(chips=2, subs=0)) as host:
        (x,), _ = host.cells(1)

        def orchestrate(orch):
            orch.submit_next_level(host.signal, signal_args(x, 1, pair(orch)[0], wait=1), worker=0)
            os.kill(host.chip_pids[1], signal.SIGKILL)

        for _ in range(2):
            with pytest.raises(RuntimeError, match=r"process of chip 1 \(device 5\) was killed by signal 9"):
                host.run(orchestrate)
        wait_until(lambda: all(map(has_ended, host.chip_pids)), PATIENCE)


def test_a_process_that_dies_in_start_up_is_named(monkeypatch):
    before = children_of(os.getpid())
    monkeypatch.setattr(
        ChipServer, "open", lambda _, id, *__: os._exit(3) if id == 5 else time.sleep(PATIENCE)
    )
    with pytest.raises(RuntimeError, match=r"chip 1 \(device 5\) exited with the code 3"):
        Host()
    assert children_of(os.getpid()) <= before


def test_nothing_outlives_a_killed_controller(tmp_path):
    text = """
from test_scene_chips import *
host = Host(chips=2, subs=1)
(x, *flags), values = host.cells(3)
def orchestrate(orch):
    orch.submit_next_level(host.signal, signal_args(x, 1, pair(orch)[0], wait=1), worker=0)
    orch.submit_sub(host.meet, task_args((flags[0], INOUT), scalars=(0, 1)))
    wait_until(lambda: values[1], PATIENCE)
    print("all wait", flush=True)
host.run(orchestrate)
"""
    command, environment = [sys.executable, "-B", "-c", text], os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, cwd=SCENES.parent, env=environment, stdout=subprocess.PIPE) as controller:
        assert controller.stdout.readline() == b"all wait\n"
        children = children_of(controller.pid)
        mapped = "".join(Path(f"/proc/{pid}/maps").read_text() for pid in (controller.pid, *children))
        controller.kill()
    assert len(children) == 3
    wait_until(lambda: all(map(has_ended, children)), PATIENCE)
    assert "/dev/shm" not in mapped and not any(tmp_path.iterdir())


def test_a_chip_that_is_compiling_removes_its_folder(tmp_path, monkeypatch):
    started, folders = tmp_path / "started", tmp_path / "folders"
    folders.mkdir()
    os.mkfifo(started)
    source = write(tmp_path / "stuck.cpp", f'#include "{started}"')
    monkeypatch.setenv("TMPDIR", str(folders))
    with closing(Host(chips=1, subs=0)) as host, ThreadPoolExecutor() as pool:
        registration = pool.submit(host.worker.register, ChipCallable(Source.find(source, None)))
        with started.open("w"):  # It opens when the compiler reads it.
            assert any(folders.iterdir())
            os.kill(host.chip_pids[0], signal.SIGTERM)  # What the controller's death sends.
            assert "process of chip 0" in str(registration.exception(PATIENCE))
    assert not any(folders.iterdir())


def test_close_leaves_no_process_thread_or_descriptor():
    def held():
        return {*children_of(os.getpid()), *threading.enumerate(), *os.listdir("/proc/self/fd")}

    before = held()
    host = Host(chips=1, subs=1)
    host.cells(1)
    host.worker.close()
    assert held() <= before


def test_a_released_domain_lasts_until_its_tasks_have_ended(host):
    (first, second, *flags), values = host.cells(4)
    domains = []

    def orchestrate(orch, digit):
        with pair(orch) as domain:
            domains.append(domain)
            orch.submit_sub(host.meet, task_args((flags[0], INOUT), scalars=(0, 1)))
            members = [
                signal_args(x, digit, domain[chip], to=1 - chip, send=1, wait=1, after=flags[:1])
                for chip, x in enumerate((first, second))
            ]
            orch.submit_next_level_group(host.signal, members, workers=[0, 1])
        assert domain.released and not domain.freed and host.windows() == [2, 2, 0]
        values[3] = 1

    for digit in (1, 2, 3):
        values[3] = 0
        host.run(lambda orch, digit=digit: orchestrate(orch, digit))
    values[3] = 0
    with pytest.raises(RuntimeError, match="no digit"):
        host.run(lambda orch: orchestrate(orch, NO_DIGIT))
    assert list(values[:2]) == [123, 123]
    assert all(domain.freed for domain in domains) and host.windows() == [0, 0, 0]


def test_all_chips_roll_back_when_one_cannot_map(monkeypatch):
    connect = ChipServer.connect

    def fail_midway(server, domain, rank, handles):
        is_victim = rank == 1 and len(handles) == 3
        return connect(server, domain, rank, [*handles[:2], b"/nowhere"] if is_victim else handles)

    def orchestrate(orch):
        with pytest.raises(RuntimeError, match=r"chip 1 .*cannot open the window"):
            orch.allocate_domain(name="pair", workers=[0, 1, 2], window_size=64)
        assert host.windows() == [0, 0, 0]
        pair(orch)
        assert host.windows() == [2, 2, 0]

    monkeypatch.setattr(ChipServer, "connect", fail_midway)
    with closing(Host(subs=0)) as host:
        host.run(orchestrate)


def test_domains_of_one_name_share_nothing(host):
    ones, seen = host.worker.create_buffer(8), host.worker.create_buffer(8)
    ones.shm.buf[:] = b"\1" * 8
    specs = [CommBufferSpec("odd", "int8", 3, 3), CommBufferSpec("data", "int8", 8, 8)]
    contents = []

    def orchestrate(orch, *_):
        for _ in range(2):
            with orch.allocate_domain(name="same", workers=[1, 0], window_size=11, buffers=specs) as domain:
                data = domain[0].buffers["data"]
                assert (domain[0].domain_rank, data.base - domain[0].local_window_base) == (1, 3)
                for _ in range(2):
                    orch.copy_from(seen, data)
                    contents.append(bytes(seen.shm.buf))
                    orch.copy_to(data, ones)

    for run in [host.worker.submit(orchestrate) for _ in range(3)]:
        run.wait(PATIENCE)
    assert contents == [bytes(8), b"\1" * 8] * 6


def test_runs_go_in_order_and_keep_their_buffers(host):
    (x, *flags), values = host.cells(3)
    worker = host.worker
    first = worker.submit(
        lambda orch, *_: orch.submit_sub(host.meet, task_args((flags[0], INOUT), scalars=(0, 1)))
    )
    second = worker.submit(lambda orch, *_: orch.submit_next_level(host.signal, signal_args(x, 1), worker=0))
    with pytest.raises(TimeoutError):
        second.wait(0.05)
    with pytest.raises(RuntimeError, match="in-flight run"):
        worker.release_buffer(x.owner)
    with pytest.raises(RuntimeError, match="still in flight"):
        worker.alloc_child_tensor(0, (1,), INT32)
    assert values[0] == 0 and not first.done
    values[2] = 1
    second.wait(PATIENCE)
    assert values[0] == 1 and first.done


def test_device_buffers_scratch_and_late_functions(host):
    worker, (result,), values = host.worker, *host.cells(1)
    private = np.array([700], np.int32)

    def add(args):
        total, *terms = (np.frombuffer(each.buffer, np.int32) for each in args)
        total[0] += sum(term[0] for term in terms)

    late = worker.register(add)
    on_chip = worker.alloc_child_tensor(1, (1,), INT32)
    values[0] = 4
    worker.copy_to(on_chip, result.owner)
    host.run(
        lambda orch: orch.submit_next_level(
            host.signal, signal_args(on_chip.tensor((1, 1), INT32), 1), worker=1
        )
    )
    worker.copy_from(result.owner, on_chip)
    worker.free(on_chip)

    def orchestrate(orch):
        with orch.scope():
            scratch = orch.alloc((1,), INT32).tensor((1, 1), INT32)
            orch.submit_next_level(host.signal, signal_args(scratch, 8), worker=2)
            copied = worker.make_tensor_arg(private, (1,), INT32)
            orch.submit_sub(late, task_args((result, INOUT), (scratch, INPUT), (copied, INPUT)))

    host.run(orchestrate)
    assert values[0] == 41 + 8 + 700
    with pytest.raises(RuntimeError, match=r"sub_worker \d: ValueError: not enough values"):
        host.run(lambda orch: orch.submit_sub(late))
    twin = worker.register(add)
    worker.unregister(late)
    host.run(lambda orch: orch.submit_sub(twin, task_args((result, INOUT))))
    with pytest.raises(KeyError, match="not live"):
        host.run(lambda orch: orch.submit_sub(late))


def test_mistakes_are_refused_by_the_call_that_makes_them(host):
    (x,), _ = host.cells(1)
    private = host.worker.make_tensor_arg(np.zeros(1, np.int32), (1, 1), INT32)
    late = host.worker.make_tensor_arg(np.frombuffer(mmap.mmap(-1, 4), np.int32), (1, 1), INT32)
    spec = CommBufferSpec("a", "int8", 40, 40)

    def orchestrate(orch):
        domain = orch.allocate_domain(name="live", workers=[0], window_size=64, buffers=[spec])
        for change, message in [
            ({"workers": []}, "non-empty"),
            ({"workers": [0, 0]}, "duplicates"),
            ({"workers": [3]}, "outside"),
            ({"window_size": 0}, "positive"),
            ({"buffers": [spec, spec]}, "duplicate buffer names"),
            ({"buffers": [spec], "window_size": 39}, "exceeds"),
            ({"name": "live"}, "already live"),
        ]:
            with pytest.raises(ValueError, match=message):
                orch.allocate_domain(**{"name": "new", "workers": [0], "window_size": 99} | change)
        with pytest.raises(KeyError):
            domain[1]
        window = domain[0].buffers["a"].tensor((1, 1), INT32)
        for args, chip, message in [
            (signal_args(x, 1), 3, "not a registered worker"),
            (signal_args(window, 1), 1, "is on worker 0"),
            (signal_args(x, 1, after=[x]), 0, "overlapping bytes"),
            (signal_args(private, 1), 0, "share_memory_"),
            (signal_args(late, 1), 0, "before init"),
        ]:
            with pytest.raises(ValueError, match=message):
                orch.submit_next_level(host.signal, args, worker=chip)
        with pytest.raises(ValueError, match="DEVICE-space"):
            orch.submit_sub(host.meet, task_args((window, INPUT)))
        with pytest.raises(ValueError, match="raise num_sub_workers"):
            orch.submit_sub_group(host.meet, [TaskArgs()] * 3)
        with pytest.raises(TypeError, match="expected LOCAL_PYTHON"):
            orch.submit_sub(host.signal)
        orch.submit_next_level(host.signal, signal_args(x, 1, domain[0], wait=1), worker=0)
        pair(orch)

    # The task would wait for ever.
    with pytest.raises(RuntimeError, match="allocate_domain cannot follow a task submission"):
        host.run(orchestrate)

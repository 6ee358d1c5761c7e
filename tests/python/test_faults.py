"""Crashes, hangs, interrupts, threads and forks cost nothing but the run that they hit."""

import gc
import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from folders import line_of, make_folder, python

import tilestitch as ts

FAULTS = {
    "*reinterpret_cast<volatile int*>(16) = 1;": "segmentation fault (SIGSEGV) at address 0x10",
    "struct R { static int f(volatile int* p) { volatile int a[99]; a[0] = *p; return f(a) + a[0]; } };"
    "volatile int n = 0; n = R::f(&n);": "overflowed its stack",
    "abort();": "aborted",
    "__builtin_trap();": "illegal instruction",
    'throw std::runtime_error("boom");': "threw an exception: boom",
    "std::vector<int>().at(3);": "threw an exception: vector::_M_range_check",
    "throw 7;": "threw something other than a std::exception",
}
SPIN, SLEEP, SLEEP_ONCE = 20, 21, 22

FAULTY = "".join(f"if (fault == {index}) {{ {text} }}\n" for index, text in enumerate(FAULTS))
FAULTY += f"""if (fault == {SPIN}) {{ puts("stuck"); fflush(stdout); for (volatile int n = 0;; n = 0) {{}} }}
  if (fault == {SLEEP}) for (;;) usleep(100000);
  if (fault == {SLEEP_ONCE}) sleep(100);
"""
KERNEL = f"(ts::InOut<int> count, int fault) {{ {FAULTY} ++*count.data(); }}"
PROGRAM = f"""auto counts = g.output<int>("counts", {{4}});
  auto step = g.kernel("step");
  for (int i = 0; i < 8; ++i) step(g.zeros<int>({{1}}), -1);
  step(counts[0], g.scalar<int>("in_kernel"));
  for (int64_t i = 0, n = g.scalar<int64_t>("steps"); i < n; ++i) step(counts[i % 4], -1);
  const int fault = g.scalar<int>("in_program");
  {FAULTY}"""
HEALTHY = {"in_kernel": -1, "in_program": -1, "steps": 40}
COUNTS = [11, 10, 10, 10]
LOAD = f"import sys, tilestitch as ts\nhealthy = {HEALTHY}\nprogram = ts.Device().load(sys.argv[1])\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    headers = ["cstdio", "cstdlib", "stdexcept", "vector", "unistd.h"]
    folder = make_folder(tmp_path_factory.mktemp("faulty"), PROGRAM, headers=headers, step=KERNEL)
    ts.build(folder)
    return folder


def fails_then_works(program, pattern, **fault):
    with pytest.raises(ts.RunError, match=pattern):
        program(**HEALTHY | fault)
    assert program(**HEALTHY)["counts"].tolist() == COUNTS


@pytest.mark.parametrize("threads", [1, 3])
def test_a_kernel_fault_names_the_kernel_the_task_and_the_line(folder, threads):
    program = ts.Device(threads=threads).load(folder)
    where = re.escape(f"kernel 'step' (task 8, called at {line_of(PROGRAM, 'in_kernel')})")
    for index, message in enumerate(FAULTS.values()):
        # With endless steps the program must be stopped too, and the fault is likely on another thread.
        for steps in (0, 2**62):
            fails_then_works(program, f"^{where} .*{re.escape(message)}", in_kernel=index, steps=steps)


def test_a_fault_in_the_program_gives_its_line(folder):
    program = ts.Device().load(folder)
    for index, (text, message) in enumerate(FAULTS.items()):
        # abort() is in the C library, and its caller is not known.
        line = "program.cpp" if text == "abort();" else line_of(PROGRAM, text)
        fails_then_works(program, f"^{line}: the program .*{re.escape(message)}", in_program=index)


RECURSIVE = """struct R {
    static void call(ts::Graph& g, ts::Tensor<int> n, int depth) {
      static const auto step = g.kernel("step");
      if (depth == 0) return;
      step(n); call(g, n, depth - 1); step(n);
    }
    static void nest(ts::Graph& g) { g.call(nest); g.call(nest); }
  };
  if (g.scalar<bool>("nested")) R::nest(g);
  R::call(g, g.output<int>("n", {}), g.scalar<int>("depth"));"""


def test_endless_recursion_through_the_runtime_is_caught_and_a_static_kernel_lasts(tmp_path):
    program = ts.Device().load(make_folder(tmp_path, RECURSIVE, step="(ts::InOut<int> n) { ++*n.data(); }"))

    def check():
        for nested, text in [(False, "step(n)"), (True, '"nested"')]:
            line = line_of(RECURSIVE, text)
            with pytest.raises(ts.RunError, match=f"^{line}: the program overflowed its stack"):
                program(nested=nested, depth=-1)
        assert program(nested=False, depth=100)["n"] == 200

    check()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(check).result()


@pytest.mark.parametrize("threads", [1, 2])
def test_a_task_that_outlives_the_timeout_is_stopped(folder, threads):
    program = ts.Device(threads=threads, timeout=0.3).load(folder)
    for fault in (SPIN, SLEEP, SLEEP_ONCE):
        fails_then_works(
            program, r"kernel 'step' \(task 8, .* outlived the timeout of 0.3 s", in_kernel=fault
        )


@pytest.mark.parametrize(
    "stuck", [{"in_kernel": SPIN}, {"in_kernel": SPIN, "steps": 2**62}, {"in_program": SPIN}], ids=str
)
def test_ctrl_c_stops_a_run(folder, stuck):
    source = f"""{LOAD}
try:
    program(**healthy | {stuck})
except KeyboardInterrupt:
    print(program(**healthy)["counts"].tolist())
"""
    with subprocess.Popen(
        [sys.executable, "-c", source, folder],
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as child:
        try:
            assert child.stdout.readline() == "stuck\n"
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=60)[0] == f"{COUNTS}\n"
        finally:
            child.kill()


@pytest.mark.parametrize("handler", ["", "import faulthandler; faulthandler.enable()\n"])
def test_a_fault_that_is_not_ours_goes_to_the_previous_handler(folder, handler):
    done = python(f"{handler}{LOAD}program(**healthy)\nimport ctypes\nctypes.string_at(16)", folder)
    assert done.returncode == -signal.SIGSEGV
    assert ("Fatal Python error" in done.stderr) == bool(handler)


def test_python_threads_share_a_device(folder):
    device = ts.Device(threads=3)
    programs = [device.load(folder), device.load(folder, replay=True)]

    def run(index):
        program = programs[index % 2]
        if index % 7 == 0:
            fails_then_works(program, "SIGSEGV", in_kernel=0)
        return program(**HEALTHY | {"steps": 4 * (index % 5)})["counts"][1]

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(run, range(300))) == [index % 5 for index in range(300)]


def test_a_forked_child_is_told_to_open_its_own_device(folder):
    source = f"""{LOAD}
import os
program(**healthy)
if os.fork() == 0:
    try:
        program(**healthy)
    except ts.RunError as error:
        print(error)
    program = ts.Device(timeout=9).load(sys.argv[1])
else:
    print(os.wait()[1])
print(program(**healthy)["counts"].tolist())
"""
    error, *rest = python(source, folder).stdout.splitlines()
    assert "open a new Device in the child" in error
    assert rest == [str(COUNTS), "0", str(COUNTS)]


def test_processes_confined_to_one_cpu_all_finish(folder):
    source = """import os, sys, tilestitch as ts
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
for threads in (2, 8):
    program = ts.Device(threads=threads).load(sys.argv[1])
    for _ in range(10):
        assert program(in_kernel=-1, in_program=-1, steps=40000)["counts"].tolist() == [10001] + [10000] * 3
"""
    with ThreadPoolExecutor(4) as pool:
        for done in pool.map(lambda _: python(source, folder), range(4)):
            assert (done.returncode, done.stderr) == (0, "")


def holdings():
    """Counts of threads, descriptors, timers and mapped binaries, and the resident megabytes."""
    gc.collect()
    own = Path("/proc/self")
    binaries = own.joinpath("maps").read_text().count(".so")
    timers = own.joinpath("timers").read_text().count("ID:") if own.joinpath("timers").exists() else 0
    counts = len(os.listdir(own / "task")), len(os.listdir(own / "fd")), timers, binaries
    return counts, int(own.joinpath("statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20


def test_many_runs_and_loads_leak_nothing(folder):
    def work(loads, runs):
        for _ in range(loads):
            program = ts.Device(threads=2).load(folder)
            program(**HEALTHY)
        for index in range(runs):
            assert program(**HEALTHY)["counts"][0] == COUNTS[0]
            if index % 10 == 0:
                fails_then_works(program, "threw", in_kernel=4)

    work(10, 500)
    counts, megabytes = holdings()
    work(200, 10_000)
    later_counts, later_megabytes = holdings()
    assert np.all(np.array(later_counts) <= counts)
    assert later_megabytes < megabytes + 2

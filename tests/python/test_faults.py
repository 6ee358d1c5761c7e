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
    "pthread_exit(nullptr);": "aborted",
    "*reinterpret_cast<volatile int*>(0x8000) = 1;": "bare offset in an on-chip buffer",
}
SPIN, SLEEP, SLEEP_ONCE, DEADLOCK, ALLOCATE, PRINT, EXIT = range(20, 27)

FAULTY = "".join(f"if (fault == {index}) {{ {text} }}\n" for index, text in enumerate(FAULTS))
FAULTY += f"""if (fault == {SPIN}) {{ puts("stuck"); fflush(stdout); for (volatile int n = 0;; n = 0) {{}} }}
  if (fault == {SLEEP}) for (;;) usleep(100000);
  if (fault == {SLEEP_ONCE}) sleep(100);
  if (fault == {DEADLOCK}) {{ std::mutex twice; twice.lock(); twice.lock(); }}
  if (fault == {ALLOCATE}) for (;;) {{ void* volatile block = malloc(9999); free(block); }}
  if (fault == {PRINT}) for (;;) fprintf(stdout, "%*d", 1 << 20, fault);
  if (fault == {EXIT}) exit(7);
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
    headers = ["cstdio", "cstdlib", "mutex", "stdexcept", "vector", "pthread.h", "unistd.h"]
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
        if "threw" in message:  # By the time it is caught, its stack is gone.
            line = "after " + line_of(PROGRAM, "in_program")
        else:  # abort() is in the C library, and its caller is not known.
            line = "program.cpp" if message == "aborted" else line_of(PROGRAM, text)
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


@pytest.mark.alone
@pytest.mark.parametrize("threads", [1, 2])
def test_a_task_that_outlives_the_timeout_is_stopped(folder, threads):
    program = ts.Device(threads=threads, timeout=0.3).load(folder)
    for fault in (SPIN, SLEEP, SLEEP_ONCE, DEADLOCK, ALLOCATE):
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
    assert output_after_ctrl_c(source, folder) == f"{COUNTS}\n"


CHAINING = """#include <signal.h>
static struct sigaction earlier;
static void pass_on(int signal, siginfo_t* info, void* context) {
  earlier.sa_sigaction(signal, info, context);
}
void install(void) {
  struct sigaction action = {.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO};
  sigaction(SIGINT, &action, &earlier);
}"""


@pytest.mark.parametrize(
    "steps",
    [
        "library.install()",
        "register(); run(); faulthandler.unregister(signal.SIGINT)",
        "run(); signal.signal(signal.SIGINT, signal.default_int_handler); register()",
        "run(); library.install(); run(); library.install()",
    ],
    ids=["with siginfo", "taken off again", "over a new handler", "in a circle"],
)
def test_ctrl_c_stops_a_run_whatever_other_handlers_it_passes(folder, tmp_path, steps):
    library = tmp_path / "chaining.so"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-xc", "-", "-o", library], input=CHAINING, text=True, check=True
    )
    source = f"""{LOAD}
import ctypes, faulthandler, signal
library = ctypes.CDLL({str(library)!r})
register = lambda: faulthandler.register(signal.SIGINT, chain=True)
run = lambda: program(**healthy)
{steps}
try:
    program(**healthy | dict(in_kernel={SPIN}))
except KeyboardInterrupt:
    print("stopped")
"""
    assert output_after_ctrl_c(source, folder) == "stopped\n"


def output_after_ctrl_c(source, folder):
    """The signal comes once the script has printed "stuck"."""
    with subprocess.Popen(
        [sys.executable, "-c", source, folder],
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as child:
        try:
            assert child.stdout.readline() == "stuck\n"
            child.send_signal(signal.SIGINT)
            return child.communicate(timeout=60)[0]
        finally:
            child.kill()


@pytest.mark.parametrize("handler", ["", "import faulthandler; faulthandler.enable()\n"])
def test_a_fault_that_is_not_ours_goes_to_the_previous_handler(folder, handler):
    done = python(f"{handler}{LOAD}program(**healthy)\nimport ctypes\nctypes.string_at(16)", folder)
    assert done.returncode == -signal.SIGSEGV
    assert ("Fatal Python error" in done.stderr) == bool(handler)


@pytest.mark.alone
def test_a_blocked_kernel_times_out_though_other_threads_are_busy(tmp_path):
    program = """g.kernel("step")(true);
      if (g.scalar<bool>("endless")) for (;;) g.kernel("step")(false);"""
    step = "(bool blocks) { std::mutex twice; twice.lock(); if (blocks) twice.lock(); }"
    loaded = ts.Device(threads=3, timeout=0.2).load(
        make_folder(tmp_path, program, headers=["mutex"], step=step)
    )
    with pytest.raises(ts.RunError, match=r"\(task 0, .* outlived the timeout"):
        loaded(endless=True)


@pytest.mark.alone
def test_a_kernel_that_is_stopped_while_it_prints_leaves_the_stream_unlocked(folder):
    source = f"""{LOAD}
import ctypes, os, threading
program = ts.Device(threads=1, timeout=0.05).load(sys.argv[1])
os.dup2(os.pipe()[1], 1)
try:
    program(**healthy | {{"in_kernel": {PRINT}}})
except ts.RunError as error:
    assert error.code == "timeout"
libc = ctypes.CDLL(None)
stdout = ctypes.c_void_p.in_dll(libc, "stdout")
threading.Thread(target=lambda: os._exit(40 + libc.ftrylockfile(stdout))).start()
"""
    assert python(source, folder).returncode == 40


CHANGES = {
    "faulthandler on": "faulthandler.enable()",
    "faulthandler off": "faulthandler.disable()",
    "default": "for number in OURS: signal.signal(number, signal.SIG_DFL)",
    "ignored": "for number in OURS: signal.signal(number, signal.SIG_IGN)",
    "python": "for number in OURS: signal.signal(number, lambda *_: None)",
    "abort alone": "signal.signal(signal.SIGABRT, signal.SIG_DFL)",
    "blocked": "signal.pthread_sigmask(signal.SIG_BLOCK, OURS)",
}


def test_faults_are_caught_whatever_the_host_does_to_signals(folder):
    source = f"""import faulthandler, random, signal
faulthandler.enable()
{LOAD}
OURS = [signal.SIGSEGV, signal.SIGILL, signal.SIGTRAP, signal.SIGABRT, signal.SIGRTMIN + 6]
program = ts.Device(threads=2, timeout=0.01).load(sys.argv[1])
changes = {list(CHANGES.values())}
random.seed(1)
for change in changes + random.choices(changes, k=20):
    for fault in (0, 2, 3, {SPIN}):
        exec(change)
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [])
        try:
            program(**healthy | {{"in_kernel": fault, "steps": 0}})
        except ts.RunError as error:
            assert error.code in ("crash", "timeout")
        else:
            sys.exit("no error")
        assert signal.pthread_sigmask(signal.SIG_UNBLOCK, OURS) == mask
"""
    done = python(source, folder)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("after", ["", "faulthandler.disable()"])
def test_a_fault_that_is_not_ours_passes_through_a_handler_that_covered_ours(folder, after):
    run = "program(**healthy)\n"
    source = (
        f"{LOAD}{run}import ctypes, faulthandler\nfaulthandler.enable()\n{run}{after}\nctypes.string_at(16)"
    )
    done = python(source, folder)
    assert done.returncode == -signal.SIGSEGV
    assert done.stderr.count("Fatal Python error") == (0 if after else 1)


@pytest.mark.parametrize(
    "work",
    [
        "program(**healthy)",
        f"program(**healthy | {{'in_kernel': {SPIN}}})",
        "ts.Device(threads=2).load(sys.argv[1])",
        "os.environ['CXX'] = f'c++ -DUNCACHED={time.time()}'; ts.build(sys.argv[1])",
        "ts.Device().tensor(numpy.ones(9, 'int32')).numpy()",
    ],
)
def test_the_process_keeps_its_exit_code_while_other_threads_work(folder, work):
    source = f"""{LOAD}
import numpy, os, threading, time
class SlowToGo:
    def __del__(self, sleep=time.sleep):
        sleep(0.05)
slow = SlowToGo()
def work():
    while True:
        {work}
for _ in range(2):
    threading.Thread(target=work, daemon=True).start()
time.sleep(0.05)
sys.exit(5)
"""
    done = python(source, folder)
    assert (done.returncode, done.stderr) == (5, "")


def test_a_kernel_may_end_the_process(folder):
    done = python(f"{LOAD}program(**healthy | {{'in_kernel': {EXIT}, 'steps': 2**62}})", folder)
    assert (done.returncode, done.stderr) == (7, "")


def test_a_child_works_whatever_its_parents_threads_were_doing(tmp_path):
    program = 'auto sum = g.output<int>("sum", {}); g.kernel("add").blocks(2)(sum, g.scalar<int>("n"));'
    add = "(ts::Accum<int> sum, int n) { while (n-- > 0) sum.add(0, 1); }"
    source = """import os, signal, sys, threading, tilestitch as ts
def add(n):
    return ts.Device(threads=2).load(sys.argv[1])(n=n)["sum"]
def work():
    while True:
        add(20_000)
add(1)
threading.Thread(target=work, daemon=True).start()
for _ in range(40):
    if (child := os.fork()) == 0:
        signal.alarm(30)
        os._exit(add(3))
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""
    assert python(source, make_folder(tmp_path, program, add=add)).stdout.split() == ["6"] * 40


@pytest.mark.parametrize("check", [False, True])
def test_running_out_of_memory_or_threads_is_an_error_and_the_next_run_works(tmp_path, check):
    program = """const int64_t n = g.scalar<int64_t>("n");
      auto x = g.output<int>("x", {n, 16});
      for (int64_t i = 0; i < n; ++i) g.kernel("bump")(x[i], g.temp<int>({1}));"""
    source = f"""import resource, sys, tilestitch as ts
program = ts.Device(threads=2, check={check}).load(sys.argv[1])
for spare in (130, 140, 165):
    used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + (spare << 20), -1))
    for action in (lambda: program(n=2_000_000), lambda: ts.Device(threads=999)):
        try:
            action()
        except (ts.RunError, MemoryError):
            print("refused")
    resource.setrlimit(resource.RLIMIT_AS, (-1, -1))
    print(program(n=4)["x"].sum())
"""
    done = python(
        source, make_folder(tmp_path, program, bump="(ts::InOut<int> x, ts::Out<int>) { ++*x.data(); }")
    )
    assert (done.returncode, done.stdout.split()) == (0, ["refused", "refused", "4"] * 3)


def test_threads_that_do_not_fit_are_refused_however_little_room_the_last_stack_leaves():
    source = """import resource, tilestitch as ts
for spare in range(0, 40 << 20, 1 << 16):
    used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + spare, -1))
    try:
        ts.Device(threads=999)
    except (ts.RunError, MemoryError):
        print("refused")
    resource.setrlimit(resource.RLIMIT_AS, (-1, -1))
"""
    done = python(source)
    assert (done.returncode, done.stdout.split()) == (0, ["refused"] * 640), done.stderr


STUCK = """auto y = g.output<int>("y", {4, 16});
  for (int i = 0; i < 3; ++i) g.kernel("step")(y[i], i == 1);
  g.kernel("step")(y[0], 0);
  g.kernel("step")(y, 0);
  g.kernel("step")(y[3], 0);"""


@pytest.mark.parametrize(
    "device", [{"threads": 1}, {"threads": 3, "check": True}, {"name": "a2a3", "emulate": True}], ids=str
)
def test_a_timeout_names_the_core_and_what_waits(tmp_path_factory, device):
    step = "(ts::InOut<int>, int stuck) { for (volatile int forever = stuck; forever;) {} }"
    folder = make_folder(tmp_path_factory.mktemp("stuck"), STUCK, step=step)
    source = f"""import os, sys, tilestitch as ts
try:
    ts.Device(timeout=0.5, **{device}).load(sys.argv[1])()
except ts.RunError as error:
    print(error.code, error)
"""
    pattern = (
        r"timeout .*\(task 1, .* on (thread|vector) \d+; kernel 'step' \(task 4, .*\) and 1 more wait for it"
    )
    assert re.match(pattern, python(source, folder).stdout)


@pytest.mark.parametrize("device", [{}, {"name": "a2a3", "emulate": True}], ids=str)
@pytest.mark.parametrize("file", ["program.cpp", "vector/step.cpp"])
def test_a_binary_of_another_abi_is_refused(tmp_path, device, file):
    folder = make_folder(tmp_path, 'g.kernel("step")();', step="() {}")
    (folder / file).write_text(
        "#include <tilestitch/detail/abi.h>\n#define kAbiVersion kAbiVersion + 998\n"
        + (folder / file).read_text()
    )
    with pytest.raises(ts.CompileError, match="another version of tilestitch") as raised:
        ts.Device(**device).load(folder)
    assert raised.value.code == "abi_mismatch"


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

"""Whatever the host process does, the Ascend back end gives a result or an error, and lets it end."""

import pytest
from folders import make_folder, python
from test_conformance import BLOCKS, FOLDER

import tilestitch as ts

PRELUDE = f"""
import ctypes, itertools, os, random, resource, signal, sys, threading, time
import numpy as np
import tilestitch as ts

os.environ["TILESTITCH_EMULATOR_DEVICES"] = "1000"
os.environ["TILESTITCH_EMULATOR_CLUSTERS"] = "2"
random.seed(sys.argv[1])
signal.alarm(120)

def open_device(id):
    return ts.Device(f"a2a3:{{id}}", emulate=True)

def load(id):
    return open_device(id).load({str(FOLDER)!r})

def check(program):
    assert (program(scenario={BLOCKS}, count=7)["seen"] == 7).all()

def in_background(work):
    def repeat():
        while True:
            work()
    threading.Thread(target=repeat, daemon=True).start()

def leave(code):
    # As a C++ host does: static destructors run while the other threads go on.
    sys.stdout.flush()
    ctypes.CDLL(None).exit(code)

def in_child(work):
    if (child := os.fork()) == 0:
        signal.alarm(30)
        try:
            work()
            os._exit(0)
        except ts.Error as error:
            os._exit(7 if error.code == "forked" else 1)
        finally:
            os._exit(1)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
"""


@pytest.fixture(scope="module", autouse=True)
def _warm_cache():
    ts.build(FOLDER, device="a2a3", emulate=True)


def output_of(script, seed=0, code=0):
    done = python(PRELUDE + script, seed)
    assert done.returncode == code, done.stderr
    return done.stdout


def test_a_child_forked_during_runs_opens_a_device_of_its_own():
    script = """
program = load(0)
in_background(lambda: check(program))
for id in range(1, 6):
    time.sleep(random.uniform(0, 0.01))
    works = (lambda: check(program), lambda: open_device(0), lambda: check(load(id)))
    print(*map(in_child, works))
leave(0)
"""
    assert output_of(script) == "7 7 0\n" * 5


@pytest.mark.alone
def test_a_child_forked_during_an_opening_is_refused(tmp_path):
    """The opening thread stops inside CANN, at a log that is a pipe with no reader."""
    script = f"""
log = {str(tmp_path / "log")!r}
os.mkfifo(log)
os.environ["TILESTITCH_EMULATOR_LOG"] = log
opener = threading.Thread(target=open_device, args=(0,))
opener.start()
while "libemulated" not in open("/proc/self/maps").read():
    time.sleep(0.01)
time.sleep(0.2)
print(in_child(lambda: open_device(1)))
reader = os.open(log, os.O_RDWR)
opener.join()
check(load(0))
"""
    assert output_of(script) == "7\n"


@pytest.mark.parametrize("seed", range(3))
def test_the_process_exits_with_its_code_while_threads_open_and_run(seed):
    script = """
program = load(0)
ids = itertools.cycle(range(1, 20))
in_background(lambda: check(program))
in_background(lambda: check(load(next(ids))))
time.sleep(random.uniform(0, 0.2))
print("leaving")
leave(42)
"""
    assert output_of(script, seed, code=42) == "leaving\n"


def test_too_few_descriptors_give_an_error_and_then_a_result():
    script = """
check(load(0))
limits = resource.getrlimit(resource.RLIMIT_NOFILE)
resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
for spare in range(10):
    held = []
    try:
        while True:
            held.append(os.open("/dev/null", os.O_RDONLY))
    except OSError:
        for _ in range(spare):
            os.close(held.pop())
    try:
        check(load(1 + spare))
        print("result")
    except ts.Error:
        print("error")
    for descriptor in held:
        os.close(descriptor)
    check(load(1 + spare))
"""
    outcomes = output_of(script).split()
    assert (outcomes[0], outcomes[-1]) == ("error", "result")


def test_no_more_memory_or_threads_give_a_result_or_an_error():
    """A limit on address space also refuses the stack of a new thread."""
    script = """
device = open_device(0)
program = load(0)
values = np.arange(1 << 20, dtype=np.float32)
tensor = device.tensor(values)
limits = resource.getrlimit(resource.RLIMIT_AS)
for step in range(8):
    used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + step * random.randrange(1 << 20), limits[1]))
    for work in (lambda: check(program), tensor.numpy, lambda: check(load(0))):
        try:
            work()
        except (ts.Error, MemoryError):
            print("error")
    resource.setrlimit(resource.RLIMIT_AS, limits)
    check(program)
    assert (tensor.numpy() == values).all()
"""
    assert "error" in output_of(script)


def test_a_full_device_is_an_error_with_its_code():
    script = """
device = open_device(0)
os.environ["TILESTITCH_EMULATOR_FAIL"] = "rtMalloc:1:207001"
try:
    device.tensor(np.zeros(4, np.float32))
except ts.RunError as error:
    print(error.code)
"""
    assert output_of(script) == "out_of_memory\n"


def test_closed_standard_streams_stay_closed():
    script = """
for stream in range(3):
    os.close(stream)
check(load(0))
os._exit(sum(os.path.exists(f"/proc/self/fd/{stream}") for stream in range(3)))
"""
    output_of(script, code=0)


@pytest.mark.parametrize("name", ["cpu", "a2a3"])
def test_ctrl_c_stops_each_wait_behind_a_run_that_never_ends(tmp_path, name):
    spin = "(ts::InOut<int> y) { for (volatile int* flag = y.data();;) *flag = 1; }"
    program = 'fputc(0, fopen("STARTED", "w"));\ng.kernel("spin")(g.inout<int>("y"));'
    started = tmp_path / "started"
    make_folder(tmp_path, program.replace("STARTED", str(started)), headers=["cstdio"], spin=spin)
    script = f"""
name = {name!r}
device = ts.Device(name, emulate=name != "cpu")
tensor = device.tensor(np.zeros(4, np.int32))
program = device.load({str(tmp_path)!r})
endless = lambda: program(y=tensor)
threading.Thread(target=endless, daemon=True).start()
while not os.path.exists({str(started)!r}):
    time.sleep(0.01)
waits = [endless, tensor.numpy, lambda: device.tensor(tensor)]
if name != "cpu":
    other = open_device(0).load({str(tmp_path)!r})
    waits.append(lambda: other(y=np.zeros(1, np.int32)))
signal.signal(signal.SIGINT, signal.default_int_handler)
for wait in waits:
    try:
        threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
        wait()
    except KeyboardInterrupt:
        print("stopped")
"""
    assert output_of(script).split() == ["stopped"] * (3 if name == "cpu" else 4)

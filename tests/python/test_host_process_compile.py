"""Compiling gives a result or an error, whatever the process around it does."""

import shutil
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest
from folders import COLUMN_SUMS, write
from manifests import VALUE, quote
from processes import has_ended, wait_until

import tilestitch as ts

# Each host has `ways`: the three ways into the engine. The two that specialize write the file `out`.
PRELUDE = """
import ctypes, os, random, resource, signal, sys, threading, time
from pathlib import Path
libc = ctypes.CDLL(None)
if os.environ.get("LINGER"):  # Registered first, so it runs after the libraries' static destructors.
    libc.__cxa_atexit(libc.usleep, ctypes.c_void_p(100_000), None)
import tilestitch as ts
from manifests import ARGUMENTS
from test_specialize_c import call

manifest, out, folder = map(Path, sys.argv[1:4])
random.seed(11)

def build(**how):
    ts.build(folder, {"columns": 128}, **how)

def specialize(arguments=ARGUMENTS, **how):
    return ts.specialize(manifest, "scale", arguments, out, **how)

def through_c():
    if code := call(out):
        raise ts.Error(f"code {code}")

ways = [build, specialize, through_c]

def in_a_child(action):
    "Returns its exit code. A hang is -14."
    if not (pid := os.fork()):
        signal.alarm(60)
        action()
        os._exit(0)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])

def repeat_in_threads():
    def repeat(way):
        while True:
            way()
    for way in ways:
        way()
        threading.Thread(target=repeat, args=[way], daemon=True).start()
"""


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    """Shared, so that the program folder is compiled once."""
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def host(project, cache, monkeypatch):
    """Runs a host, and expects its exit code."""
    monkeypatch.setenv("TILESTITCH_CACHE", str(cache))
    monkeypatch.setenv("TILESTITCH_RESOURCE_PATH", str(project.folder))
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent))
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    # A build writes into its folder, and other tests copy the example meanwhile.
    folder = shutil.copytree(COLUMN_SUMS, project.root / "sums")
    ts.build(folder, {"columns": 128})

    def run(source, code=0):
        words = [sys.executable, "-c", PRELUDE + dedent(source), project.save(), project.out, folder]
        done = subprocess.run(words, capture_output=True, text=True, timeout=200)
        assert done.returncode == code, done.stdout + done.stderr
        return done

    return run


def test_a_child_forked_at_any_moment_can_compile(host):
    host("""
        repeat_in_threads()
        for _ in range(60):
            time.sleep(random.uniform(0, 0.002))
            assert in_a_child(lambda: [way() for way in ways]) == 0
        os._exit(0)""")


def test_a_child_keeps_neither_the_lock_nor_the_compiler_of_its_dead_parent(host, project):
    first = project.root / "first"
    project.tool(
        "bisheng", f'[ -e {quote(first)} ] && exec g++ "$@"\necho $$ > {quote(first)}\nexec sleep 100'
    )
    done = host(f"""
        from processes import has_ended, wait_until
        first = Path({str(first)!r})
        threading.Thread(target=specialize).start()
        wait_until(lambda: first.exists() and first.read_text())
        if os.fork():
            os._exit(0)
        signal.alarm(30)
        wait_until(lambda: has_ended(first.read_text()))
        print(specialize().cached)""")
    assert done.stdout == "False\n"
    assert project.value() == VALUE


def test_a_child_forked_by_a_callback_gets_an_error_and_leaves_its_parent_alone(host, project):
    go = project.root / "go"
    project.tool("bisheng", f'kill -USR1 $PPID\nuntil [ -e {quote(go)} ]; do sleep 0.01; done\nexec g++ "$@"')
    done = host(f"""
        def fork(*_):
            signal.signal(signal.SIGUSR1, signal.SIG_IGN)
            if pid := os.fork():
                print("child", os.waitpid(pid, 0)[1])
                Path({str(go)!r}).touch()
            else:
                signal.alarm(30)
        signal.signal(signal.SIGUSR1, fork)
        try:
            specialize()
        except ts.CompileError as error:
            print(error.code)""")
    assert done.stdout == "forked\nchild 0\n"
    assert project.value() == VALUE


def test_exit_while_other_threads_use_the_cache(host, monkeypatch):
    monkeypatch.setenv("LINGER", "1")
    done = host("repeat_in_threads(); time.sleep(0.05); libc.exit(7)", code=7)
    assert done.stderr == ""


def test_exit_while_another_thread_compiles_ends_the_compiler(host, project):
    started = project.root / "started"
    project.tool("bisheng", f"echo $$ > {quote(started)}\nexec sleep 100")
    source = f"""
        from processes import wait_until
        started = Path({str(started)!r})
        threading.Thread(target=through_c, daemon=True).start()
        wait_until(lambda: started.exists() and started.read_text())
        sys.exit(7)"""
    host(source, code=7)
    wait_until(lambda: has_ended(started.read_text()))


def test_too_few_descriptors_are_named_and_change_nothing(host, project):
    done = host("""
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
        before = len(os.listdir("/proc/self/fd"))
        for spare in range(16):
            held = [os.dup(1) for _ in range(64 - (before - 1) - spare)]
            for way in (build, specialize):
                try:
                    way()
                    print("done")
                except ts.Error as error:
                    assert "Too many open files" in str(error), error
                    assert not isinstance(error, ts.ArgumentError), error
                    print("refused")
            for number in held:
                os.close(number)
        assert len(os.listdir("/proc/self/fd")) == before
        assert specialize().cached""")
    assert done.stdout.split()[:2] == ["refused"] * 2
    assert done.stdout.split()[-2:] == ["done"] * 2
    assert project.value() == VALUE


def test_a_manifest_that_could_not_be_opened_is_not_taken_for_absent(host, project):
    done = host("""
        ctypes.CDLL(ts.PREFIX / "lib/libtilestitch_aclrtc.so")  # While it still can be opened.
        limits = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (3, limits[1]))
        assert call(out) != 0
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
        through_c()""")
    assert "Too many open files" in done.stderr
    assert "no manifest" not in done.stderr
    assert project.value() == VALUE


def test_without_threads_the_caller_compiles(host, project):
    host("""
        attributes = ctypes.create_string_buffer(128)
        libc.pthread_attr_init(attributes)
        libc.pthread_attr_setstacksize(attributes, ctypes.c_size_t(1 << 60))
        libc.pthread_setattr_default_np(attributes)
        assert libc.pthread_create(ctypes.byref(ctypes.c_void_p()), None, libc.getpid, None) != 0
        assert not specialize().cached""")
    assert project.value() == VALUE


def test_too_little_memory_is_an_error(host, project):
    write(project.header, project.header.read_text() + "//" + "x" * 3_000_000 + "\n")
    done = host("""
        def starve(spare):
            used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
            limits = resource.getrlimit(resource.RLIMIT_AS)
            resource.setrlimit(resource.RLIMIT_AS, (used + spare, limits[1]))
            try:
                specialize({2: spare.to_bytes(4), 3: b"1"})
            except (ts.Error, MemoryError):
                os._exit(3)
        spares = [0, 1 << 30] + [random.randrange(24 << 20) for _ in range(20)]
        print(*[in_a_child(lambda: starve(spare)) for spare in spares])
        specialize()""")
    assert set(done.stdout.split()) == {"0", "3"}, done.stderr
    assert project.value() == VALUE


def test_a_host_that_reaps_every_child_is_told_so(host, project):
    # The straggler keeps the pipe open, so the host wins the race.
    project.tool("bisheng", "sleep 5 &\nexit 1")
    done = host("""
        def reap():
            while True:
                libc.wait(None)
        threading.Thread(target=reap, daemon=True).start()
        for _ in range(10):
            try:
                specialize()
            except ts.CompileError as error:
                print(error, flush=True)
        os._exit(0)""")
    assert "reaped it" in done.stdout
    assert not project.out.exists()


@pytest.mark.parametrize("closed", [(0,), (1, 2), (0, 1, 2)])
def test_closed_standard_streams_stay_closed(host, project, closed):
    seen = project.root / "seen"
    project.tool("bisheng", f'ls /proc/$PPID/fd > {quote(seen)}\nexec g++ "$@"')
    host(f"""
        for stream in {closed}:
            os.close(stream)
        specialize(jobs=1)
        os._exit(0)""")
    assert project.value() == VALUE
    assert not set(closed) & set(map(int, seen.read_text().split()))


def test_signals_that_interrupt_system_calls_change_nothing(host, project):
    host("""
        signal.signal(signal.SIGALRM, lambda *_: None)
        signal.setitimer(signal.ITIMER_REAL, 0.0002, 0.0002)
        for way in ways:
            way()
        signal.setitimer(signal.ITIMER_REAL, 0)""")
    assert project.started() == ["bisheng", "ld.lld"]
    assert project.value() == VALUE

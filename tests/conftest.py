"""What every test has, and how the workers of `make test` share the machine."""

import fcntl
import gc
import itertools
import os
import signal
from collections import Counter
from pathlib import Path

import pytest

UNUSED_IDS = itertools.count(8)


def folder_of_all_workers(config):
    """None unless this process is one of pytest-xdist's workers."""
    return Path(config.option.basetemp).parent if hasattr(config, "workerinput") else None


def pytest_itemcollected(item):
    """A file stays on one worker, so that its fixtures are made once."""
    if not item.get_closest_marker("xdist_group"):
        item.add_marker(pytest.mark.xdist_group(item.path.stem))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """While a test that is marked `alone` runs, the other workers wait."""
    if not (folder := folder_of_all_workers(item.config)):
        return (yield)
    # A test that waits for the machine holds the queue, so that no stream of short tests can starve it.
    with open(folder / "queue", "w") as queue, open(folder / "machine", "w") as machine:
        fcntl.flock(queue, fcntl.LOCK_EX)
        fcntl.flock(machine, fcntl.LOCK_EX if item.get_closest_marker("alone") else fcntl.LOCK_SH)
        fcntl.flock(queue, fcntl.LOCK_UN)
        try:
            return (yield)
        finally:
            fcntl.flock(machine, fcntl.LOCK_UN)  # Closing is not enough if the test has forked.


@pytest.fixture(scope="session", autouse=True)
def _private_cache(pytestconfig, tmp_path_factory):
    """One cache, which is not the user's, serves all workers and each pytest that a test starts."""
    folder = folder_of_all_workers(pytestconfig) or tmp_path_factory.getbasetemp()
    os.environ["TILESTITCH_CACHE"] = os.environ.setdefault("TILESTITCH_TEST_CACHE", str(folder / "cache"))


@pytest.fixture(scope="session", autouse=True)
def _ctrl_c_is_heard():
    """A job that a shell starts in the background ignores SIGINT, and so would its children."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


class Log:
    def __init__(self, path):
        self.path = path

    def take(self):
        """The lines since the last time, as lists of words."""
        lines = self.path.read_text().splitlines() if self.path.exists() else []
        self.path.unlink(missing_ok=True)
        return [line.split() for line in lines]

    def count(self):
        return Counter(words[0] for words in self.take())


@pytest.fixture
def log(tmp_path, monkeypatch):
    gc.collect()  # Or an earlier test's programs might be freed in this one's log.
    monkeypatch.setenv("TILESTITCH_EMULATOR_LOG", str(tmp_path / "calls"))
    return Log(tmp_path / "calls")


@pytest.fixture
def fresh(monkeypatch):
    """Names a device that nothing has used: a bootstrap and a fault last as long as the process."""
    monkeypatch.setenv("TILESTITCH_EMULATOR_DEVICES", "1000")
    return lambda chip="a2a3": f"{chip}:{next(UNUSED_IDS)}"

"""Watching other processes."""

import time
from pathlib import Path

PATIENCE = 30  # Seconds.


def wait_until(condition, patience=PATIENCE):
    deadline = time.monotonic() + patience
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def has_ended(pid):
    try:
        return ") Z " in Path(f"/proc/{int(pid)}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return True


def children_of(pid):
    parents = {}
    for file in Path("/proc").glob("[0-9]*/stat"):
        try:
            parents[int(file.parent.name)] = int(file.read_text().rpartition(")")[2].split()[1])
        except OSError:
            continue  # It has just ended.
    return {child for child, parent in parents.items() if parent == pid}


def descendants(pid):
    """With the process itself."""
    return [pid, *(each for child in children_of(pid) for each in descendants(child))]

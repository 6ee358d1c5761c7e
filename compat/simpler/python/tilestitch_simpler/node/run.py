"""One run. The controller's thread adds its tasks, while the worker's lane starts them and sees them end."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import partial
from queue import SimpleQueue
from typing import NamedTuple

from ..errors import NotOffered, RunFailed, with_code
from .chip_server import ChipTask
from .domains import CommDomainHandle
from .node import Node
from .placement import Placement, Task
from .sub_server import SubTask


class Work(NamedTuple):
    name: str
    members: Sequence[ChipTask | SubTask]
    memory: object  # It is kept for as long as the members may use it.


class Run:
    def __init__(self, node: Node, number: int) -> None:
        self.number = number
        self.domains: list[CommDomainHandle] = []  # All are made before the first task.
        self.has_its_turn = threading.Event()
        self.failure: BaseException | None = None  # The first.
        self._node = node
        self._is_cancelled = False
        self._steps: SimpleQueue[Callable[[], None]] = SimpleQueue()
        # Only the lane touches the rest.
        self._placement = Placement(len(node.chips), len(node.subs))
        self._waiting: dict[Task, Work] = {}
        self._is_open = True
        self._has_interrupted = False

    def add(self, task: Task, work: Work) -> None:
        self._steps.put(partial(self._add, task, work))

    def close(self) -> None:
        """No more tasks will come."""
        self._steps.put(self._close)

    def cancel(self, cause: BaseException) -> None:
        """No more tasks start. Those that run are stopped if they may wait for others, and after Ctrl-C."""
        self._is_cancelled = True
        self._steps.put(partial(self._fail, cause))

    def execute(self) -> None:
        """On the lane."""
        self.has_its_turn.set()
        while self._is_open or self._placement.running:
            self._steps.get()()
            if not self._is_cancelled:
                for task, workers in self._placement.start_ready():
                    self._start(task, workers)
        self._waiting.clear()
        for domain in self.domains:
            domain._free()
        if self.failure is not None:
            raise self.failure
        self._node.family.require_alive()

    def _add(self, task: Task, work: Work) -> None:
        self._waiting[task] = work
        self._placement.add(task)

    def _close(self) -> None:
        self._is_open = False

    def _start(self, task: Task, workers: Sequence[int]) -> None:
        work = self._waiting.pop(task)
        for worker, member in zip(workers, work.members, strict=True):
            call = self._node.family.members[worker].call("run", member)
            call.add_done_callback(partial(self._report_end, task, work, worker))

    def _report_end(self, task: Task, work: Work, worker: int, call: Future[None]) -> None:
        self._steps.put(partial(self._end, task, work, worker, call.exception()))

    def _end(self, task: Task, work: Work, worker: int, error: BaseException | None) -> None:
        self._placement.end(worker, has_succeeded=error is None)
        if isinstance(error, NotOffered):
            self._fail(error)
        elif error is not None:
            failure = RunFailed(f"level-3 task {task.number} ('{work.name}') failed: {error}")
            self._fail(with_code(failure, getattr(error, "code", "other")))

    def _fail(self, cause: BaseException) -> None:
        self.failure = self.failure or cause
        # Traffic through windows makes no edge, so any task may be waiting for the one that failed.
        if (self.domains or isinstance(cause, KeyboardInterrupt)) and not self._has_interrupted:
            self._is_cancelled = self._has_interrupted = True
            for worker, task in self._placement.running.items():
                if task.chips:
                    self._node.interrupt(worker, self.number)

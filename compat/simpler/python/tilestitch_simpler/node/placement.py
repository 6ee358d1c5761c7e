"""Which task of a run starts next, and where. It has no threads or processes.

Workers are numbered with the chips first, and then the sub-workers.
"""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

_Event = tuple[Literal["start", "success"], int]  # With the number of a task.


@dataclass(eq=False)
class Task:
    number: int
    size: int  # How many members it has.
    chips: Sequence[int]  # One for each member, or none for sub-workers.
    producers: set[int] = field(default_factory=set)
    communicates: bool = False


class Placement:
    """A failed task never succeeds, so its dependants never start."""

    def __init__(self, chips: int, subs: int) -> None:
        self.running: dict[int, Task] = {}  # By worker.
        self._sub_workers = range(chips, chips + subs)
        self._singles: list[deque[Task]] = [deque() for _ in range(chips)]
        self._groups: deque[Task] = deque()
        self._subs: deque[Task] = deque()
        self._happened: set[_Event] = set()
        self._waiters: defaultdict[_Event, list[Task]] = defaultdict(list)
        self._awaited: dict[Task, int] = {}  # How many events.
        self._successes_due: dict[Task, int] = {}  # From how many members.
        self._last_communication: dict[int, int] = {}  # By chip.

    def add(self, task: Task) -> None:
        events: set[_Event] = {("success", producer) for producer in task.producers}
        for chip in task.chips if task.communicates else ():
            # A wait has no producer, and would otherwise take the chip before the send that its peer needs.
            # A start is enough: the earlier task's other members may be waiting for this one.
            if chip in self._last_communication:
                events.add(("start", self._last_communication[chip]))
            self._last_communication[chip] = task.number
        events -= self._happened
        for event in events:
            self._waiters[event].append(task)
        if events:
            self._awaited[task] = len(events)
        else:
            self._enqueue(task)

    def start_ready(self) -> Iterator[tuple[Task, Sequence[int]]]:
        """Gives each task that can start now, with the workers of its members."""
        while choice := self._choose():
            queue, workers = choice
            task = queue.popleft()
            self.running.update(dict.fromkeys(workers, task))
            self._successes_due[task] = task.size
            self._announce(("start", task.number))
            yield task, workers

    def end(self, worker: int, has_succeeded: bool) -> None:
        task = self.running.pop(worker)
        if has_succeeded:
            self._successes_due[task] -= 1
            if self._successes_due[task] == 0:
                self._announce(("success", task.number))

    def _choose(self) -> tuple[deque[Task], Sequence[int]] | None:
        # The first group keeps new tasks off its chips, or they might never be idle together.
        reserved = self._groups[0].chips if self._groups else ()
        if reserved and self.running.keys().isdisjoint(reserved):
            return self._groups, reserved
        for chip, queue in enumerate(self._singles):
            if queue and chip not in self.running and chip not in reserved:
                return queue, [chip]
        idle = [worker for worker in self._sub_workers if worker not in self.running]
        if self._subs and self._subs[0].size <= len(idle):
            return self._subs, idle[: self._subs[0].size]
        return None

    def _announce(self, event: _Event) -> None:
        self._happened.add(event)
        for task in self._waiters.pop(event, ()):
            self._awaited[task] -= 1
            if self._awaited[task] == 0:
                self._enqueue(task)

    def _enqueue(self, task: Task) -> None:
        if not task.chips:
            self._subs.append(task)
        elif task.size == 1:
            self._singles[task.chips[0]].append(task)
        else:
            self._groups.append(task)

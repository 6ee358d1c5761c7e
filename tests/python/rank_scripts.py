"""Scripts for programs/ranks, and what they give when their calls are made one at a time."""

from collections import defaultdict, deque
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np

FOLDER = Path(__file__).parent / "programs/ranks"

Step = IntEnum(
    "Step",
    "SEND RECEIVE ALL_REDUCE BROADCAST ALL_GATHER REDUCE_SCATTER ALL_TO_ALL "
    "UPDATE LINGER CRASH THROW READ SUM_INTEGERS",
    start=0,
)
Scene = IntEnum(
    "Scene", "SCRIPT TYPES RECORDED RING SILENCE SYMMETRIC_LOOP ATOMIC_SUMS MANY_RECEIVES MISUSE", start=0
)


class View(NamedTuple):
    top: int
    bottom: int
    left: int
    right: int
    step: int = 1
    is_transposed: bool = False

    def of(self, matrix):
        part = matrix[self.top : self.bottom, self.left : self.right : self.step]
        return part.T if self.is_transposed else part


def row(index, columns=8):
    return View(index, index + 1, 0, columns)


NOTHING = View(0, 0, 0, 0)


class Call(NamedTuple):
    step: Step
    to: View = NOTHING
    number: int = 0
    source: View = NOTHING


def scene(which, count=0, **tensors):
    return {"scene": int(which), "count": count, **tensors}


def arguments_of(calls, matrix):
    rows = [[call.step, call.number, *call.to, *call.source] for call in calls]
    return scene(Scene.SCRIPT, script=np.array(rows, np.int64).reshape(-1, 14), matrix=matrix)


def sum_in_order(terms):
    total = terms[0].astype(np.float32)
    for term in terms[1:]:
        total = total + term.astype(np.float32)
    return total.astype(terms[0].dtype)


def _collective(call, matrices):
    """What each rank's `to` becomes."""
    count = len(matrices)
    own = [call.to.of(matrix).copy() for matrix in matrices]
    sources = [call.source.of(matrix).copy() for matrix in matrices]
    if call.step == Step.ALL_REDUCE:
        return [sum_in_order(own)] * count
    if call.step == Step.BROADCAST:
        return [own[call.number]] * count
    if call.step == Step.ALL_GATHER:
        return [np.concatenate(sources)] * count
    if call.step == Step.REDUCE_SCATTER:
        return np.split(sum_in_order(sources), count)
    return [np.concatenate([np.split(source, count)[rank] for source in sources]) for rank in range(count)]


def _random_view(rng, rows, columns, shape):
    is_transposed = rng.random() < 0.3 and columns <= shape[0] and rows <= shape[1]
    if is_transposed:
        rows, columns = columns, rows
    step = int(rng.integers(1, 4)) if 3 * columns <= shape[1] else 1
    top, left = rng.integers(shape[0] - rows + 1), rng.integers(shape[1] - columns * step + 1)
    return View(int(top), int(top + rows), int(left), int(left + columns * step), step, bool(is_transposed))


def random_scripts(rng, matrices, length):
    """A script for each rank, and the matrices after them."""
    count, shape = len(matrices), matrices[0].shape
    after = [matrix.copy() for matrix in matrices]
    scripts = [[] for _ in matrices]
    on_the_way = defaultdict(deque)

    def view(rows, columns):
        return _random_view(rng, rows, columns, shape)

    def receive(sender, receiver):
        values = on_the_way[sender, receiver].popleft()
        call = Call(Step.RECEIVE, view(*values.shape), sender)
        call.to.of(after[receiver])[...] = values
        scripts[receiver].append(call)

    for _ in range(length):
        rows = int(rng.choice([0, 1, 2, shape[0] // count]))
        columns = int(rng.choice([1, 5, shape[1] // 3, shape[1]]))
        rank, peer = (int(number) for number in rng.integers(count, size=2))
        step = Step(rng.integers(Step.LINGER))
        if step == Step.SEND:
            scripts[rank].append(Call(step, view(rows, columns), peer))
            on_the_way[rank, peer].append(scripts[rank][-1].to.of(after[rank]).copy())
        elif step == Step.RECEIVE:
            if on_the_way[rank, peer]:
                receive(rank, peer)
        elif step == Step.UPDATE:
            first, second = (int(index) for index in rng.choice(shape[0], 2, replace=False))
            scripts[rank].append(Call(step, row(first, columns), source=row(second, columns)))
            after[rank][first, :columns] += 2 * after[rank][second, :columns]
        else:
            to_rows = rows * count if step in (Step.ALL_GATHER, Step.ALL_TO_ALL) else rows
            source_rows = rows if step == Step.ALL_GATHER else rows * count
            call = Call(step, view(to_rows, columns), peer, view(source_rows, columns))
            for matrix, values, script in zip(after, _collective(call, after), scripts, strict=True):
                call.to.of(matrix)[...] = values
                script.append(call)
    for (sender, receiver), messages in on_the_way.items():
        while messages:
            receive(sender, receiver)
    return scripts, after

"""The checker follows signals and messages between ranks."""

import json
import re
from enum import IntEnum
from pathlib import Path

import numpy as np
import pytest
from folders import place_in

pytestmark = pytest.mark.xdist_group("ranks")

FOLDER = Path(__file__).with_name("programs") / "rank_races"

Step = IntEnum(
    "Step",
    "PUT ADD_ROW GET ADD SET WAIT WAIT_FOR TEST WAIT_FOR_GRID STORE LOAD FLUSH POLL SYNC_ALL "
    "CALL SEND RECEIVE ALL_REDUCE READ SYMMETRIC SLEEP",
    start=0,
)

# Words of a window. Rows of data have 32, and the signals have a line each.
ROW, OTHER_ROW, READY, DONE = 0, 32, 512, 528
TOKEN, SCRATCH = -1, -2

PLAY = """
import warnings
folder, arguments, device, files = given
key = repr((folder, device))
if key not in programs:
    name = device.pop("name", "cpu")
    opened = ts.Device(name, emulate=name != "cpu", group=group, check=True, threads=2, **device)
    programs[key] = opened.load(folder)
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    programs[key].run(arguments, **files)
result = [str(warning.message) for warning in caught]
"""


def step(kind, rank=0, word=TOKEN, value=1, block=-1):
    return [(kind, rank, word, value, block)]


def maker(kind, default_word):
    return lambda rank=0, word=default_word, value=1, block=-1: step(kind, rank, word, value, block)


put, add_row, get, store, load, flush = (
    maker(kind, ROW) for kind in (Step.PUT, Step.ADD_ROW, Step.GET, Step.STORE, Step.LOAD, Step.FLUSH)
)
add, set_to, wait, poll = (maker(kind, READY) for kind in (Step.ADD, Step.SET, Step.WAIT, Step.POLL))
send, receive = maker(Step.SEND, TOKEN), maker(Step.RECEIVE, TOKEN)
CALL, ALL_REDUCE, LATER = step(Step.CALL), step(Step.ALL_REDUCE), step(Step.SLEEP, value=20)


def play(ranks, *scripts, blocks=1, row=1, files=None, **device):
    """Each rank's error, or its warnings."""
    given = []
    for rank, script in enumerate(scripts):
        arguments = {
            "script": np.array(script + CALL, np.int32),
            "row": np.full(32, row, np.int32),
            "blocks": blocks,
        }
        given.append((str(FOLDER), arguments, device, files[rank] if files else {}))
    return ranks.each(PLAY, given)


def passes(ranks, *scripts, **options):
    assert play(ranks, *scripts, **options) == [[]] * ranks.count


def fails(ranks, pattern, *scripts, **options):
    """Whichever rank is the last to begin."""
    for late in range(ranks.count):
        delayed = [LATER + script if rank == late else script for rank, script in enumerate(scripts)]
        for error in play(ranks, *delayed, **options):
            assert isinstance(error, Exception), f"no error when rank {late} is late"
            assert re.search(pattern, str(error), re.S), str(error)


def line_of(text, file="vector/play.cpp"):
    return place_in(FOLDER, file, text)


RACE = r"TLOAD on rank 1 races with TPUT .* on rank 0.*\[race\]"


def test_a_read_without_a_wait_fails_on_all_ranks_with_both_sides(pair):
    call = r"kernel 'play' \(task 0, called at program.cpp:\d+\)"
    message = (
        rf"{call}: {line_of('TLOAD')}: TLOAD on rank 1 races with TPUT at {line_of('TPUT(')} "
        rf"in {call} on rank 0: it loads byte 64 of rank 1's copy of the g.symmetric "
        rf"at {line_of('window =', 'program.cpp')}, which the other stores. Put a TNOTIFY .*\[race\]"
    )
    fails(pair, message, put(1) + add(1), get(1, 16))
    passes(pair, put(1) + add(1), get(1, OTHER_ROW))
    passes(pair, get(1), get(1))


@pytest.mark.parametrize("kind", [Step.WAIT, Step.WAIT_FOR, Step.TEST, Step.POLL], ids=lambda kind: kind.name)
def test_a_signal_orders_only_what_came_before_it(pair, kind):
    reader = step(kind, 1, READY) + get(1)
    passes(pair, put(1) + add(1), reader)
    passes(pair, put(1) + CALL + set_to(1), step(kind, 1, READY) + CALL + get(1))
    fails(pair, RACE, add(1) + put(1), reader)


def test_a_count_that_is_too_low_is_reported(pair):
    writer = put(1) + add(1) + put(1, OTHER_ROW) + add(1)
    passes(pair, writer, LATER + wait(1) + get(1) + wait(1, value=2) + get(1, OTHER_ROW))
    fails(pair, RACE, writer, wait(1) + get(1, OTHER_ROW))


def test_a_barrier_that_sets_1_twice_is_reported(pair):
    def rounds(notify, second_count):
        writer = put(1) + notify(1) + CALL + put(1, OTHER_ROW) + notify(1)
        return writer, wait(1) + get(1) + CALL + wait(1, value=second_count) + get(1, OTHER_ROW)

    fails(pair, RACE, *rounds(set_to, 1))
    passes(pair, *rounds(add, 2))


def test_a_counter_may_be_reset_by_a_subtraction(pair):
    writer = put(1) + add(1) + put(1, OTHER_ROW) + add(1)
    reader = wait(1) + add(1, value=-1) + get(1) + wait(1) + add(1, value=-1) + get(1, OTHER_ROW)
    passes(pair, LATER + writer, reader)
    passes(pair, writer, LATER + reader)
    fails(pair, RACE, writer, wait(1) + add(1, value=-1) + get(1, OTHER_ROW))


def test_a_window_is_reused_only_after_its_readers(pair):
    reader = wait(1) + get(1) + add(0, DONE)
    fails(pair, RACE, put(1) + add(1) + put(1), reader)
    passes(pair, put(1) + add(1) + wait(0, DONE) + put(1), reader)


def test_a_set_shares_its_line_with_no_other_rank(pair):
    lost = r"TNOTIFY on rank \d writes back a whole 64-byte cache line, and so may undo {} .*\[signal\]"
    fails(pair, lost.format("TNOTIFY"), set_to(0), set_to(0, READY + 1))
    fails(pair, lost.format("TPUT"), set_to(0), put(0, READY + 8))
    passes(pair, add(0), add(0, READY + 1))
    passes(pair, set_to(0), set_to(0, DONE))


def test_a_plain_store_needs_a_dcci_before_the_notify(pair):
    reader = wait(1) + flush(1) + load(1)
    place = line_of("*word = value")
    cached = rf"plain C\+\+ at {place} .* has left in its core's cache. Call dcci.*\[cache-line\]"
    fails(pair, cached, store(1) + add(1), reader)
    passes(pair, store(1) + flush(1) + add(1), reader)
    fails(pair, r"plain C\+\+ on rank 1 races with TPUT", put(1), load(1))
    fails(pair, r"plain C\+\+ on rank \d writes back a whole", store(1), store(1, ROW + 1))


def test_any_write_may_be_the_signal(pair):
    passes(pair, put(1) + add_row(1, READY), wait(1) + get(1))
    passes(pair, put(1) + store(1, READY) + flush(1, READY), poll(1) + get(1))
    fails(pair, RACE, add_row(1, READY) + put(1), wait(1) + get(1))


def test_many_ranks_add_to_one_counter_and_one_row(trio):
    writer = add_row(0) + add(0)
    passes(trio, writer + wait(0, value=3) + get(0), writer, writer)
    fails(trio, "TLOAD on rank 0 races with TPUT", writer + wait(0, value=2) + get(0), writer, writer)


def test_order_passes_through_a_third_rank(trio):
    passes(trio, put(1) + add(2), wait(1) + get(1), wait(2) + add(1))
    fails(trio, RACE, put(1) + add(2), wait(1) + get(1), add(1) + wait(2))

    ends = put(1) + send(2), receive(2) + get(1)
    passes(trio, *ends, receive(0, SCRATCH) + send(1, SCRATCH))
    passes(trio, *ends, receive(0, SCRATCH) + step(Step.READ, word=SCRATCH) + send(1))
    fails(trio, RACE, *ends, receive(0) + send(1))


def test_each_block_has_its_own_order(pair):
    def blocks(script):
        return [line for block in range(4) for line in script(block, 32 * block, READY + 16 * block)]

    writer = blocks(lambda block, row, word: put(1, row, block=block) + add(1, word, block=block))
    passes(
        pair,
        writer,
        blocks(lambda block, row, word: wait(1, word, block=block) + get(1, row, block=block)),
        blocks=4,
    )
    crossed = blocks(lambda block, row, word: wait(1, word, block=block) + get(1, 96 - row, block=block))
    fails(pair, RACE, writer, crossed, blocks=4)

    sync = step(Step.SYNC_ALL, word=0)
    passes(pair, put(1, block=1) + sync + add(1, block=0), wait(1, block=2) + sync + get(1), blocks=4)
    fails(pair, RACE, put(1, block=1) + add(1, block=0), wait(1) + get(1), blocks=4)
    fails(pair, RACE, put(1, block=0) + add(1, block=0), wait(1, block=0) + get(1, block=1), blocks=4)


def test_two_blocks_may_be_ordered_through_a_peer(pair):
    relay = wait(1, block=0) + add(0, block=0)
    passes(pair, put(0, block=0) + add(1, block=0) + wait(0, block=1) + get(0, block=1), relay, blocks=2)
    early = add(1, block=0) + put(0, block=0) + wait(0, block=1) + get(0, block=1)
    fails(pair, "TLOAD in block 1 races with TPUT", early, relay, blocks=2)


def test_a_wait_for_a_grid_of_signals_needs_them_all(pair):
    first_three = add(1) + add(1, READY + 1) + add(1, DONE)
    reader = step(Step.WAIT_FOR_GRID, 1, READY) + get(1)
    passes(pair, first_three + put(1) + add(1, DONE + 1), reader)
    fails(pair, RACE, first_three + add(1, DONE + 1) + put(1), reader)


def test_messages_collectives_and_symmetric_order_ranks(pair):
    passes(pair, put(1) + send(1), receive(0) + get(1))
    fails(pair, RACE, put(1) + receive(1), send(0) + get(1))
    for meeting in ALL_REDUCE, step(Step.SYMMETRIC):
        passes(pair, put(1) + meeting, meeting + get(1))
        fails(pair, RACE, meeting + put(1), meeting + get(1))


def test_exchanges_use_symmetric_memory_too(pair):
    sum_rows = step(Step.ALL_REDUCE, word=ROW)
    fails(pair, "all_reduce on rank 1 races with TPUT", put(1) + sum_rows, sum_rows)
    passes(pair, put(1) + add(1) + sum_rows, wait(1) + sum_rows)
    fails(pair, "TLOAD on rank 0 races with receive at program.cpp", send(1) + get(1), receive(0, ROW))
    passes(pair, get(1) + send(1), receive(0, ROW))


def test_an_exchange_may_not_read_scratch_that_nothing_has_written(pair):
    undefined = r"{}: {} \(task 0\) reads scratch that nothing has written.*\[undefined\]"
    fails(pair, undefined.format(line_of("g.send", "program.cpp"), "send"), send(1, SCRATCH), receive(0))
    sum_scratch = step(Step.ALL_REDUCE, word=SCRATCH)
    fails(
        pair, undefined.format(line_of("g.all_reduce", "program.cpp"), "all_reduce"), sum_scratch, ALL_REDUCE
    )
    passes(pair, receive(1, SCRATCH) + sum_scratch, send(0) + ALL_REDUCE)


def test_what_is_received_counts_as_written_whatever_its_bits(pair):
    like_unwritten = np.uint32(0xFFA5FFA5).view(np.int32)
    there_and_back = receive(1, SCRATCH) + send(1, SCRATCH)
    passes(pair, there_and_back, put(1) + send(0, ROW) + receive(0), row=like_unwritten)


@pytest.mark.parametrize("stray", [get, put, add, wait])
def test_a_task_that_takes_symmetric_memory_stays_in_its_views(pair, stray):
    for error in play(pair, stray(1, 2048, value=0), []):
        assert "outside the views that the task was given" in str(error)


def test_an_error_that_one_rank_goes_past_fails_the_others(pair, tmp_path):
    files = [{"findings": str(tmp_path / f"{rank}.json")} for rank in range(2)]
    other, own = play(pair, [], get(1, 2048), files=files)
    assert re.search(r"the check found 1 error:.*\[view\]", str(own), re.S)
    assert re.search(r"the check failed on rank 1, first in kernel 'play'.*\[view\]", str(other))

    play(pair, put(1), get(1), files=files)
    for wanted in files:
        (finding,) = json.loads(Path(wanted["findings"]).read_text())["findings"]
        assert "{file}:{line}".format(**finding["other"]) == line_of("TPUT(")


def test_a_finding_keeps_the_run_from_the_emulated_chips(pair):
    passes(pair, put(1) + add(1), wait(1) + get(1), name="a2a3")
    fails(pair, RACE, put(1), get(1), name="a2a3")
    for error in play(pair, [], get(1, 2048), name="a2a3", files=[{"findings": "/dev/null"}] * 2):
        assert "[view]" in str(error)


def test_a_run_that_is_too_large_warns(pair):
    many = get(1) * 300
    for warnings in play(pair, many, [], blocks=4096):
        assert re.search(r"rank 0 makes over 1048576 accesses.*\[limit\]", "".join(warnings))

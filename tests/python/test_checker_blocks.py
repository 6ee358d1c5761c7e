"""The blocks of one task: their races, their signals, and the cache lines that they share."""

import contextlib
import json
import warnings

import numpy as np
import pytest
from tile_folders import make_tile_folder, numbered, reported

import tilestitch as ts

# What each of three blocks does. at(n) is the 2 x 16 elements of y from column n on, and bell(n) is word n of
# the signals, of which 16 share a cache line.
CASES = {
    "apart": (["TLOAD(b, at(16 * block)); all(); TSTORE(at(16 * block), a);"], None),
    "all load": (["TLOAD(b, at(8 * block)); all(); TLOAD(b, at(0));"], None),
    "all add": (["TSTORE<Vec, Global, AtomicType::AtomicAdd>(at(0), a);"], None),
    "equal values": (["TEXPANDS(a, 5); all(); TSTORE(at(8 * block), a);"], None),
    "overlapping stores": (
        ["TSTORE(at(15 * block), a);"],
        "{0}: TSTORE in block 1 races with TSTORE .* block 0",
    ),
    "load of a store": (
        ["if (block == 0) TSTORE(at(0), a);", "else TLOAD(b, at(15));"],
        "{1}: TLOAD in block 1 .* at {0} .* it loads bytes of global memory that the other stores",
    ),
    "store to a load": (
        [
            "TLOAD(b, at(0)), all(), TLOAD(b, at(24)), all(), TLOAD(b, at(12)), all();",
            "Tile<TileType::Vec, float, 2, 16, BLayout::RowMajor, 1, 1> one; TASSIGN(one, 0);",
            "if (block == 2) TSTORE(place = Global(y.data() + 20, {1, 1}), one);",
        ],
        "{2}: TSTORE in block 2 races with TLOAD at {0} in block 0",
    ),
    "clearing a sum": (
        ["if (block == 0) TSTORE(at(0), a);", "else TSTORE<Vec, Global, AtomicType::AtomicAdd>(at(0), a);"],
        "{1}: .* it adds to bytes of global memory that the other stores",
    ),
    "after a barrier": (["TSTORE(at(16 * block), a); SYNCALL(); TLOAD(b, at(0));"], None),
    "barrier too late": (["TSTORE(at(0), a); SYNCALL();"], "{0}: TSTORE in block 1 races"),
    "race after a barrier": (
        [
            "TSTORE(at(16 * block), a); SYNCALL();",
            "TLOAD(b, at(0)); all();",
            "if (block == 0) TSTORE(at(0), a);",
        ],
        "(?=.*{1})(?=.*{2}).* races with",
    ),
    "many barriers": (
        [
            "for (int i = 0; i < 70; ++i) { if (block == i % 3) TSTORE(at(0), a); SYNCALL();",
            "TLOAD(b, at(0)); SYNCALL(); }",
        ],
        None,
    ),
    "after a soft barrier": (
        ["TSTORE(at(16 * block), a); SYNCALL<SyncAllMode::Soft>(bell(0)); TLOAD(b, at(0));"],
        None,
    ),
    "between soft barriers": (
        [
            "SYNCALL<SyncAllMode::Soft>(bell(0));",
            "if (block == 2) TSTORE(at(0), a);",
            "else TLOAD(b, at(0));",
            "SYNCALL<SyncAllMode::Soft>(bell(0));",
        ],
        "(?=.*{1})(?=.*{2}).* races with",
    ),
    "many soft barriers": (
        [
            "for (int i = 0; i < 4000; ++i) { if (block == i % 3) TSTORE(at(0), a);",
            "SYNCALL<SyncAllMode::Soft>(bell(0)); TLOAD(b, at(0));",
            "SYNCALL<SyncAllMode::Soft>(bell(0)); }",
        ],
        None,
    ),
    "after a signal": (
        ["if (block == 2) TSTORE(at(0), a), all();", "add(0); await(0, 3); TLOAD(b, at(0));"],
        None,
    ),
    "signal overtakes a store": (
        [
            "if (block == 0) TSTORE(at(0), a),",
            "comm::TNOTIFY(bell(0), 1, kSet);",
            "else await(0, 1), TLOAD(b, at(0));",
        ],
        "{2}: TLOAD .* TSTORE at {0} .* TNOTIFY at {1} can overtake .*PIPE_MTE3, PIPE_S",
    ),
    "signal overtakes a load": (
        [
            "if (block == 0) TLOAD(b, at(0)),",
            "comm::TNOTIFY(bell(0), 1, kSet);",
            "else if (block == 1) await(0, 1), TSTORE(at(0), a);",
        ],
        "{2}: TSTORE .* TLOAD at {0} .* TNOTIFY at {1} can overtake .*PIPE_MTE2, PIPE_S",
    ),
    "signal overtakes a put": (
        [
            "Global from = at(16); if (block == 0) comm::TPUT(at(0), from, b), add(0);",
            "else await(0, 1), TLOAD(b, at(0));",
        ],
        "{1}: .* TPUT at {0} .* can overtake",
    ),
    "signal after a put": (
        [
            "Global from = at(16); if (block == 0) comm::TPUT(at(0), from, b), all(), add(0);",
            "else await(0, 1), TLOAD(b, at(0));",
        ],
        None,
    ),
    "signal for someone else": (
        ["TSTORE(at(16 * block), a);", "comm::TNOTIFY(bell(16 * block), 1, kSet);"],
        "{1}: TNOTIFY can overtake TSTORE at {0}",
    ),
    "a store that the signal is not about": (
        [
            "if (block == 0) TSTORE(at(0), a), all(), TSTORE(at(16), a), add(0);",
            "else await(0, 1), TLOAD(b, at(0));",
        ],
        None,
    ),
    "store after the signal": (
        ["if (block == 0) add(0), TSTORE(at(0), a);", "else await(0, 1), TLOAD(b, at(0));"],
        "{1}: TLOAD in block 1 races with TSTORE at {0}",
    ),
    "the wrong signal": (
        [
            "if (block < 2) TSTORE(at(16 * block), a), all(), add(block);",
            "else await(0, 1), TLOAD(b, at(16));",
        ],
        "{1}: TLOAD in block 2 races .* in block 1",
    ),
    "a wait for the first of two": (
        ["if (block == 0) add(0), TSTORE(at(0), a), all(), add(0);", "else await(0, 1), TLOAD(b, at(0));"],
        "{1}: TLOAD .* races with TSTORE at {0}",
    ),
    "a wait for the second": (
        [
            "if (block == 0) add(0), TSTORE(at(0), a), all(), add(0), add(0);",
            "else await(0, 2), TLOAD(b, at(0));",
        ],
        None,
    ),
    "a wait for nothing": (
        ["if (block == 0) TSTORE(at(0), a), all(), add(0);", "else await(0, 0), TLOAD(b, at(0));"],
        "{1}: TLOAD .* races with TSTORE at {0}",
    ),
    "too low a count": (
        ["if (block < 2) TSTORE(at(16 * block), a), all(), add(0);", "else await(0, 1), TLOAD(b, at(8));"],
        "{1}: TLOAD .* races with TSTORE at {0} in block 1",
    ),
    "the first of two overtakes": (
        ["if (block == 0) TSTORE(at(0), a), add(0), all(), add(0);", "else await(0, 1), TLOAD(b, at(0));"],
        "{1}: .* can overtake",
    ),
    "a signal that is reset": (
        [
            "for (int i = 0; i < 5 && block < 2; ++i) {",
            "comm::TWAIT(bell(0), block, comm::WaitCmp::EQ); TSTORE(at(0), a); all();",
            "comm::TNOTIFY(bell(0), 1 - block, kSet); }",
        ],
        None,
    ),
    "a signal that leaves a value": (
        [
            "if (block == 0) comm::TNOTIFY(bell(0), -1, kSet), add(0); SYNCALL();",
            "if (block == 2) TSTORE(at(0), a), all(), add(0);",
            "else comm::TWAIT(bell(0), 0, comm::WaitCmp::NE), TLOAD(b, at(0));",
        ],
        None,
    ),
    "a count that is cleared meanwhile": (
        [
            "if (block == 0) TSTORE(place = Global((float*)words, {1, 16}), a);",
            "else comm::TNOTIFY(bell(0), 1, comm::NotifyOp::AtomicAdd);",
        ],
        "{1}: TNOTIFY in block 1 races with TSTORE at {0}",
    ),
    "a count that its own core is clearing": (
        [
            "if (block == 0) TSTORE(place = Global((float*)words, {1, 16}), a),",
            "comm::TNOTIFY(bell(0), 1, kSet);",
        ],
        "{1}: TNOTIFY on PIPE_S races with TSTORE at {0}",
    ),
    "a chain of signals": (
        ["if (block > 0) await(block - 1, 1);", "TSTORE(at(0), a); all(); add(block);"],
        None,
    ),
    "race after a wait": (
        ["if (block == 0) add(0); else await(0, 1), TSTORE(at(0), a);"],
        "{0}: TSTORE in block 2 races .* in block 1",
    ),
    "after a test": (
        [
            "if (block == 2) TSTORE(at(0), a), all(), add(0);",
            "while (!comm::TTEST(bell(0), 1, comm::WaitCmp::GE)) {} TLOAD(b, at(0));",
        ],
        None,
    ),
    "neighbouring signals": (
        ["comm::TNOTIFY(bell(block), 1, kSet);"],
        "{0}: TNOTIFY in block 1 writes back .* block 0, TNOTIFY at {0} .* line of its own",
    ),
    "signals on their own lines": (["comm::TNOTIFY(bell(16 * block), 1, kSet);"], None),
    "neighbouring signals in turn": (
        ["if (block > 0) await(block - 1, 1);", "comm::TNOTIFY(bell(block), 1, kSet);"],
        None,
    ),
    "neighbouring sums": (["add(block);"], None),
    "a signal outside the view": (["add(48);"], "TNOTIFY stores outside the views"),
    "polling a plain store": (
        [
            "if (block == 2) TSTORE(at(0), a), all(), words[0] = 1, dcci(words, 0);",
            "do dcci(words, 0); while (words[0] == 0); TLOAD(b, at(0));",
        ],
        None,
    ),
    "polling a tile's store": (
        [
            "if (block == 2) TSTORE(at(0), a), all(), TSTORE(at(32), a), all();",
            "do dcci(y.data() + 32, 0); while (y.data()[32] == 0); TLOAD(b, at(0));",
        ],
        None,
    ),
    "polling too early a store": (
        [
            "if (block == 2) TSTORE(at(0), a), words[0] = 1, dcci(words, 0);",
            "else { do dcci(words, 0); while (words[0] == 0); TLOAD(b, at(0)); }",
        ],
        "{1}: TLOAD .* races with TSTORE at {0}",
    ),
    "dcci is no wait": (
        [
            "if (block == 0) TSTORE(place = Global(y.data(), {2, 64}), whole);",
            "else dcci(y.data(), 0), TLOAD(b, at(0));",
        ],
        "{1}: TLOAD in block 1 races with TSTORE at {0}",
    ),
    "dcci is no wait for a plain load": (
        [
            "if (block == 0) dcci(y.data(), 0), words[0] = y.data()[0];",
            "if (block == 1) TSTORE(place = Global(y.data(), {2, 64}), whole);",
        ],
        r"{1}: TSTORE in block 1 races with plain C\+\+ at {0}",
    ),
    "within noexcept": (
        ["[&]() noexcept { TLOAD(b, at(0));", "TADD(a, b, b); }();"],
        "{1}: TADD .* TLOAD at {0}",
    ),
    "before a destructor's wait": (
        [
            "struct Guard { ~Guard() { wait_flag(PIPE_V, PIPE_S, EVENT_ID1); } } guard;",
            "TLOAD(b, at(0)); TADD(a, b, b); set_flag(PIPE_V, PIPE_S, EVENT_ID1);",
        ],
        "{1}: TADD .* TLOAD at {1}",
    ),
    "a race far behind": (
        [
            "for (int i = 0; i < 600 && block == 0; ++i) TSTORE(place = Global(far.data() + 128 * i,",
            "{2, 16}), a); if (block == 0) words[0] = far.data()[128 * 599 + 16] + far.data()[32];",
            "if (block == 0) words[0] = far.data()[128 * 37];",
        ],
        r"{2}: plain C\+\+ .* TSTORE",
    ),
    "plain lines": (["for (int i = 0; i < 16; ++i) y.data()[16 * block + i] = block;"], None),
    "plain neighbours": (
        ["y.data()[block] = 1;"],
        r"{0}: a plain C\+\+ store in block 1 writes back .* block 0",
    ),
    "plain race": (
        ["if (block == 0) y.data()[0] = 1;", "else words[16 * block] = y.data()[0];"],
        r"{1}: plain C\+\+ in block 1 races with plain C\+\+ at {0}",
    ),
    "a store left in the cache": (
        ["if (block == 0) y.data()[3] = 1;", "SYNCALL(); if (block == 1) TLOAD(b, at(0));"],
        "{1}: TLOAD in block 1 .* at {0} in block 0 has left in that core's cache",
    ),
    "a store written back": (
        ["if (block == 0) y.data()[3] = 1, dcci(y.data(), 0);", "SYNCALL(); TLOAD(b, at(0));"],
        None,
    ),
    "a line held too long": (
        [
            "words[16 * block] = y.data()[0]; SYNCALL();",
            "if (block == 0) TSTORE(at(0), a);",
            "SYNCALL(); if (block == 1) words[16] = y.data()[0];",
        ],
        "{2}: .* in block 1 may get old bytes .* TSTORE at {1}",
    ),
    "a line dropped in time": (
        [
            "words[16 * block] = y.data()[0]; SYNCALL(); if (block == 0) TSTORE(at(0), a);",
            "SYNCALL(); dcci(y.data(), 0); words[16 * block] = y.data()[0];",
        ],
        None,
    ),
}

KERNEL = """(ts::InOut<float> y, ts::InOut<int32_t> bells, ts::InOut<float> far, int which) {
using namespace pto;
using Global = GlobalTensor<float, Shape<1, 1, 1, DYNAMIC, DYNAMIC>, Stride<1, 1, 1, 64, 1>>;
using Vec = Tile<TileType::Vec, float, 2, 16>;
constexpr auto kSet = comm::NotifyOp::Set;
Global place;
comm::Signal signal(bells.data());
int32_t* const words = bells.data();
const auto at = [&](int column) -> Global& { return place = Global(y.data() + column, {2, 16}); };
const auto bell = [&](int word) -> comm::Signal& { return signal = comm::Signal(words + word); };
const auto add = [&](int word) { comm::TNOTIFY(bell(word), 1, comm::NotifyOp::AtomicAdd); };
const auto await = [&](int word, int count) { comm::TWAIT(bell(word), count, comm::WaitCmp::GE); };
const auto all = [] { pipe_barrier(PIPE_ALL); };
const int block = ts::block_index();
Vec a, b;
Tile<TileType::Vec, float, 2, 64> whole;
TASSIGN(a, 0), TASSIGN(b, 128), TASSIGN(whole, 256), TEXPANDS(a, block + 1), TEXPANDS(whole, 1), all();
"""
PROGRAM = """g.kernel("part").blocks(3)(g.output<float>("y", {2, 64}), g.zeros<int32_t>({64}).slice(0, 0, 48),
                                        g.zeros<float>({600, 128}), g.scalar<int>("which"));"""


@pytest.fixture(scope="module")
def blocks(tmp_path_factory):
    folder = make_tile_folder(
        tmp_path_factory.mktemp("blocks"), PROGRAM, part=KERNEL + numbered(CASES) + "all(); }"
    )
    return ts.Device(threads=2, check=True, timeout=20).load(folder)


@pytest.mark.parametrize("name", CASES)
def test_blocks_of_one_task(blocks, name):
    with reported(CASES, name) as which:
        blocks(which=which)


def test_an_atomic_signal_orders_blocks_on_two_threads(tmp_path):
    relay = """(ts::InOut<float> y, ts::InOut<int32_t> turn) {
      // tilestitch-allow(cache-line): a CPU needs no dcci
      while (__atomic_load_n(turn.data(), __ATOMIC_ACQUIRE) != ts::block_index()) {}
      for (int i = 0; i < 16; ++i) y.data()[i] += 1;  // tilestitch-allow(cache-line): nor here
      __atomic_store_n(turn.data(), ts::block_index() + 1, __ATOMIC_RELEASE);
    }"""
    program = 'g.kernel("relay").blocks(8)(g.output<float>("y", {16}), g.zeros<int32_t>({16}));'
    loaded = ts.Device(threads=2, check=True, timeout=20).load(
        make_tile_folder(tmp_path, program, relay=relay)
    )
    for _ in range(20):
        assert np.all(loaded()["y"] == 8)


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    kernel = """(ts::InOut<float> y, int count) {
      if (count > 0) for (int i = 0; i < count; ++i) y.data()[i] = ts::block_index() + 1;
      else if (ts::block_index() == 0) y.data()[0] = 1;
      else y.data()[16] = *static_cast<volatile float*>(y.data());
    }"""
    program = 'g.kernel("plain").blocks(2)(g.zeros<float>({1 << 16}), g.scalar<int>("count"));'
    folder = make_tile_folder(tmp_path_factory.mktemp("plain"), program, plain=kernel)
    return ts.Device(threads=2, check=True).load(folder)


def test_a_volatile_load_is_no_poll_in_a_kernel_without_dcci(plain):
    with pytest.raises(ts.RunError, match=r"races with plain C\+\+"):
        plain(count=0)


def test_stores_of_two_threads_at_once_never_pass_silently(plain, tmp_path):
    file = tmp_path / "findings.json"
    for _ in range(100):
        with contextlib.suppress(ts.RunError), warnings.catch_warnings(action="ignore"):
            plain.run({"count": 1 << 16}, findings=file)
        assert {finding["rule"] for finding in json.loads(file.read_text())["findings"]} & {"race", "limit"}

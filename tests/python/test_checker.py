"""Each fault that the checker reports, and the nearest correct kernel, which it must not."""

import re
import warnings

import numpy as np
import pytest
from tile_folders import make_tile_folder, numbered, reported

import tilestitch as ts

PRELUDE = """
using namespace pto;
using Global = GlobalTensor<float, Shape<1, 1, 1, DYNAMIC, DYNAMIC>, Stride<1, 1, 1, DYNAMIC, 1>>;
using Vec = Tile<TileType::Vec, float, 8, 16, BLayout::RowMajor, DYNAMIC, DYNAMIC>;
const auto whole = [](auto view) { return Global(view.data(), {8, 16}, {view.stride(0)}); };
const auto order = [](pipe_t a, pipe_t b) { set_flag(a, b, EVENT_ID3), wait_flag(a, b, EVENT_ID3); };
const auto all = [] { pipe_barrier(PIPE_ALL); };
Vec a(8, 16), b(8, 16), half_a(8, 8), other_half(8, 8), unplaced(8, 16);
TASSIGN(a, 0), TASSIGN(b, 512), TASSIGN(half_a, 0), TASSIGN(other_half, 32);
Global X = whole(x), Y = whole(y), Sum = whole(sum), Temp = whole(temp);
"""

# Each is the lines of a kernel, and its report.
CASES = {
    "clean": (
        [
            "TLOAD(a, X);",
            "order(PIPE_MTE2, PIPE_V);",
            "TADD(b, a, a);",
            "order(PIPE_V, PIPE_MTE3);",
            "TSTORE(Y, b);",
            "order(PIPE_MTE3, PIPE_S);",
        ],
        None,
    ),
    "read after write": (
        ["TLOAD(a, X);", "TADD(b, a, a);"],
        r"{1}: TADD on PIPE_V races with TLOAD at \S*{0} .*set_flag\(PIPE_MTE2, PIPE_V,",
    ),
    "write after read": (
        ["TEXPANDS(a, 1); all();", "TSTORE(Y, a);", "TLOAD(a, X);"],
        r"{2}: TLOAD .* TSTORE at \S*{1} .*set_flag\(PIPE_MTE3, PIPE_MTE2,",
    ),
    "write after write": (["TEXPANDS(a, 1);", "TLOAD(a, X);"], r"{1}: TLOAD .* TEXPANDS at \S*{0}"),
    "flag set too early": (
        [
            "set_flag(PIPE_MTE2, PIPE_V, 0);",
            "TLOAD(a, X);",
            "wait_flag(PIPE_MTE2, PIPE_V, 0);",
            "TADD(b, a, a);",
        ],
        r"{3}: TADD .* TLOAD at \S*{1}",
    ),
    "barrier on one pipe": (
        ["TLOAD(a, X); pipe_barrier(PIPE_MTE2); pipe_barrier(PIPE_V);", "TABS(b, a);"],
        "{1}: TABS on PIPE_V races",
    ),
    "order through a third pipe": (
        ["TLOAD(a, X); order(PIPE_MTE2, PIPE_V); order(PIPE_V, PIPE_MTE3);", "TSTORE(Y, a); all();"],
        None,
    ),
    "order through the scalar unit": (["TLOAD(a, X); order(PIPE_MTE2, PIPE_S); TADD(b, a, a);"], None),
    "interleaved but apart": (["X.SetShape<4>(8); TLOAD(half_a, X); TEXPANDS(other_half, 1);"], None),
    "a wider tensor": (["TLOAD(half_a, X);"], "TLOAD moves lines that are 24 elements apart on a2a3"),
    "a wider row": (["X.SetShape<3>(1); TLOAD(half_a, X);"], None),
    "a taller tensor": (
        ["a.SetValidRow(3); TLOAD(a, X); all();", "TSTORE(Y, a);"],
        "{1}: TSTORE writes all 8",
    ),
    "a temporary tensor": (["TLOAD(a, whole(x));"], "TLOAD is given a temporary GlobalTensor"),
    "scalar write": (
        ["for (int i = 0; i < 128; ++i) a.SetValue(i, 1);", "TADD(b, a, a);"],
        r"{1}: TADD .* SetValue at \S*{0} .*set_flag\(PIPE_S, PIPE_V,",
    ),
    "scalar read": (["TEXPANDS(a, 1);", "a.GetValue(3);"], r"{1}: GetValue .*set_flag\(PIPE_V, PIPE_S,"),
    "through global memory": (
        ["TEXPANDS(a, 1); all();", "TSTORE(Y, a);", "TLOAD(b, Y);"],
        r"{2}: TLOAD .* TSTORE at \S*{1} .*global memory",
    ),
    "store in flight": (
        ["TEXPANDS(a, 1); all();", "TSTORE(Y, a);", "order(PIPE_MTE3, PIPE_V);"],
        r"{1}: TSTORE is still in flight .*set_flag\(PIPE_MTE3, PIPE_S,",
    ),
    "events": (
        [
            "Event<Op::TLOAD, Op::TADD> first, second; Event<Op::TADD, Op::TSTORE_VEC> added;",
            "first = TLOAD(a, X); second = TLOAD(b, X); added = TADD(b, a, b, first, second);",
            "Event<Op::TSTORE_VEC, Op::SCALAR> stored = TSTORE(Y, b, added); TSYNC(stored);",
        ],
        None,
    ),
    "later event first": (
        [
            "Event<Op::TLOAD, Op::TCVT> first = TLOAD(a, X), second = TLOAD(b, X);",
            "TCVT(a, b, RoundMode::CAST_RINT, second); TSYNC<Op::TCVT>(); first.Wait();",
        ],
        None,
    ),
    "wrong event": (
        ["Event<Op::TLOAD, Op::TABS> loaded = TLOAD(a, X);", "TLOAD(b, X);", "TABS(a, b, loaded);"],
        r"{2}: TABS .* TLOAD at \S*{1}",
    ),
    "event not recorded": (
        ["Event<Op::TLOAD, Op::TEXPANDS> loaded;", "TEXPANDS(a, 1, loaded);"],
        "{1}: an Event is waited for, but was not recorded",
    ),
    "event not awaited": (["Event<Op::TLOAD, Op::TABS> loaded = TLOAD(a, X);"], "{0}: an Event is recorded"),
    "wait alone": (["wait_flag(PIPE_V, PIPE_MTE2, EVENT_ID1);"], "{0}: wait_flag .* nothing has set"),
    "set alone": (["set_flag(PIPE_V, PIPE_MTE2, EVENT_ID1);"], "{0}: set_flag .* left set"),
    "event id": (["set_flag(PIPE_V, PIPE_MTE2, event_t(8));"], "{0}: set_flag .* 8, which is out of range"),
    "beyond capacity": (["TASSIGN(a, 300 * 1024);"], "{0}: TASSIGN .* capacity of 192 KiB"),
    "across the end": (
        ["TASSIGN(a, 192 * 1024 - 256);", "TEXPANDS(a, 1);"],
        r"{1}: TEXPANDS .*assigned at \S*{0}.* capacity",
    ),
    "window at the end": (["TASSIGN(a, 192 * 1024 - 256); a.SetValidShape(4, 16); TEXPANDS(a, 1);"], None),
    "misaligned": (["TASSIGN(a, 16);"], "{0}: TASSIGN .* misaligned"),
    "never assigned": (["TEXPANDS(unplaced, 1);"], "{0}: TEXPANDS .* never assigned"),
    "never written": (["TABS(b, a);"], "{0}: TABS reads .* before it was written"),
    "partly written": (["TEXPANDS(half_a, 1);", "TABS(b, a);"], "{1}: TABS reads .* byte 0x20 "),
    "written through data": (
        ["for (int i = 0; i < 128; ++i) a.data()[i] = 1;", "order(PIPE_S, PIPE_V); TABS(b, a);"],
        None,
    ),
    "data without a flag": (
        ["for (int i = 0; i < 128; ++i) a.data()[i] = 1;", "TABS(b, a);"],
        r"{1}: TABS .* plain C\+\+ at {0} .*set_flag\(PIPE_S, PIPE_V,",
    ),
    "data but for one": (
        ["for (int i = 1; i < 128; ++i) a.data()[i] = 1;", "all(); TABS(b, a);"],
        "{1}: TABS reads .* before it was written",
    ),
    "data read too soon": (
        ["TLOAD(a, X);", "y.data()[0] = a.data()[5];"],
        r"{1}: plain C\+\+ on PIPE_S races with TLOAD at {0}",
    ),
    "tmp is destroyed": (
        ["TEXPANDS(a, 1); TEXPANDS(b, 1); TASSIGN(unplaced, 1024); TROWPROD(unplaced, a, b);", "TABS(a, b);"],
        "{1}: TABS reads .* tmp",
    ),
    "product too deep": (
        [
            "TileAcc<int32_t, 16, 16> c; TileLeft<int8_t, 16, 4096> l;",
            "TileRight<int8_t, 4096, 16> r; TMATMUL(c, l, r);",
        ],
        "{1}: TMATMUL .* 16, 4096, 16. Keep each below 4096",
    ),
    "wrong core": (
        ["Tile<TileType::Mat, float, 8, 16> mat; TASSIGN(mat, 0);", "TLOAD(mat, X);"],
        "{1}: TLOAD uses a Mat tile on a vector core",
    ),
    "load past the end": (
        ["TASSIGN(X, x.data() + x.stride(0)); TLOAD(a, X);"],
        r"{0}: TLOAD loads outside the views.*argument 1 \('x'\)",
    ),
    "store between rows": (
        ["TEXPANDS(a, 1); all(); TASSIGN(Y, y.data() + 1); TSTORE(Y, a);"],
        "{0}: TSTORE stores outside the views.* offset 16 from argument 2",
    ),
    "add outside": (["sum.add(16, 1);"], "{0}: add stores outside the views"),
    "store to In": (["TEXPANDS(a, 1); all(); TSTORE(X, a);"], "{0}: TSTORE stores to argument 1.* an In"),
    "plain C++ store to In": (["x.data()[3] = 7;"], r"{0}: plain C\+\+ stores to argument 1.* an In"),
    "plain store to Accum": (
        ["TEXPANDS(a, 1); all(); TSTORE(Sum, a);"],
        "{0}: TSTORE is a plain store .* Accum",
    ),
    "atomic store": (
        ["TEXPANDS(a, 1); all(); TSTORE<Vec, Global, AtomicType::AtomicAdd>(Sum, a); all();"],
        None,
    ),
    "undefined scratch": (["TLOAD(a, Temp);"], "{0}: TLOAD reads scratch that nothing has written"),
    "scratch but for one": (
        ["for (int i = 1; i < 128; ++i) temp.data()[i] = 0;", "TLOAD(a, Temp);"],
        "{1}: TLOAD reads scratch",
    ),
    "scratch from plain C++": (
        [
            "for (int i = 0; i < 128; ++i) temp.data()[i] = 0;",
            "dcci(temp.data(), ENTIRE_DATA_CACHE); TLOAD(a, Temp);",
        ],
        None,
    ),
    "no barrier": (
        ["TEXPANDS(a, 1);", "TABS(b, a);"],
        r"{1}: TABS reads .* TEXPANDS at {0} .*Put pipe_barrier\(PIPE_V\) between",
    ),
    "barrier": (["TEXPANDS(a, 1); pipe_barrier(PIPE_V); TABS(b, a);"], None),
    "barrier too early": (["pipe_barrier(PIPE_V); TEXPANDS(a, 1);", "TABS(b, a);"], "{1}: TABS reads"),
    "independent vectors": (["TEXPANDS(half_a, 1); TEXPANDS(other_half, 1); TEXPANDS(b, 1);"], None),
    "barrier missing in a loop": (
        ["TEXPANDS(a, 1); all();", "for (int i = 0; i < 2; ++i) TADD(a, a, a);"],
        "{1}: TADD reads .* TADD at {1}",
    ),
    "no barrier before a write": (
        ["TEXPANDS(a, 1); all(); TABS(b, a);", "TEXPANDS(a, 2);"],
        "warning: {1}: TEXPANDS writes .* TABS at {0} may still be reading",
    ),
    "no barrier before work in place": (
        ["TEXPANDS(a, 1); all(); TABS(b, a);", "TABS(a, a);"],
        "warning: {1}: TABS writes .* TABS at {0} may still be reading",
    ),
    "an integer less itself": (
        ["Tile<TileType::Vec, int32_t, 8, 8> any; TASSIGN(any, 0); TSUB(any, any, any);"],
        None,
    ),
    "a float less itself": (["TSUB(a, a, a);"], "{0}: TSUB reads .* before it was written"),
    "no barrier between writes": (
        ["TEXPANDS(a, 1);", "TEXPANDS(a, 2);"],
        "warning: {1}: TEXPANDS writes .* TEXPANDS at {0} may still be writing",
    ),
    "no barrier in a long stream": (
        ["Tile<TileType::Vec, float, 16, 64> big; TASSIGN(big, 0); TEXPANDS(big, 1);", "TABS(big, big);"],
        "warning: {1}: TABS reads .* at {0} .* at this size",
    ),
    "the end of a long stream": (
        [
            "Tile<TileType::Vec, float, 16, 64> big; TASSIGN(big, 0); TEXPANDS(big, 1);",
            "TASSIGN(a, 3584); TABS(a, a);",
        ],
        "{1}: TABS reads .* at {0}",
    ),
    "a lone flag is no barrier": (
        ["TEXPANDS(a, 1); order(PIPE_V, PIPE_MTE3);", "TABS(b, a);"],
        "{1}: TABS reads",
    ),
    "a round trip is one": (
        ["TEXPANDS(a, 1); order(PIPE_V, PIPE_MTE3); order(PIPE_MTE3, PIPE_V); TABS(b, a);"],
        None,
    ),
    "an event within a pipe": (
        ["Event<Op::TEXPANDS, Op::TABS> filled = TEXPANDS(a, 1); TABS(b, a, filled);"],
        None,
    ),
    "two loads": (
        ["TLOAD(a, X);", "TLOAD(a, Y);"],
        r"warning: {1}: TLOAD writes .* pipe_barrier\(PIPE_MTE2\)",
    ),
    "two stores": (
        ["TEXPANDS(a, 1); all(); TSTORE(Y, a);", "TSTORE(Y, a); all();"],
        r"warning: {1}: TSTORE writes .* global memory .* at {0} .* pipe_barrier\(PIPE_MTE3\)",
    ),
    "a barrier of the cube": (
        ["pipe_barrier(PIPE_FIX);"],
        "{0}: pipe_barrier names PIPE_FIX, which a vector core",
    ),
    "a flag of the cube": (["set_flag(PIPE_MTE1, PIPE_V, EVENT_ID0);"], "{0}: set_flag names PIPE_MTE1"),
    "a barrier of the scalar unit": (["pipe_barrier(PIPE_S);"], "warning: {0}: pipe_barrier names PIPE_S"),
    "set twice": (
        ["set_flag(PIPE_V, PIPE_MTE2, EVENT_ID1);", "set_flag(PIPE_V, PIPE_MTE2, EVENT_ID1);"],
        "{1}: set_flag .* again before the wait for the one at {0}",
    ),
    "a flag that an instruction uses": (
        ["TEXPANDS(a, 1); all(); set_flag(PIPE_V, PIPE_S, EVENT_ID0);", "TROWEXPAND(b, a);"],
        "{1}: TROWEXPAND uses the flag .* set_flag at {0}",
    ),
    "another flag beside it": (
        [
            "TEXPANDS(a, 1); all(); set_flag(PIPE_V, PIPE_S, EVENT_ID1);",
            "TROWEXPAND(b, a); wait_flag(PIPE_V, PIPE_S, EVENT_ID1);",
        ],
        None,
    ),
    "a mask left counting": (
        [
            "Tile<TileType::Vec, int32_t, 1, 16> n; Tile<TileType::Vec, float, 1, 256> work;",
            "TASSIGN(n, 1024); TASSIGN(work, 2048); a.SetValidRow(1);",
            "TCI<decltype(n), decltype(work), int32_t, 0>(n, 0, work); all();",
            "TCVT(a, n, RoundMode::CAST_RINT);",
        ],
        "{3}: TCVT takes its mask .* TCI at {2}",
    ),
    "a mask put right": (
        [
            "Tile<TileType::Vec, int32_t, 1, 16> n; Tile<TileType::Vec, float, 1, 256> work;",
            "TASSIGN(n, 1024); TASSIGN(work, 2048); a.SetValidRow(1);",
            "TCI<decltype(n), decltype(work), int32_t, 0>(n, 0, work); all();",
            "set_mask_norm(); set_vector_mask(-1, -1); TCVT(a, n, RoundMode::CAST_RINT);",
        ],
        None,
    ),
    "an offset in elements": (
        ["TLOAD(a, X); all(); TASSIGN(b, 128);", "TLOAD(b, Y); all();", "TSTORE(Y, a); all();"],
        "warning: {2}: TSTORE reads a Vec tile at bytes 0x0 to 0x200, over which TLOAD at {1}",
    ),
    "a large tile over a small one": (
        [
            "Vec small(1, 16); TASSIGN(small, 256); TEXPANDS(small, 1); all();",
            "TLOAD(a, X); all();",
            "TABS(small, small);",
        ],
        "warning: {2}: TABS reads .* TLOAD at {1}",
    ),
    "a window of a shorter tile than the last": (
        [
            "Vec window(4, 16); TASSIGN(window, 256); TEXPANDS(window, 1); all();",
            "b.SetValidRow(4); TABS(b, window); all(); a.SetValidRow(6); TEXPANDS(a, 0); all();",
            "window.SetValidRow(2); TABS(window, window); all();",
        ],
        None,
    ),
    "a window is written": (
        ["TLOAD(a, X); all(); TEXPANDS(other_half, 0); all(); TSTORE(Y, a); all();"],
        None,
    ),
    "windows make a tile": (
        ["TEXPANDS(half_a, 1); TEXPANDS(other_half, 0); all(); TSTORE(Y, a); all();"],
        None,
    ),
    "a window is read": (["TLOAD(a, X); all(); TABS(other_half, other_half);"], None),
    "a dead tile is covered": (
        [
            "TLOAD(a, X); all(); TSTORE(Y, a); all(); TASSIGN(b, 128); TLOAD(b, X); all();",
            "TSTORE(Y, b); all(); TLOAD(a, X); all(); TSTORE(Y, a); all();",
        ],
        None,
    ),
}

PROGRAM = """
auto wide = [](auto tensor) { return tensor.slice(1, 0, 16); };
auto x = wide(g.inout<float>("x")), y = wide(g.output<float>("y", {8, 32}));
g.kernel("cases")(x, y, wide(g.zeros<float>({8, 32})), g.temp<float>({8, 16}), g.scalar<int>("which"));
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    head = "(ts::In<float> x, ts::InOut<float> y, ts::Accum<float> sum, ts::InOut<float> temp, int which) {"
    body = head + PRELUDE + numbered(CASES) + "}"
    return make_tile_folder(tmp_path_factory.mktemp("cases"), PROGRAM, cases=body)


@pytest.fixture(scope="module")
def checked(folder):
    return ts.Device(check=True).load(folder)


def run(program, name):
    return program(x=np.ones((8, 32), np.float32), which=list(CASES).index(name))


@pytest.mark.parametrize("name", CASES)
def test_case(checked, name):
    with reported(CASES, name):
        assert run(checked, name)["y"][:, 16:].max() == 0


def test_races_are_not_sought_unless_asked_for(folder):
    program = ts.Device().load(folder)
    with warnings.catch_warnings(action="error"):
        for name in [
            "read after write",
            "never written",
            "no barrier",
            "window at the end",
            "events",
            "clean",
        ]:
            run(program, name)
        assert run(program, "store in flight")["y"][:, :16].min() == 1


def test_a5_has_more_room_keeps_tmp_and_needs_no_vector_barrier(folder):
    program = ts.Device("cpu-a5", check=True).load(folder)
    with warnings.catch_warnings(action="error"):
        for name in ["across the end", "tmp is destroyed", "no barrier", "no barrier before a write"]:
            run(program, name)
    with pytest.raises(ts.RunError, match="256 KiB on a5"):
        run(program, "beyond capacity")


NEIGHBOURS = """
auto y = g.output<float>("y", {48}), token = g.zeros<float>({32});
const int width = g.scalar<int>("width"), apart = g.scalar<int>("apart");
const int ways[] = {g.scalar<int>("first"), g.scalar<int>("second")};
for (int i = 0; i < 2; ++i)
  g.kernel("put").blocks(2)(y.slice(0, i * width, (i + 1) * width),
                            token.slice(0, 16 * i * apart, 16 * i * apart + 16), ways[i]);
"""
PUT = """(ts::Out<float> y, ts::InOut<float>, int way) {
using namespace pto;
if (ts::block_index() == 0) return;
Tile<TileType::Vec, float, 1, 32, BLayout::RowMajor, 1, DYNAMIC> ones(y.size());
using Global = GlobalTensor<float, Shape<1, 1, 1, 1, DYNAMIC>, Stride<1, 1, 1, 1, 1>>;
TASSIGN(ones, 0), TEXPANDS(ones, 1), pipe_barrier(PIPE_ALL);
Global target(y.data(), {y.size()});
float source[32];
for (float& value : source) value = 1;
if (way <= 1) for (int i = 0; i < y.size(); ++i) y.data()[i] = 1;
#line 50
if (way == 1) dcci(y.data(), SINGLE_CACHE_LINE);
if (way == 2) TSTORE(target, ones), dcci(y.data(), SINGLE_CACHE_LINE);
dcci(y.data(), ENTIRE_DATA_CACHE);
if (way == 3) comm::TPUT(Global(y.data(), {y.size()}), Global(source, {y.size()}), ones);
pipe_barrier(PIPE_ALL);
}"""
PLAIN, FLUSHED, TILE, COMM = range(4)


@pytest.fixture(scope="module")
def neighbours(tmp_path_factory):
    return ts.Device(check=True).load(make_tile_folder(tmp_path_factory.mktemp("lines"), NEIGHBOURS, put=PUT))


@pytest.mark.parametrize(
    ("first", "second", "width", "apart"),
    [(PLAIN, FLUSHED, 16, 1), (PLAIN, FLUSHED, 1, 0), (TILE, TILE, 3, 1), (COMM, TILE, 20, 1)],
)
def test_neighbours_that_lose_nothing(neighbours, first, second, width, apart):
    assert neighbours(first=first, second=second, width=width, apart=apart)["y"].sum() == 2 * width


@pytest.mark.parametrize(
    ("first", "second", "width", "cause", "byte"),
    [
        (FLUSHED, FLUSHED, 1, r"put\.cpp:50: dcci in task", 0),
        (PLAIN, PLAIN, 1, r"plain C\+\+ store in task", 0),
        (PLAIN, TILE, 20, r"plain C\+\+ store in task 0", 64),
        (TILE, PLAIN, 20, r"plain C\+\+ store in task 1", 64),
    ],
)
def test_neighbours_that_share_a_cache_line(neighbours, first, second, width, cause, byte):
    with pytest.raises(ts.RunError, match=f"{cause} .* 64-byte cache line, at byte {byte} ") as error:
        neighbours(first=first, second=second, width=width, apart=1)
    assert set(re.findall(r"[Tt]ask (\d) \(put\)", str(error.value))) == {"0", "1"}


EXTRACT = """#include <tilestitch/kernel.h>
#include <pto/pto-inst.hpp>
using namespace pto;
TILESTITCH_KERNEL(ts::In<float> x, int start) {
  using Global = GlobalTensor<float, Shape<1, 1, 1, 32, 32>, Stride<1, 1, 1, DYNAMIC, 1>>;
  Tile<TileType::Mat, float, 32, 32, BLayout::ColMajor, 32, 32, SLayout::RowMajor> mat;
  TileLeft<float, 16, 32> left;
  TASSIGN(mat, 0), TASSIGN(left, 0);
  Global source(x.data(), {}, {x.stride(0)});
  TLOAD(mat, source), pipe_barrier(PIPE_ALL);
  TEXTRACT(left, mat, start, 0), pipe_barrier(PIPE_ALL);
}"""


@pytest.fixture(scope="module")
def extract(tmp_path_factory):
    program = """g.kernel("extract")(g.input<float>("x"), g.scalar<int>("start"));"""
    folder = make_tile_folder(tmp_path_factory.mktemp("extract"), program)
    (folder / "cube").mkdir()
    (folder / "cube" / "extract.cpp").write_text(EXTRACT)
    programs = {chip: ts.Device(chip, check=True).load(folder) for chip in ("cpu", "cpu-a5")}
    return lambda chip, start=0, stride=32: programs[chip](x=np.ones((32, stride), np.float32), start=start)


def test_a_move_to_the_cube_starts_at_a_box(extract):
    extract("cpu", start=16)
    with pytest.raises(ts.RunError, match=r"TEXTRACT starts at \(8, 0\).* multiple of \(16, 8\)"):
        extract("cpu", start=8)


def test_a2a3_makes_boxes_with_a_stride_of_16_bits(extract):
    extract("cpu", stride=65535)
    extract("cpu-a5", stride=65536)
    with pytest.raises(ts.RunError, match=r"TLOAD .* stride of 65536"):
        extract("cpu", stride=65536)

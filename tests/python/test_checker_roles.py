"""What a task may do to its tensors, by instructions and in plain C++, and what its core's cache hides."""

import shutil
import warnings

import numpy as np
import pytest
from tile_folders import make_tile_folder, numbered, reported

import tilestitch as ts

# x and z have 8 x 16 elements, and y is the left half of a tensor of 8 x 32. fill() writes all of y.
CASES = {
    "a tile's store": (["TSTORE(Y, a);"], None),
    "row by row": (["a.SetValidRow(1); for (int i = 7; i >= 0; --i) TSTORE(rows(y, i, 1), a);"], None),
    "plain stores": (
        ["for (int j = 0; j < 16; ++j) for (int i = 0; i < 8; ++i) y.data()[32 * i + j] = 0;"],
        None,
    ),
    "the standard library": (
        [
            "float row[16]; std::fill(row, row + 16, x.data()[0]);",
            "for (int i = 0; i < 3; ++i) std::copy(row, row + 16, y.data() + 32 * i);",
            "for (int i = 3; i < 6; ++i) std::memcpy(y.data() + 32 * i, x.data(), 64);",
            "for (int i = 6; i < 8; ++i) std::memset(y.data() + 32 * i, 0, 64);",
        ],
        None,
    ),
    "copies of numbers": (
        ["for (int i = 0; i < 128; ++i) std::memcpy(y.data() + i / 16 * 32 + i % 16, x.data(), 4);"],
        None,
    ),
    "copy of a number to In": (
        ["std::memcpy(x.data(), z.data(), 8);"],
        r"{0}: plain C\+\+ stores to argument 1",
    ),
    "half a store": (
        ["a.SetValidRow(4); TSTORE(rows(y, 0, 4), a);"],
        r"warning: the call leaves 64 of the 128 elements of argument 2 \('y'\) .* first at \(4, 0\)",
    ),
    "all but one": (
        ["for (int i = 0; i < 128; ++i) if (i != 37) y.data()[i / 16 * 32 + i % 16] = 0;"],
        r"warning: the call leaves 1 of the 128 .* first at \(2, 5\)",
    ),
    "load from Out": (["TLOAD(b, Y);"], r"{0}: TLOAD loads from argument 2 \('y'\), which is an Out.* InOut"),
    "load of its own store": (["fill(); TLOAD(b, Y);"], None),
    "load beyond its own store": (
        ["a.SetValidRow(7); TSTORE(rows(y, 0, 7), a); all();", "TLOAD(b, Y);"],
        "{1}: TLOAD loads from argument 2",
    ),
    "addition to Out": (
        ["TSTORE<Vec, Global, AtomicType::AtomicAdd>(Y, a);"],
        "{0}: TSTORE adds to .* Accum",
    ),
    "plain load from Out": (
        ["y.data()[0] = 1; y.data()[0] += x.data()[0];", "y.data()[1] += 1;"],
        r"{1}: plain C\+\+ loads from argument 2",
    ),
    "plain store between rows": (
        ["for (int i = 0; i < 17; ++i) y.data()[i] = 0;"],
        r"{0}: plain C\+\+ stores outside the views .* offset 16 from argument 2",
    ),
    "plain store past the end": (
        ["for (int i = 0; i <= z.size(); ++i) z.data()[i] = i;"],
        r"{0}: plain C\+\+ stores outside the views .* offset 128 from argument 3",
    ),
    "plain load past the end": (
        ["for (int i = 0; i <= x.size(); ++i) z.data()[i % 2] += x.data()[i];"],
        r"{0}: plain C\+\+ loads outside the views .* offset 128 from argument 1",
    ),
    "copy to In": (["std::memcpy(x.data(), z.data(), 64);"], r"{0}: plain C\+\+ stores to argument 1"),
    "the kernel's own memory": (
        [
            "std::vector<float> own(x.data(), x.data() + 128); static float kept[4];",
            "kept[which % 4] += own[which]; z.data()[0] = kept[1]; fill();",
        ],
        None,
    ),
    "undefined bytes": (
        ["z.data()[0] = bytes.data()[5];"],
        r"{0}: plain C\+\+ reads scratch that nothing has",
    ),
    "bytes like the pattern": (
        [
            "for (int i = 0; i < 64; ++i) bytes.data()[i] = i % 2 ? 0xff : 0xa5;",
            "z.data()[0] = bytes.data()[which]; fill();",
        ],
        None,
    ),
    "one undefined byte": (
        [
            "for (int i = 0; i < 64; ++i) if (i != which) bytes.data()[i] = 0;",
            "for (int i = 0; i < 64; ++i) z.data()[i] = bytes.data()[i];",
        ],
        "{1}: .* reads scratch",
    ),
    "plain load of a store in flight": (
        ["fill(); TSTORE(Z, a);", "bytes.data()[0] = z.data()[9];"],
        r"{1}: plain C\+\+ on PIPE_S races with TSTORE at {0}",
    ),
    "plain load after a store": (["fill(); TSTORE(Z, a); all(); bytes.data()[0] = z.data()[9];"], None),
    "stale plain load": (
        ["fill(); bytes.data()[0] = z.data()[0];", "TSTORE(Z, a); all();", "bytes.data()[1] = z.data()[1];"],
        "{2}: .* may get old bytes .* TSTORE at {1} .* dcci",
    ),
    "fresh plain load": (
        [
            "fill(); bytes.data()[0] = z.data()[0]; TSTORE(Z, a); all();",
            "dcci(z.data(), SINGLE_CACHE_LINE); bytes.data()[1] = z.data()[1];",
        ],
        None,
    ),
    "load past the cache": (
        ["fill(); z.data()[20] = 1;", "dcci(z.data(), SINGLE_CACHE_LINE); TLOAD(b, Z);"],
        "warning: {1}: TLOAD goes past a value that .* at {0} has left in the core's cache",
    ),
    "store past the cache": (
        ["fill(); z.data()[20] = 1;", "TSTORE(Z, a);"],
        "{1}: TSTORE writes to a 64-byte line .* at {0} .* whose write-back undoes this",
    ),
    "store after a write-back": (
        ["fill(); z.data()[20] = 1; dcci(z.data() + 16, SINGLE_CACHE_LINE);", "TSTORE(Z, a);"],
        None,
    ),
}

KERNEL = """(ts::In<float> x, ts::Out<float> y, ts::InOut<float> z, ts::InOut<uint8_t> bytes, int which) {
using namespace pto;
using Global = GlobalTensor<float, Shape<1, 1, 1, DYNAMIC, 16>, Stride<1, 1, 1, DYNAMIC, 1>>;
using Vec = Tile<TileType::Vec, float, 8, 16, BLayout::RowMajor, DYNAMIC, DYNAMIC>;
Global place;
const auto rows = [&](auto view, int first, int count) -> Global& {
  return place = Global(view.data() + first * view.stride(0), {count}, {view.stride(0)});
};
const auto all = [] { pipe_barrier(PIPE_ALL); };
Global Y = rows(y, 0, 8), Z = rows(z, 0, 8);
Vec a(8, 16), b(8, 16);
TASSIGN(a, 0), TASSIGN(b, 512), TEXPANDS(a, 1), all();
const auto fill = [&] { TSTORE(Y, a), all(); };
"""
PROGRAM = """
auto y = g.output<float>("y", {8, 32}).slice(1, 0, 16);
auto x = g.inout<float>("x"), z = g.zeros<float>({8, 16});
const int which = g.scalar<int>("which");
// A program warns once for each line, so the cases that leave y unwritten call from different ones.
if (which % 2 == 0) g.kernel("cases")(x, y, z, g.temp<uint8_t>({64}), which);
else g.kernel("cases")(x, y, z, g.temp<uint8_t>({64}), which);
"""


@pytest.fixture(scope="module", params=["g++", "clang++"])
def checked(request, tmp_path_factory):
    if shutil.which(request.param) is None:
        pytest.skip(f"there is no {request.param}")
    folder = make_tile_folder(
        tmp_path_factory.mktemp("roles"), PROGRAM, cases=KERNEL + numbered(CASES) + "all(); }"
    )
    with (folder / "common.h").open("a") as common:
        common.write(
            "#ifdef __CPU_SIM\n#include <algorithm>\n#include <cstring>\n#include <vector>\n#endif\n"
        )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CXX", request.param)
        return ts.Device(check=True).load(folder)


@pytest.mark.parametrize("name", CASES)
def test_case(checked, name):
    with reported(CASES, name) as which:
        checked(x=np.ones((8, 16), np.float32), which=which)


def test_a_tensor_may_be_both_the_in_and_the_out(tmp_path):
    double = (
        "(ts::In<float> x, ts::Out<float> y) { for (int i = 0; i < 16; ++i) y.data()[i] = 2 * x.data()[i]; }"
    )
    program = 'auto x = g.inout<float>("x"); g.kernel("twice")(x, x);'
    loaded = ts.Device(check=True).load(make_tile_folder(tmp_path, program, twice=double))
    assert loaded(x=np.ones(16, np.float32))["x"].tolist() == [2] * 16


def test_the_blocks_of_a_task_write_an_out_together(tmp_path):
    row = "(ts::Out<float> y) { for (int i = 0; i < 16; ++i) y.data()[16 * ts::block_index() + i] = 0; }"
    program = 'g.kernel("row").blocks(g.scalar<int>("blocks"))(g.output<float>("y", {5, 16}));'
    loaded = ts.Device(check=True).load(make_tile_folder(tmp_path, program, row=row))
    with warnings.catch_warnings(action="error"):
        loaded(blocks=5)
    with pytest.warns(
        ts.Warning, match=r"program.cpp:1: .* 16 of the 80 .* \(4, 0\).* number of blocks, here 4"
    ):
        loaded(blocks=4)

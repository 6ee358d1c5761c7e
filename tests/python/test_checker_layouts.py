"""Shapes, strides and addresses that the chip treats otherwise than they read.

Each case is sound unless `fault` is set.
"""

import re
import warnings
from typing import NamedTuple

import numpy as np
import pytest
from tile_folders import make_tile_folder

import tilestitch as ts

A2A3, A5, BOTH = ("cpu",), ("cpu-a5",), ("cpu", "cpu-a5")


class Case(NamedTuple):
    code: str
    message: str  # In which @NAME stands for that instruction and the line that calls it.
    objects: tuple[str, ...] = BOTH
    runs: tuple[str, ...] = BOTH
    only_warns: bool = False
    only_checked: bool = False


SHARED = """
#include <tilestitch/kernel.h>
#include <pto/pto-inst.hpp>
using namespace pto;
template <class T> using Global = GlobalTensor<T, Shape<1, 1, -1, -1, -1>, Stride<1, 1, -1, -1, 1>>;
template <class T, int R, int C, TileType kWhere = TileType::Vec, PadValue kPad = PadValue::Null>
using Rows = Tile<kWhere, T, R, C, BLayout::RowMajor, -1, -1, SLayout::NoneBox, 512, kPad>;
template <class T, int R, int C, TileType kWhere = TileType::Mat>
using Boxes = Tile<kWhere, T, R, C, BLayout::ColMajor, -1, -1, SLayout::RowMajor>;
template <class T> T at(int address, int rows = T::Rows, int cols = T::Cols) {
  T tile(rows, cols);
  TASSIGN(tile, address);
  return tile;
}
template <class T> T ones(int address, int rows = T::Rows, int cols = T::Cols) {
  T tile = at<T>(address, rows, cols);
  TEXPANDS(tile, 1), pipe_barrier(PIPE_ALL);
  return tile;
}
#define SYNC pipe_barrier(PIPE_ALL)
"""

VECTOR = {
    "a negative stride": Case(
        """Global<float> from(x.data() + 64, {1, 2, 8}, {0, fault ? -8 : 8});
        TLOAD(at<Rows<float, 2, 8>>(0), from);""",
        "TLOAD is given a tensor with a stride of -8 on axis 3",
    ),
    "a negative outer stride": Case(
        """Global<float> to(x.data() + 64, {2, 1, 8}, {fault ? -8 : 8, 8});
        TSTORE(to, ones<Rows<float, 2, 8>>(0));""",
        "TSTORE is given a tensor with a stride of -8 on axis 2",
    ),
    "a stride of 4 GiB": Case(
        """Global<float> from(x.data(), {1, 2, 8}, {0, fault ? 1 << 30 : 8});
        TLOAD(at<Rows<float, 2, 8>>(0), from);""",
        "4 GiB",
        only_checked=True,
    ),
    "an odd number of bytes": Case(
        "TEXTRACT(at<Rows<int8_t, 2, 32>>(1024, 2, fault ? 5 : 6), ones<Rows<int8_t, 2, 32>>(0));",
        "in pairs",
        A2A3,
    ),
    "padding for many rows": Case(
        """auto from = ones<Rows<float, 512, 8>>(0, fault ? 511 : 510, 5);
        TFILLPAD(at<Rows<float, 512, 8, TileType::Vec, PadValue::Zero>>(16384), from);""",
        "511 rows",
        A2A3,
    ),
    "padding at the end of the buffer": Case(
        """using Row = Rows<float, 1, 64, TileType::Vec, PadValue::Zero>;
        auto row = ones<Row>(192 * 1024 - (fault ? 256 : 288));
        TFILLPAD(row, row);""",
        "past the end of the Vec buffer",
        A2A3,
    ),
}

CUBE_TILES = """
auto halves = ones<Boxes<half, 32, 32>>(0);
auto floats = ones<Boxes<float, 32, 32>>(4096);
auto a = at<TileLeft<half, 32, 32, -1, -1>>(0);
auto b = at<TileRight<half, 32, 32, -1, -1>>(0);
auto c = at<TileAcc<float, 32, 32, -1, -1>>(0);
Global<float> to(x.data(), {1, 32, 32}, {0, 32});
TMOV(a, halves), TMOV(b, halves), SYNC;
"""
CUBE = {
    "a result read at another pitch": Case(
        """auto top = at<TileLeftCompact<half, 32, 32, -1, -1>>(0, fault ? 16 : 32, 32);
        TMOV(top, halves), SYNC;
        TMATMUL(c, top, b), SYNC;
        TSTORE(to, c);""",
        "TSTORE takes an Acc tile to have 32 rows, but @TMATMUL laid it out with 16",
    ),
    "a later product in part of a result": Case(
        """TMATMUL_BIAS(c, a, b, bias_at(0)), SYNC;
        auto top = at<TileLeft<half, 16, 32, -1, -1>>(0);
        TEXTRACT(top, halves), SYNC;
        TMATMUL(at<TileAcc<float, 16, 32, -1, -1>>(fault ? 2048 : 4096), top, b), SYNC;
        TSTORE(to, c);""",
        "but @TMATMUL laid it out with 16",
    ),
    "a Right tile narrowed after its move": Case(
        """auto narrow = at<TileRightCompact<half, 32, 32, -1, -1>>(0, 32, fault ? 32 : 16);
        TEXTRACT(narrow, halves), SYNC;
        narrow.SetValidShape(32, 16);
        TMATMUL(c, a, narrow);""",
        "Right tile of 32 columns as if it had 16.*@TEXTRACT",
    ),
    "a Left tile narrowed after its move": Case(
        """auto narrow = at<TileLeftCompact<half, 64, 64, -1, -1>>(0, fault ? 48 : 32, fault ? 48 : 32);
        TEXTRACT(narrow, ones<Boxes<half, 64, 64>>(8192)), SYNC;
        narrow.SetValidShape(32, 32);
        TMATMUL(c, narrow, b);""",
        "Left tile of 48 (rows|columns) as if it had 32.*@TEXTRACT",
    ),
    "floats that end in half a box": Case(
        """auto left = at<TileLeft<float, 32, 32, -1, -1>>(0, 32, 24);
        auto right = at<TileRight<float, 32, 32, -1, -1>>(0, 24, 32);
        left.SetKAligned(!fault);
        TEXTRACT(left, floats);
        TMOV(right, floats), SYNC;
        TMATMUL(c, left, right);""",
        "Left tile of 32 columns as if it had 24.*@TEXTRACT.*SetKAligned",
        A2A3,
    ),
    "a vector in boxes": Case(
        """auto row = at<TileLeft<half, 1, 256, -1, -1>>(2048, 1, 32);
        TMOV(row, ones<Rows<half, 1, 256, TileType::Mat>>(8192));
        TEXTRACT(a, halves), SYNC;
        if (fault) TGEMV(c, a, b); else TGEMV(c, row, b);""",
        "TGEMV reads its Left tile as one run.*@TEXTRACT",
    ),
    "a matrix that is one row": Case(
        """auto row = at<TileLeft<half, 1, 256, -1, -1>>(2048, 1, 32);
        TEXTRACT(row, ones<Rows<half, 1, 256, TileType::Mat>>(8192)), SYNC;
        if (fault) TMATMUL(c, row, b); else TGEMV(c, row, b);""",
        "TMATMUL reads its Left tile in boxes.*@TEXTRACT",
    ),
    "depth that nothing has written": Case(
        """auto shallow = at<Boxes<half, 32, 32>>(8192, 20, 32);
        GlobalTensor<half, Shape<1, 1, 1, 20, 32>, Stride<1, 1, 1, 32, 1>> from((__gm__ half*)x.data());
        TLOAD(shallow, from), SYNC;
        if (!fault) TFILLPAD(shallow, shallow), SYNC;
        TEXTRACT(b, shallow), SYNC;
        TMATMUL(c, a, b);""",
        "sums over K = 32, but @TEXTRACT .* only the first 20 rows",
        only_checked=True,
    ),
    "a row that starts inside a box": Case(
        """auto row = ones<Rows<half, 1, 512, TileType::Mat>>(8192);
        TEXTRACT(at<TileLeft<half, 1, 256, -1, -1>>(2048), row, 0, fault ? 128 : 256);""",
        r"starts at \(0, 128\).*multiple of \(1, 256\)",
    ),
    "a transposition that starts inside a square": Case(
        """auto bytes = ones<Boxes<int8_t, 64, 32>>(8192);
        TEXTRACT(at<TileRight<int8_t, 32, 32, -1, -1>>(2048), bytes, fault ? 16 : 32, 0);""",
        r"starts at \(16, 0\).*multiple of \(32, 32\)",
        A2A3,
    ),
    "an operand from a Mat tile without boxes": Case(
        "if (fault) TMOV(a, ones<Rows<half, 32, 32, TileType::Mat>>(8192)); else TMOV(a, halves);",
        "neither NZ nor ZN",
    ),
    "a window of a bias": Case(
        """auto row = ones<Rows<float, 1, 32, TileType::Mat>>(8192);
        auto bias = at<Rows<float, 1, 32, TileType::Bias>>(0);
        if (fault) TEXTRACT(bias, row); else TMOV(bias, row);""",
        "leaves a Bias tile as it was",
    ),
    "a misaligned operand": Case(
        """TASSIGN(a, fault ? 2304 : 2560);
        TMOV(a, halves), SYNC;
        TMATMUL(c, a, b);""",
        "a Left tile at byte 2304.*multiple of 512",
        only_warns=True,
    ),
    "a misaligned result": Case(
        "TMATMUL(at<decltype(c)>(fault ? 512 : 1024), a, b);",
        "an Acc tile at byte 512.*multiple of 1024",
        only_warns=True,
    ),
    "a misaligned bias": Case(
        "TMATMUL_BIAS(c, a, b, bias_at(fault ? 32 : 64));",
        "a Bias tile at byte 32.*multiple of 64",
        only_warns=True,
    ),
    "misaligned scales": Case(
        """auto words = at<Rows<uint64_t, 1, 32, TileType::Mat>>(8192);
        auto scales = at<Rows<uint64_t, 1, 32, TileType::Scaling>>(fault ? 64 : 128);
        Global<uint64_t> from((__gm__ uint64_t*)x.data(), {1, 1, 32}, {0, 32});
        Global<int8_t> bytes((__gm__ int8_t*)x.data(), {1, 32, 32}, {0, 32});
        TLOAD(words, from), SYNC;
        TMOV(scales, words), TMATMUL(c, a, b), SYNC;
        TSTORE_FP(bytes, c, scales);""",
        "scales at byte 64.*multiple of 128",
    ),
    "a window inside a box of a result": Case(
        """TMATMUL(c, a, b), SYNC;
        TEXTRACT(at<Boxes<half, 16, 16>>(8192), c, 0, fault ? 8 : 16);""",
        "column 8, inside a box of the Acc tile",
    ),
    "a result put inside a box": Case(
        """TMATMUL(c, a, b), SYNC;
        TINSERT(at<Boxes<half, 32, 64>>(8192), c, 0, fault ? 8 : 16);""",
        "column 8, inside a box of the Mat tile",
    ),
    "a result with more rows than there is room for": Case(
        """TMATMUL(c, a, b), SYNC;
        c.SetValidShape(16, 32);
        TINSERT(at<Boxes<half, 48, 32>>(8192), c, fault ? 32 : 16, 0);""",
        "all 32 rows of the Acc tile",
    ),
    "half a box of a result": Case(
        """using Adjacent = Stride<1024, 256, 128, 8, 1>;
        GlobalTensor<float, Shape<1, 4, 2, 16, 8>, Adjacent, Layout::NZ> strips(x.data());
        TMATMUL(c, a, b), SYNC;
        c.SetValidShape(32, fault ? 24 : 32);
        TSTORE(strips, c);""",
        "24 valid columns",
        A2A3,
    ),
    "a store that waits for no product": Case(
        """if (fault) TMATMUL<AccPhase::Partial>(c, a, b); else TMATMUL<AccPhase::Final>(c, a, b);
        TSTORE<STPhase::Final>(to, c);""",
        "TSTORE waits for a unit flag that is not set.*@TMATMUL",
    ),
    "a product that waits for no store": Case(
        """TMATMUL<AccPhase::Final>(c, a, b), SYNC;
        if (fault) TSTORE<STPhase::Partial>(to, c); else TSTORE<STPhase::Final>(to, c);
        SYNC, TMATMUL_ACC<AccPhase::Final>(c, a, b);
        TSTORE<STPhase::Final>(to, c);""",
        "TMATMUL_ACC waits for the unit flag that @TMATMUL set",
    ),
    "a unit flag left set": Case(
        """TMATMUL<AccPhase::Final>(c, a, b), SYNC;
        if (fault) TSTORE(to, c); else TSTORE<STPhase::Final>(to, c);""",
        "TMATMUL sets a unit flag that is still set when the kernel ends",
        only_checked=True,
    ),
    "a phase on the way to Mat": Case(
        """TMATMUL(c, a, b), SYNC;
        if (fault) TMOV<STPhase::Final>(halves, c); else TMOV(halves, c);""",
        "ignores the STPhase",
    ),
}
BIAS = """
auto bias_at = [](int address) {
  auto bias = at<Rows<float, 1, 32, TileType::Bias>>(address);
  TMOV(bias, ones<Rows<float, 1, 32, TileType::Mat>>(16384)), SYNC;
  return bias;
};
"""

# The cube's part of a case is in CUBE(), and that of the vector cores in VECTOR().
MIXED_TILES = f"""
#ifdef __DAV_CUBE__
#define CUBE(...) __VA_ARGS__
#define VECTOR(...)
{CUBE_TILES}
TMATMUL(c, a, b), SYNC;
#else
#define CUBE(...)
#define VECTOR(...) __VA_ARGS__
#endif
#ifdef PTO_NPU_ARCH_A5
constexpr auto kDown = DIR_C2V_GM, kUp = DIR_V2C_GM;
#else
constexpr auto kDown = DIR_C2V, kUp = DIR_V2C;
#endif
#define PUSH(split, tile) TPUSH<decltype(pipe), decltype(tile), split>(pipe, tile)
#define POP(split, tile) TPOP<decltype(pipe), decltype(tile), split>(pipe, tile)
const int lane = ts::vector_lane();
"""
MIXED = {
    "a push larger than its slot": Case(
        """TPipe<0, kDown, 2048, 2> pipe(x.data(), 0, 0);
        CUBE(c.SetValidShape(fault ? 32 : 16, 32); PUSH(TILE_UP_DOWN, c);)
        VECTOR(auto part = at<Rows<float, 8, 32>>(0); POP(TILE_UP_DOWN, part);)""",
        "4096 bytes in a slot of 2048",
    ),
    "a pop of shorter rows": Case(
        """TPipe<0, kDown, 4096, 2> pipe(x.data(), 0, 0);
        CUBE(PUSH(TILE_UP_DOWN, c);)
        VECTOR(auto part = at<Rows<float, 16, 32>>(0, 16, fault ? 24 : 32); POP(TILE_UP_DOWN, part);)""",
        "96 bytes apart, but @TPUSH put them 128 apart",
        only_checked=True,
    ),
    "a pop of more rows": Case(
        """TPipe<0, kDown, 4096, 2> pipe(x.data(), 0, 0);
        CUBE(c.SetValidShape(fault ? 20 : 32, 32); PUSH(TILE_UP_DOWN, c);)
        VECTOR(auto part = at<Rows<float, 16, 32>>(0); POP(TILE_UP_DOWN, part);)""",
        "32 rows, but @TPUSH put only 20",
        only_warns=True,
        only_checked=True,
    ),
    "halves of two heights": Case(
        """TPipe<0, kUp, 4096, 2> pipe(x.data(), 0, 16384);
        VECTOR(auto part = ones<Rows<float, 16, 32>>(0, fault && lane == 1 ? 8 : 16);)
        VECTOR(PUSH(TILE_UP_DOWN, part);)
        CUBE(POP(TILE_UP_DOWN, floats);)""",
        r"@TPUSH on the other vector core",
        only_checked=True,
    ),
    "an odd split from the vector cores": Case(
        """TPipe<0, kUp, 4096, 2> pipe(x.data(), 0, 16384);
        VECTOR(auto part = ones<Rows<float, 16, 32>>(0, fault ? 16 - lane : 16);)
        VECTOR(if (fault) PUSH(TILE_UP_DOWN_ODD, part); else PUSH(TILE_UP_DOWN, part);)
        CUBE(floats.SetValidShape(31, 32); POP(TILE_UP_DOWN, floats);)""",
        "has no odd split",
    ),
    "a split on one side": Case(
        """TPipe<0, kUp, 4096, 2> pipe(x.data(), 0, 16384);
        VECTOR(auto part = ones<Rows<float, 16, 32>>(0); PUSH(TILE_UP_DOWN, part);)
        CUBE(if (fault) POP(TILE_NO_SPLIT, floats); else POP(TILE_UP_DOWN, floats);)""",
        "@TPUSH disagree on whether the tile is split",
        A5,
        only_checked=True,
    ),
    "a pop in place with another pitch": Case(
        """TPipe<0, DIR_C2V, 4096, 2> pipe(x.data(), 0, 0);
        CUBE(PUSH(TILE_UP_DOWN, c);)
        VECTOR(auto part = at<Rows<float, 16, 32>>(0); auto wide = at<Rows<float, 16, 64>>(0, 16, 32);)
        VECTOR(if (fault) POP(TILE_UP_DOWN, wide); else POP(TILE_UP_DOWN, part);)""",
        "ND with 64 columns, but @TPUSH laid it out as ND with 32 columns",
        A5,
    ),
    "an odd number of rows for two buffers": Case(
        """TPipe<0, DIR_C2V, 4096, 2> pipe(x.data(), 0, 0);
        CUBE(c.SetValidShape(fault ? 31 : 32, 32); PUSH(TILE_UP_DOWN, c);)
        VECTOR(auto part = at<Rows<float, 16, 32>>(0, 15, 32); POP(TILE_UP_DOWN, part);)""",
        "splits 31 x 32 valid elements",
        A5,
    ),
    "halves that meet inside a box": Case(
        """TPipe<0, DIR_V2C, 4096, 2> pipe(x.data(), 0, 16384);
        VECTOR(auto part = ones<Boxes<float, 32, 16, TileType::Vec>>(0);)
        VECTOR(part.SetValidShape(32, fault ? 12 : 16); PUSH(TILE_LEFT_RIGHT, part);)
        CUBE(floats.SetValidShape(32, fault ? 24 : 32); POP(TILE_LEFT_RIGHT, floats);)""",
        "joins halves of 12 columns",
        A5,
        A5,
    ),
    "a tile in both directions through global memory": Case(
        """TPipe<0, DIR_BOTH_GM, 4096, 1> both(x.data(), 0, 0);
        TPipe<4, DIR_C2V_GM, 4096, 1> down(x.data(), 0, 0);
        const auto pass = [&](auto& pipe) {
          CUBE(TPUSH<std::decay_t<decltype(pipe)>, decltype(c), TILE_UP_DOWN>(pipe, c);)
          VECTOR(auto part = at<Rows<float, 16, 32>>(0);)
          VECTOR(TPOP<std::decay_t<decltype(pipe)>, decltype(part), TILE_UP_DOWN>(pipe, part);)
        };
        if (fault) pass(both); else pass(down);""",
        "moves no tile through a DIR_BOTH_GM pipe",
        A5,
        A5,
    ),
    "boxes put inside a box": Case(
        """VECTOR(auto part = ones<Boxes<half, 16, 16, TileType::Vec>>(0);)
        VECTOR(if (lane == 0) TINSERT(at<Boxes<half, 16, 32>>(16384), part, 0, fault ? 8 : 16);)""",
        "column 8, inside a box of the Mat tile",
        A5,
        A5,
    ),
    "boxes taken from inside a box": Case(
        """VECTOR(auto whole = ones<Boxes<half, 16, 32, TileType::Vec>>(0);)
        VECTOR(if (lane == 0) TEXTRACT(at<Boxes<half, 16, 16>>(16384), whole, 0, fault ? 8 : 16);)""",
        "column 8, inside a box of the Vec tile",
        A5,
        A5,
    ),
}
KERNELS = {"vector": ("", VECTOR), "cube": (CUBE_TILES + BIAS, CUBE), "mixed": (MIXED_TILES, MIXED)}
CASES = VECTOR | CUBE | MIXED

PROGRAM = f"""const auto x = g.inout<float>("x");
const int which = g.scalar<int>("which");
const char* const kind = which < {len(VECTOR)} ? "vector" : which < {len(VECTOR | CUBE)} ? "cube" : "mixed";
g.kernel(kind)(x, which, g.scalar<int>("fault"));"""


def source_of(kind):
    tiles, cases = KERNELS[kind]
    text = f"{SHARED}TILESTITCH_KERNEL(ts::InOut<float> x, int which, int fault) {{{tiles}"
    for name, case in cases.items():
        block = f"if (which == {list(CASES).index(name)}) {{  // {name}\n{case.code}\n}}\n"
        text += f"#ifdef PTO_NPU_ARCH_A5\n{block}#endif\n" if case.runs == A5 else block
    return text + "SYNC;\n}\n"


def pattern_of(name):
    """The case's message, with the position of each instruction that it names."""
    kind = next(kind for kind, (_, cases) in KERNELS.items() if name in cases)
    lines = list(enumerate(source_of(kind).splitlines(), 1))
    own = lines[next(number for number, line in lines if line.endswith(f"// {name}")) :]

    def with_position(match):
        call = re.compile(rf"\bT?{match[1][1:]}[<(]")
        number = next(number for number, line in own if call.search(line))
        return rf"{match[1]} at \S*{kind}\.cpp:{number}\b"

    return rf"{kind}\.cpp:\d+: .*" + re.sub(r"@(\w+)", with_position, CASES[name].message)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = make_tile_folder(tmp_path_factory.mktemp("layouts"), PROGRAM)
    for kind in KERNELS:
        (path / kind).mkdir(exist_ok=True)
        (path / kind / f"{kind}.cpp").write_text(source_of(kind))
    return path


def run(folder, device, name, *, check, fault):
    """The warnings of one run. A program gives each only once, so this loads it anew."""
    program = ts.Device(device, check=check, timeout=10).load(folder)
    with warnings.catch_warnings(record=True, action="always") as caught:
        program(x=np.zeros(2048, np.float32), which=list(CASES).index(name), fault=fault)
    return "\n".join(str(warning.message) for warning in caught)


RUNS = [(device, name) for name, case in CASES.items() for device in case.runs]


@pytest.mark.parametrize(("device", "name"), RUNS)
def test_a_sound_call_passes_and_its_mutation_is_reported(folder, device, name):
    case = CASES[name]
    assert run(folder, device, name, check=True, fault=0) == ""
    if device not in case.objects:
        assert run(folder, device, name, check=True, fault=1) == ""
        return
    pattern = pattern_of(name)
    if case.only_warns:
        assert re.search(pattern, run(folder, device, name, check=True, fault=1))
    else:
        with pytest.raises(ts.RunError, match=pattern):
            run(folder, device, name, check=True, fault=1)
    if not case.only_checked:
        assert re.search(pattern, run(folder, device, name, check=False, fault=1))

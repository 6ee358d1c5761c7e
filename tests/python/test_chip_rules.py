"""What runs here but is wrong on the chip: an error if checked, else one warning for each place."""

import warnings

import numpy as np
import pytest
from tile_folders import make_tile_folder

import tilestitch as ts

# The chips that object, what the kernel does, and what is said of it.
VECTOR = {
    "a temporary tensor": ("cpu cpu-a5", "TLOAD(a, Global(x.data()));", "TLOAD is given a temporary"),
    "a shape that TMOV cannot change": ("cpu", "TMOV(wide, a);", "TMOV takes tiles of one shape"),
    "a type that the chip cannot move": (
        "cpu-a5",
        "TEXTRACT(shorts, shorts);",
        "TEXTRACT is given an element type",
    ),
    "a window inside a block": (
        "cpu",
        "a.SetValidShape(16, 8); TEXTRACT(a, wide, 0, 3);",
        "starts at column 3",
    ),
    "boxes without a layout": ("cpu", "TMOV(boxes, a);", "whatever its layout"),
    "boxes of another height": ("cpu-a5", "TEXTRACT(tall, tall, a);", "of 32 rows as if it had 16"),
}
CUBE = {
    "an Acc tile with rows to spare": ("cpu cpu-a5", "TMATMUL(tall, a, b); all(); TSTORE(to, tall);",
                                       "TSTORE takes an Acc tile to have 32 rows.*TileAccCompact"),
    "a Right tile with columns to spare": ("cpu cpu-a5", "b.SetValidShape(32, 16); TMATMUL(c, a, b);",
                                           "Right tile of 32 columns as if it had 16.*TileRightCompact"),
    "another accumulator": ("cpu cpu-a5", "TMATMUL(c, a, b); all(); TMATMUL_ACC(c, other, a, b);",
                            "ignores the other Acc tile"),
    "a float result in Mat": ("cpu", "TMATMUL(c, a, b); all(); TMOV(floats, c);", "must narrow or scale"),
}  # fmt: skip

SHARED = """
using namespace pto;
using Global = GlobalTensor<float, Shape<1, 1, 1, 16, 32>, Stride<1, 1, 1, 32, 1>>;
template <TileType kWhere, class T, int kRows, int kValid = kRows>
using Boxed = Tile<kWhere, T, kRows, 32, BLayout::ColMajor, kValid, 32, SLayout::RowMajor>;
__aicore__ inline void all() { pipe_barrier(PIPE_ALL); }
"""
VECTOR_TILES = """
Tile<TileType::Vec, float, 16, 32, BLayout::RowMajor, -1, -1> a(16, 32);
Tile<TileType::Vec, float, 16, 64> wide;
Tile<TileType::Vec, int16_t, 16, 16> shorts;
Boxed<TileType::Vec, float, 16> boxes;
Boxed<TileType::Vec, float, 32, 16> tall;
TASSIGN(a, 0), TASSIGN(wide, 4096), TASSIGN(shorts, 0), TASSIGN(boxes, 8192), TASSIGN(tall, 8192);
TEXPANDS(a, 1), TEXPANDS(wide, 1), all();
"""
CUBE_TILES = """
Boxed<TileType::Mat, half, 32> ones;
Boxed<TileType::Mat, float, 16> floats;
TileLeft<half, 16, 32> a;
TileRight<half, 32, 32, -1, -1> b(32, 32);
TileAcc<float, 16, 32> c, other;
TileAcc<float, 32, 32, 16, 32> tall;
TASSIGN(ones, 0), TASSIGN(floats, 4096), TASSIGN(a, 0), TASSIGN(b, 0), TASSIGN(c, 0);
TASSIGN(other, 4096), TASSIGN(tall, 0);
Global to(x.data());
TEXPANDS(ones, 1), all();
TEXTRACT(a, ones), TMOV(b, ones), all();
"""
CASES = VECTOR | CUBE

# Each vector core doubles its half of a product and hands it back, without global memory.
ROUND_TRIP = """
Tile<TileType::Vec, float, 16, 32> rows;
Boxed<TileType::Mat, float, 32> staged;
TASSIGN(rows, 0), TASSIGN(staged, 0);
#ifdef __DAV_CUBE__
TileLeft<float, 32, 32> a;
TileRight<float, 32, 32> b;
TileAcc<float, 32, 32> c;
TASSIGN(a, 0), TASSIGN(b, 0), TASSIGN(c, 0);
GlobalTensor<float, Shape<1, 1, 1, 32, 32>, Stride<1, 1, 1, 32, 1>> matrix(x.data());
TLOAD(staged, matrix), all();
TMOV(a, staged), TMOV(b, staged), all();
TMATMUL(c, a, b), all();
TMOV<decltype(rows), decltype(c), AccToVecMode::DualModeSplitM>(rows, c);
set_intra_block(PIPE_FIX, 0), set_intra_block(PIPE_FIX, 16);
wait_intra_block(PIPE_MTE1, 1), wait_intra_block(PIPE_MTE1, 17);
TMOV(a, staged), all();
TMATMUL(c, a, b), all();
TSTORE(matrix, c), all();
#else
Boxed<TileType::Vec, float, 16> boxes;
TASSIGN(boxes, 4096);
wait_intra_block(PIPE_V, 0);
TADD(rows, rows, rows), all();
TMOV(boxes, rows), all();
TINSERT(staged, boxes, 16 * ts::vector_lane(), 0);
set_intra_block(PIPE_MTE3, 1);
#endif
"""

# A scaled product goes through a queue twice, and then through a slot that the kernel loads itself.
QUEUE = """
using Pipe = TPipe<0, DIR_C2V, 2048, 2>;
using Slot = GlobalTensor<float, Shape<1, 1, 1, ROWS, 32>, Stride<1, 1, 1, 32, 1>>;
Pipe pipe(ring.data(), 0, 0);
Slot slot;
#ifdef __DAV_CUBE__
Boxed<TileType::Mat, int8_t, 32> ones;
TileLeft<int8_t, 16, 32> a;
TileRight<int8_t, 32, 32> b;
TileAcc<int32_t, 16, 32> c;
TASSIGN(ones, 0), TASSIGN(a, 0), TASSIGN(b, 0), TASSIGN(c, 0);
TEXPANDS(ones, 1), all();
TEXTRACT(a, ones), TMOV(b, ones), all();
TMATMUL(c, a, b), all();
for (const float scale : {0.25F, 2.0F}) {
  SET_QUANT_SCALAR<half>(scale);
  TPUSH<Pipe, decltype(c), FixpipeParams<LayoutMode_t::NZ2ND, QuantMode_t::DEQF16>>(pipe, c);
}
TALLOC<Pipe, Slot, TILE_UP_DOWN>(pipe, slot);
GlobalTensor<int32_t, Slot::Shape, Slot::Stride> sums((__gm__ int32_t*)slot.data());
TSTORE(sums, c);
TPUSH<Pipe, Slot, TILE_UP_DOWN>(pipe, slot);
#else
Tile<TileType::Vec, half, 16, 32> scaled;
Tile<TileType::Vec, float, 8, 32> bits;
TASSIGN(bits, 8192);
for (int i = 0; i < 2; ++i) {
  TPOP<Pipe, decltype(scaled), TILE_NO_SPLIT>(pipe, scaled), all();
  if (ts::vector_lane() == 0) x.data()[i] = scaled.GetValue(511);
}
TPOP<Pipe, Slot, TILE_UP_DOWN>(pipe, slot);
TLOAD(bits, slot), all();
TFREE<Pipe, Slot, TILE_UP_DOWN>(pipe, slot);
Slot to(x.data() + 256 + 256 * ts::vector_lane());
TSTORE(to, bits);
#endif
all();
"""


def folder_with(path, program, **kernels):
    """A kernel's name is that of its kind of core."""
    make_tile_folder(path, program)
    for kind, text in kernels.items():
        (path / kind).mkdir(exist_ok=True)
        includes = (
            "#include <tilestitch/kernel.h>\n#include <initializer_list>\n#include <pto/pto-inst.hpp>\n"
        )
        (path / kind / f"{kind}.cpp").write_text(f"{includes}{SHARED}TILESTITCH_KERNEL{text}\n")
    return path


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    def kernel(tiles, cases):
        lines = "".join(f"if (which == {list(CASES).index(name)}) {{ {CASES[name][1]} }}\n" for name in cases)
        return f"(ts::InOut<float> x, int which) {{{tiles}{lines}all();}}"

    program = """const auto x = g.inout<float>("x");
    const int which = g.scalar<int>("which");
    for (int i = 0; i < 3; ++i) g.kernel("vector")(x, which), g.kernel("cube")(x, which);"""
    path = tmp_path_factory.mktemp("rules")
    return folder_with(path, program, vector=kernel(VECTOR_TILES, VECTOR), cube=kernel(CUBE_TILES, CUBE))


@pytest.fixture(scope="module", params=["cpu", "cpu-a5"])
def programs(request, folder):
    return request.param, *(ts.Device(request.param, check=check).load(folder) for check in (False, True))


@pytest.mark.parametrize("name", CASES)
def test_a_fault_is_one_warning_or_with_the_checker_an_error(programs, name):
    device, plain, checked = programs
    devices, _, message = CASES[name]
    arguments = {"x": np.zeros(512, np.float32), "which": list(CASES).index(name)}
    if device in devices.split():
        with pytest.warns(ts.Warning, match=rf"(vector|cube)\.cpp:\d+: .*{message}") as caught:
            plain(**arguments)
        assert len(caught) == 1
        with pytest.raises(ts.RunError, match=message):
            checked(**arguments)
    else:
        checked(**arguments)
    with warnings.catch_warnings(action="error"):
        plain(**arguments)


@pytest.mark.parametrize("check", [False, True])
def test_the_cores_of_an_a5_write_each_others_buffers(tmp_path, check):
    program = 'g.kernel("mixed")(g.inout<float>("x"));'
    folder_with(tmp_path, program, mixed=f"(ts::InOut<float> x) {{{ROUND_TRIP}}}")
    x = np.random.default_rng(0).integers(-3, 4, (32, 32)).astype(np.float32)
    assert (
        ts.Device("cpu-a5", check=check).load(tmp_path)(x=x.copy())["x"].tolist() == (2 * x @ x @ x).tolist()
    )


def test_a_queue_scales_results_and_lends_its_slots(tmp_path):
    program = 'g.kernel("mixed")(g.inout<float>("x"), g.inout<float>("ring"));'
    rows = "#ifdef __DAV_CUBE__\n#define ROWS 16\n#else\n#define ROWS 8\n#endif\n"
    folder_with(tmp_path, program, mixed=f"(ts::InOut<float> x, ts::InOut<float> ring) {{\n{rows}{QUEUE}}}")
    x = ts.Device().load(tmp_path)(x=np.zeros(768, np.float32), ring=np.zeros(1024, np.float32))["x"]
    assert (x[:2].tolist(), x[256:].view(np.int32).tolist()) == ([8, 64], [32] * 512)

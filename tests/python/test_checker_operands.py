"""Work tiles, overlap, and the syncs within instructions. Each case is sound, unless `bad` is set."""

import warnings

import pytest
from tile_folders import make_tile_folder

import tilestitch as ts

A2A3, A5, BOTH = ["cpu"], ["cpu-a5"], ["cpu", "cpu-a5"]

# The chips that object, what the kernel does, and what is said of it. A, B, C and D are 16 KiB apart.
WORK_TILES = {
    "row maxima": (
        A2A3,
        "SIZED(F(16, 64), F(16, 56), TROWMAX(column(A), F(16, 256)(B), tmp(C)))",
        "TROWMAX needs a tmp of 16 x 64 elements",
    ),
    "row sums": (
        A2A3,
        "SIZED(F(8, 128), F(7, 128), TROWSUM(column(A), F(8, 256)(B), tmp(C)))",
        "TROWSUM needs a tmp of 8 x 128 elements",
    ),
    "short rows need none": (
        A2A3,
        "TROWSUM(column(A), F(8, 128)(B, 8, 64 + bad), F(1, 8)(C))",
        "TROWSUM needs a tmp of 8 x 64",
    ),
    "a shape with its own routine": (
        A2A3,
        "SIZED(F(16, 64), F(8, 64), TROWSUM(column(A), F(16, 512)(C), tmp(B)))",
        "TROWSUM needs a tmp of 4096 bytes",
    ),
    "row search": (
        A2A3,
        "SIZED(F(8, 16), F(8, 8), TROWARGMAX(I(8, 8)(A, 8, 1), F(8, 256)(B), tmp(C)))",
        "TROWARGMAX needs a tmp of 8 x 16",
    ),
    "column search": (
        A2A3,
        "SIZED(F(1, 128), F(1, 64), TCOLARGMAX(I(1, 64)(A), F(8, 64)(B), tmp(C)))",
        "TCOLARGMAX needs a tmp of 512 bytes",
    ),
    "pairwise sums": (
        BOTH,
        "SIZED(F(8, 64), F(7, 64), TCOLSUM(F(1, 64)(A), F(16, 64)(B), tmp(C), true))",
        "TCOLSUM needs a tmp of 8 x 64",
    ),
    "a widened column": (
        A2A3,
        "SIZED(F(16, 8), F(8, 8), TROWEXPANDADD(x, y, column(C), tmp(D)))",
        "TROWEXPANDADD needs a tmp of 512 bytes",
    ),
    "a transpose": (
        A2A3,
        "SIZED(F(16, 64), F(8, 64), TTRANS(F(64, 16)(A), F(8, 64)(B), tmp(C)))",
        "TTRANS needs a tmp of 4096 bytes",
    ),
    "a power": (A2A3, "SIZED(F(16, 64), F(8, 64), TPOW(x, y, z, tmp(D)))", "TPOW needs a tmp of 16 x 64"),
    "a remainder": (
        A2A3,
        "SIZED(F(1, 128), F(1, 64), TREM(x, y, z, tmp(D)))",
        "TREM needs a tmp of 264 bytes",
    ),
    "a remainder by a scalar": (
        A2A3,
        "SIZED(F(1, 64), F(1, 56), TREMS(x, y, 3, tmp(D)))",
        "TREMS needs a tmp of 256 bytes",
    ),
    "a mask": (A2A3, "SIZED(U(17, 32), U(16, 32), TPRELU(x, y, z, tmp(D)))", "TPRELU needs a tmp of 17 x 32"),
    "the valid size for xor": (
        A2A3,
        "TXOR(S(8, 64)(A), S(8, 64)(B), S(8, 64)(C), S(8, 64)(D, 8 - bad, 64))",
        "TXOR needs a tmp with 8 x 64 valid",
    ),
    "low bits": (
        A2A3,
        "SIZED(I(1, 64), I(1, 56), TCVT(S(16, 64)(A), y, tmp(D), RoundMode::CAST_RINT))",
        "TCVT needs a tmp of 256 bytes",
    ),
    "quantisation": (
        A2A3,
        "SIZED(F(16, 64), F(8, 64), TQUANT<QuantType::INT8_SYM>(Q(16, 64)(A), y, column(C), tmp(D)))",
        "TQUANT needs a tmp of 4096 bytes",
    ),
    "offsets": (
        A2A3,
        "SIZED(I(8, 64), I(1, 64), TGATHER(S(8, 64)(A), S(8, 64)(B), I(8, 64)(ZEROS), tmp(D)))",
        "TGATHER needs a tmp of 2048 bytes",
    ),
    "a sequence": (
        A2A3,
        "SIZED(F(1, 192), F(1, 128), TCI<I(1, 64), decltype(tmp(D)), int, 0>(I(1, 64)(A), 0, tmp(D)))",
        "TCI needs a tmp of 768 bytes",
    ),
    "a short run": (
        BOTH,
        "SIZED(F(1, 64), F(1, 56), TSORT32(F(1, 128)(A), F(1, 64)(B, 1, 40), W(1, 64)(C), tmp(D)))",
        "TSORT32 needs a tmp of 256 bytes",
    ),
    "tmp on the source of a sum": (
        A2A3,
        "TROWSUM(column(A), F(8, 256)(B), F(8, 256)(B + 256 * bad))",
        "TROWSUM uses bytes .* spoils src at 0x4000",
    ),
    "tmp on the source of a transpose": (
        A2A3,
        "TTRANS(F(64, 16)(A), y, bad ? y : x)",
        "spoils src at 0x4000",
    ),
    "tmp on a mask": (A2A3, "TSEL(x, U(16, 32)(D), y, z, U(1, 32)(bad ? D : D + 512))", "spoils mask at"),
    "tmp on a list": (
        BOTH,
        "merge(F(1, 128)(B), F(1, 128)(bad ? C : D), F(1, 64)(B), F(1, 64)(C))",
        "TMRGSORT uses bytes .* spoils",
    ),
    "the top of the buffer": (
        A2A3,
        "TROWEXPANDMUL(F(16, 64)(TOP + 512 - 32 * bad), y, column(C))",
        "spoils dst at .* pass a tmp",
    ),
}

OVERLAPS = {
    "a shifted sum": (
        BOTH,
        "TADD(F(16, 64)(bad ? B + 256 : B - 256), y, z)",
        "TADD has dst at 0x4100 on src0 at 0x4000",
    ),
    "halves of one tile": (
        BOTH,
        "auto left = F(16, 128)(B, 16, 64); "
        "TADD(F(16, 128)(B + 512 * bad, 16, 64), left, F(16, 128)(B + 256, 16, 64))",
        "TADD has dst",
    ),
    "a fold that packs": (
        BOTH,
        "auto left = F(8, 256)(B, 8, 128); TMAX(F(8, 128)(B + 256 * bad), left, F(8, 256)(B + 512, 8, 128))",
        "TMAX has dst",
    ),
    "strips": (A2A3, "TEXP(F(8, 192)(B, 8, 64 + 64 * bad), F(8, 256)(B, 8, 64 + 64 * bad))", "TEXP has dst"),
    "widening": (
        BOTH,
        "if (bad) TCVT(y, H(16, 64)(B), RoundMode::CAST_RINT); "
        "else TCVT(H(16, 64)(B), y, RoundMode::CAST_RINT)",
        "TCVT has dst at 0x4000 on src",
    ),
    "widening from the upper half": (
        BOTH,
        "TCVT(y, H(16, 64)(B + 2048 - 256 * bad), RoundMode::CAST_RINT)",
        "TCVT has dst",
    ),
    "narrowing with a tail": (
        A2A3,
        "TCVT(H(8, 96)(B, 8, 64 + 32 * bad), F(8, 96)(B, 8, 64 + 32 * bad), RoundMode::CAST_RINT)",
        "TCVT has dst",
    ),
    "fmod": (A2A3, "TFMOD(bad ? z : x, y, z)", "TFMOD has dst at 0x8000 on src1"),
    "fmod on finished rows": (A2A3, "TFMODS(F(16, 64)(bad ? B : B - 256), y, 3)", "TFMODS has dst"),
    "a remainder of itself": (
        A2A3,
        "TREM(I(8, 64)(A), I(8, 64)(ZEROS), I(8, 64)(ZEROS + (bad ? 0 : 2048)), I(2, 64)(D))",
        "TREM overwrites src1 .* and with it src0",
    ),
    "a reciprocal": (A2A3, "TRECIP(bad ? y : x, y)", "TRECIP has dst"),
    "a divisor": (A2A3, "if (bad) TDIVS(y, 2.0F, y); else TDIVS(y, y, 2.0F)", "TDIVS has dst"),
    "bits and a scalar": (A2A3, "TANDS(S(8, 64)(bad ? B : A), S(8, 64)(B), 3)", "TANDS has dst"),
    "a leaky slope": (A2A3, "TPRELU(bad ? y : z, y, z, U(17, 32)(D))", "TPRELU has dst at 0x4000 on src0"),
    "an odd power": (
        A2A3,
        "TEXPANDS(y, -2), all(); TPOWS(y, y, 2 + bad, z)",
        "loses the sign of an odd power of -2",
    ),
    "a narrower part": (
        A2A3,
        "TPARTADD(bad ? z : y, y, F(16, 64)(C, 16, 32))",
        "TPARTADD has dst at 0x8000 on src1",
    ),
    "row sums on their source": (BOTH, "TROWSUM(column(B + 256 * bad), y, z)", "TROWSUM has dst"),
    "column maxima": (A2A3, "TCOLMAX(F(1, 64)(B + 256 * bad), y)", "TCOLMAX has dst"),
    "two results": (BOTH, "TCOLARGMAX(F(1, 64)(A), I(1, 64)(bad ? A : A + 256), y, z)", "writes two results"),
    "an expanded row": (BOTH, "TCOLEXPANDADD(x, y, F(1, 64)(A + 256 * (15 - bad)))", "TCOLEXPANDADD has dst"),
    "a repeated row": (BOTH, "TCOLEXPAND(x, F(1, 64)(A + 32 * bad))", "TCOLEXPAND has dst"),
    "an expanded column": (A5, "TROWEXPANDADD(x, y, column(bad ? A : C))", "TROWEXPANDADD has dst"),
    "a repeated column": (
        BOTH,
        "if (bad) TROWEXPAND(x, column(A)); else TROWEXPAND(x, F(16, 64)(A, 16, 1))",
        "TROWEXPAND has dst",
    ),
    "a small transpose": (BOTH, "TTRANS(F(8, 8)(bad ? B : A), F(8, 8)(B), z)", "TTRANS has dst"),
    "a transpose through tmp": (A5, "TTRANS(F(64, 16)(bad ? B : A), y, z)", "TTRANS has dst"),
    "a move": (BOTH, "TMOV(F(16, 64)(bad ? B + 32 : B - 32), y)", "TMOV has dst"),
    "a gather": (
        BOTH,
        "TGATHER(F(8, 64)(bad ? B : B + 256), y, I(8, 64)(ZEROS), I(8, 64)(D))",
        "TGATHER has dst on src",
    ),
    "a gather of blocks": (
        BOTH,
        "TGATHERB(F(8, 64)(bad ? B : B + 256), y, W(8, 8)(ZEROS))",
        "TGATHERB has dst on src",
    ),
    "a pattern": (
        BOTH,
        "TGATHER<F(16, 32), F(16, 64), MaskPattern::P0101>(F(16, 32)(B + 256 * bad), y)",
        "TGATHER has dst",
    ),
    "a scatter": (BOTH, "TSCATTER(bad ? y : x, y, I(16, 64)(ZEROS))", "TSCATTER has dst"),
    "a join": (
        BOTH,
        "auto near = F(16, 64)(A, 16, 32), far = F(16, 64)(B, 16, 32); "
        "TCONCAT(x, bad ? far : near, bad ? near : far)",
        "TCONCAT has dst at 0x0 on src1",
    ),
    "a sort": (BOTH, "TSORT32(F(1, 128)(B), F(1, 64)(bad ? B : B + 256), W(1, 64)(C))", "TSORT32 has dst"),
    "a merge of runs": (BOTH, "TMRGSORT(F(1, 256)(bad ? B : A), F(1, 256)(B), 64)", "TMRGSORT has dst"),
}

# Only the checker sees these.
ORDER = {
    "tmp is lost": (
        A2A3,
        "TROWMAX(column(A), F(8, 128)(B), F(8, 128)(C)), all(); "
        "TABS(F(1, 64)(D), F(1, 64)(bad ? C : C + 256))",
        "TABS reads",
    ),
    "a sequence runs past its tmp": (
        A2A3,
        "TCI<I(1, 64), F(1, 512), int, 0>(I(1, 64)(A), 0, F(1, 512)(C)), all(); "
        "TABS(F(1, 8)(D), F(1, 8)(C + 2560 - 32 * bad))",
        "TABS reads",
    ),
    "a shift waits for the vector unit": (
        BOTH,
        "TEXPANDS(z, 2); if (!bad) TSHL(S(8, 64)(A), S(8, 64)(ZEROS), S(8, 64)(ZEROS)); "
        "if (!bad && kA5) all(); z.GetValue(0)",
        "GetValue on PIPE_S races with TEXPANDS",
    ),
    "a broadcast waits before it writes": (
        A2A3,
        "TEXPANDS(z, 2); TROWEXPAND(x, F(16, 64)(B, 16, 1)); if (kA5) all(); (bad ? x : z).GetValue(0)",
        "GetValue on PIPE_S races with TROWEXPAND",
    ),
    "the scalar of a selection": (
        A2A3,
        "TEXPANDS(z, 2), pipe_barrier(PIPE_V); TSELS(x, U(16, 32)(D), y, F(1, 8)(bad ? C : D + 512), 1)",
        "TSELS on PIPE_S races with TEXPANDS",
    ),
    "lengths": (
        A2A3,
        "auto n = I(16, 8)(D, 16, 1); TEXPANDS(I(16, 8)(D), 32); if (bad) pipe_barrier(PIPE_V); "
        "else all(); TCONCAT(x, y, z, n, n)",
        "TCONCAT on PIPE_S races with TEXPANDS",
    ),
    "a flag that is in use": (
        A2A3,
        "const auto id = bad ? EVENT_ID0 : EVENT_ID1; set_flag(PIPE_V, PIPE_S, id); "
        "TROWEXPAND(x, column(B)); wait_flag(PIPE_V, PIPE_S, id)",
        "TROWEXPAND uses the flag",
    ),
    "one element": (
        BOTH,
        "Tile<TileType::Vec, float, 1, 8, BLayout::RowMajor, 1, 1> one; TASSIGN(one, D); "
        "if (bad) TEXTRACT(F(1, 8)(D), y, 0, 0); else TEXTRACT(one, y, 0, 3); one.GetValue(0)",
        "GetValue on PIPE_S races with TEXTRACT",
    ),
}

# Those of BARRIERS whose tiles are so large that the report is a warning.
STREAMS = {"after an expansion", "a selection", "a remainder that ends in one", "a transpose by scalars"}

# These have no pipe_barrier. Those within the instruction are enough, until `bad` is set.
BARRIERS = {
    "an expansion": (A2A3, "fill(bad ? C : B); TROWEXPANDSUB(x, y, column(C))", "TROWEXPANDSUB .*TEXPANDS"),
    "after an expansion": (
        A2A3,
        "fill(D); TROWEXPANDSUB(x, y, column(C)); use(bad ? A : D)",
        "TABS .*TROWEXPANDSUB",
    ),
    "a row reduction": (
        A2A3,
        "fill(bad ? B : D); TROWMAX(column(A), y, z); TABS(F(1, 8)(D), F(1, 8)(A))",
        "TROWMAX .*TEXPANDS",
    ),
    "a column reduction": (
        A2A3,
        "fill(bad ? B : B + 256); TCOLMAX(F(1, 64)(A), y); use(A)",
        "TCOLMAX .*TEXPANDS",
    ),
    "integer sums": (
        A2A3,
        "fill(B); if (bad) TROWSUM(column(A), y, z); "
        "else TROWSUM(I(16, 8)(A, 16, 1), I(16, 64)(B), I(1, 8)(C))",
        "TROWSUM .*TEXPANDS",
    ),
    "a selection": (
        A2A3,
        "fill(B); TSEL(x, U(16, 32)(D), y, z, U(1, 32)(ZEROS)); use(bad ? A : B)",
        "TABS .*TSEL",
    ),
    "a division": (A2A3, "fill(B); TDIVS(bad ? y : x, y, 2.0F)", "TDIVS .*TEXPANDS"),
    "a remainder that ends in one": (
        A2A3,
        "if (bad) TMUL(x, y, z); else TFMOD(x, y, z); use(A)",
        "TABS .*TMUL",
    ),
    "inequality": (
        A2A3,
        "fill(A); TCMP(U(16, 32)(D), y, z, bad ? CmpMode::EQ : CmpMode::NE); use(A)",
        "TABS .*TEXPANDS",
    ),
    "a transpose by scalars": (
        A2A3,
        "if (bad) TTRANS(F(64, 16)(A), y, z); else TTRANS(F(8, 8)(A), F(8, 8)(B), z); use(A)",
        "TABS .*TTRANS",
    ),
    "padding": (
        A2A3,
        "TFILLPAD(Padded(A), F(16, 64)(B, 16, 32)); TABS(F(1, 8)(D), F(1, 8)(A + 256 + 128 * bad))",
        "TABS .*TFILLPAD",
    ),
    "a gather by indices": (
        A2A3,
        "fill(bad ? ZEROS : B); TGATHER(x, y, I(16, 64)(ZEROS), I(16, 64)(D))",
        "TGATHER .*TEXPANDS",
    ),
}

CASES = WORK_TILES | OVERLAPS | ORDER | BARRIERS

SHARED = """
using namespace pto;
constexpr int A = 0, B = 16 << 10, C = 32 << 10, D = 48 << 10, ZEROS = 64 << 10, TOP = 184 << 10;
constexpr bool kA5 = ts::kKernelChip == ts::ChipId::A5;

// A tile that is given its address when it is made.
template <class T, int kRows, int kCols, BLayout kLayout = BLayout::RowMajor, PadValue kPad = PadValue::Null>
struct Placed : Tile<TileType::Vec, T, kRows, kCols, kLayout, -1, -1, SLayout::NoneBox, 512, kPad> {
  explicit Placed(int address, int rows = kRows, int cols = kCols) : Placed::Tile(rows, cols) {
    TASSIGN(*this, address);
  }
};
#define F(rows, cols) Placed<float, rows, cols>
#define H(rows, cols) Placed<half, rows, cols>
#define I(rows, cols) Placed<int32_t, rows, cols>
#define W(rows, cols) Placed<uint32_t, rows, cols>
#define S(rows, cols) Placed<int16_t, rows, cols>
#define Q(rows, cols) Placed<int8_t, rows, cols>
#define U(rows, cols) Placed<uint8_t, rows, cols>
using Padded = Placed<float, 16, 64, BLayout::RowMajor, PadValue::Zero>;
using column = Placed<float, 16, 1, BLayout::ColMajor>;

#define SIZED(Enough, TooSmall, ...) \\
  if (bad) { using tmp = TooSmall; __VA_ARGS__; } else { using tmp = Enough; __VA_ARGS__; }

inline void all() { pipe_barrier(PIPE_ALL); }
inline void fill(int address) { TEXPANDS(F(1, 64)(address), 0); }
inline void use(int address) { TABS(F(1, 64)(ZEROS + 4096), F(1, 64)(address)); }

template <class Merged, class List>
void merge(Merged to, Merged tmp, List a, List b) {
  MrgSortExecutedNumList taken;
  TMRGSORT<Merged, Merged, List, List, false>(to, taken, tmp, a, b);
}
"""
START = """
TEXPANDS(F(64, 256)(A), 1), TEXPANDS(I(16, 64)(ZEROS), 0), all();
F(16, 64) x(A), y(B), z(C);
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    lines = "".join(f"if (which == {i}) {{ {code}; }}\n" for i, (_, code, _) in enumerate(CASES.values()))
    path = make_tile_folder(
        tmp_path_factory.mktemp("operands"),
        'g.kernel("cases")(g.scalar<int>("which"), g.scalar<int>("bad"));',
        cases=f"(int which, int bad) {{{START}{lines}all();}}",
    )
    (path / "common.h").write_text(f"#ifdef __CPU_SIM\n#include <pto/pto-inst.hpp>\n{SHARED}#endif\n")
    return path


@pytest.fixture(scope="module", params=BOTH)
def programs(request, folder):
    return request.param, *(ts.Device(request.param, check=check).load(folder) for check in (False, True))


@pytest.mark.parametrize("name", CASES)
def test_a_sound_call_passes_and_its_mutation_is_reported(programs, name):
    device, plain, checked = programs
    devices, _, message = CASES[name]
    which = list(CASES).index(name)
    with warnings.catch_warnings(action="error"):
        plain(which=which, bad=0)
        checked(which=which, bad=0)
        if device not in devices:
            checked(which=which, bad=1)
            return
    with (
        pytest.warns(ts.Warning, match=message)
        if name in STREAMS
        else pytest.raises(ts.RunError, match=message)
    ):
        checked(which=which, bad=1)
    if name in WORK_TILES | OVERLAPS:
        with pytest.warns(ts.Warning, match=message):
            plain(which=which, bad=1)


def test_a_gather_of_one_element_on_a5_orders_only_the_vector_pipe(tmp_path):
    kernel = """(ts::InOut<float> y, int waits) {
      using namespace pto;
      GlobalTensor<float, Shape<1, 1, 1, 1, 8>, Stride<1, 1, 1, 8, 1>> table(y.data());
      GlobalTensor<float, Shape<1, 1, 1, 1, 1>, Stride<1, 1, 1, 8, 1>> result(y.data() + 16);
      Tile<TileType::Vec, float, 1, 8, BLayout::RowMajor, 1, 1> one;
      Tile<TileType::Vec, int32_t, 1, 8, BLayout::RowMajor, 1, 1> index;
      TASSIGN(one, 0), TASSIGN(index, 32), TEXPANDS(index, 3);
      MGATHER<Coalesce::Elem>(one, table, index);
      if (waits) set_flag(PIPE_V, PIPE_MTE3, EVENT_ID1), wait_flag(PIPE_V, PIPE_MTE3, EVENT_ID1);
      TSTORE(result, one), pipe_barrier(PIPE_ALL);
    }"""
    program = 'g.kernel("pick")(g.zeros<float>({32}), g.scalar<int>("waits"));'
    loaded = ts.Device("cpu-a5", check=True).load(make_tile_folder(tmp_path, program, pick=kernel))
    loaded(waits=1)
    with pytest.raises(ts.RunError, match=r"TSTORE on PIPE_MTE3 races with MGATHER .* on PIPE_S"):
        loaded(waits=0)

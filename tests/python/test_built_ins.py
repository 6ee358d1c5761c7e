"""What a kernel has without asking: the device compiler's macros and names, include paths, auto mode."""

import pytest
from folders import make_folder

import tilestitch as ts

PROGRAM = 'g.kernel("k")(g.output<float>("y", {8}));'

HEADERS = """
#include <tilestitch/kernel.h>
#include <pto/pto-inst.hpp>
using namespace pto;
"""

GUARDED = f"""
#if __CCE_AICORE__ == THE_CHIP && defined(THE_CORE)
#define VALUE 7
#include <pto/common/tassign_check.hpp>
#include <pto/npu/a5/TRowExpandAdd.hpp>
#endif
{HEADERS}
TILESTITCH_KERNEL(ts::Out<float> y) {{
#ifdef VALUE
  for (int i = 0; i < 8; ++i) y.data()[i] = min(VALUE + block_idx, 9);
#endif
}}
"""

OWN_NAMES = f"""{HEADERS}
constexpr int BLOCK_SIZE = 4, aicore = 1;
static int block_idx = 2;
struct max {{}};
TILESTITCH_KERNEL(ts::Out<float> y) {{
  [[maybe_unused]] max unused;
#ifdef __CCE_AICORE__
  for (int i = 0; i < 8; ++i) y.data()[i] = BLOCK_SIZE + block_idx + aicore;
#endif
}}
"""

DEVICE_BRANCH = f"""{HEADERS}
TILESTITCH_KERNEL(ts::Out<float> y) {{
#ifdef __CCE_AICORE__
  no_such_intrinsic(y.data());
#elif FALLS_BACK
  for (int i = 0; i < 8; ++i) y.data()[i] = 7;
#endif
}}
"""

# Its loop declares far more than a buffer holds, and the view outlives the tile that it was made of.
AUTO_MODE = f"""#define __PTO_AUTO__
{HEADERS}
template <int kRows> using Rows = Tile<TileType::Vec, float, kRows, 8>;
TILESTITCH_KERNEL(ts::Out<float> y) {{
  Rows<1> sum, view;
  TEXPANDS(sum, 0.0f);
  for (int step = 0; step < 40; ++step) {{
    Rows<4096> large;
    Tile<TileType::Vec, float, 8, 4096> same;
    Rows<1> row;
    TASSIGN(large, 0), TASSIGN(sum, 0);
    TRESHAPE(same, large), TSUBVIEW(row, large, 4095, 0);
    if (step < WRITTEN_STEPS) TEXPANDS(same, 0.125f);
    TADD(sum, sum, row);
  }}
  {{
    Rows<2> pair;
    TEXPANDS(pair, 2.0f);
    TSUBVIEW(view, pair, 1, 0);
  }}
  Rows<2> later;
  TEXPANDS(later, 100.0f);
  TADD(sum, sum, view);
  GlobalTensor<float, Shape<1, 1, 1, 1, 8>, Stride<1, 1, 1, 8, 1>> target(y.data());
  TSTORE(target, sum);
}}
"""


def folder_of(tmp_path, source, **macros):
    make_folder(tmp_path, PROGRAM)
    for name, value in macros.items():
        source = source.replace(name, str(value))
    (tmp_path / "vector" / "k.cpp").write_text(source)
    return tmp_path


def gives_seven(folder, device="cpu", **options):
    return (ts.Device(device, **options).load(folder)()["y"] == 7).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "device, options, chip, core",
    [
        ("cpu", {}, 220, "__DAV_C220_VEC__"),
        ("cpu-a5", {}, 310, "__DAV_C310_VEC__"),
        ("a2a3", {"emulate": True}, 220, "__DAV_C220_VEC__"),
    ],
)
def test_a_guard_before_the_first_include_holds(tmp_path, device, options, chip, core):
    assert gives_seven(folder_of(tmp_path, GUARDED, THE_CHIP=chip, THE_CORE=core), device, **options)


def test_a_kernel_for_another_core_is_reported(tmp_path):
    with pytest.warns(ts.Warning, match="vector/k.cpp compiles to a kernel that does nothing"):
        ts.build(folder_of(tmp_path, GUARDED, THE_CHIP=220, THE_CORE="__DAV_C220_CUBE__"), device="cpu")


@pytest.mark.filterwarnings("error")
def test_a_kernel_may_take_the_built_in_names_for_its_own(tmp_path):
    assert gives_seven(folder_of(tmp_path, OWN_NAMES))


@pytest.mark.parametrize(
    ("before", "after", "name"),
    [
        ("", "constexpr int NUM_128 = 7;", "NUM_128"),
        ("", "enum QuantMode_t { NoQuant = 7 };", "NoQuant"),
        ("#define BLOCK_LEN 7", "", "BLOCK_LEN"),
    ],
)
def test_a_kernel_may_take_the_name_of_a_constant(tmp_path, before, after, name):
    body = f"for (int i = 0; i < 8; ++i) y.data()[i] = {name};"
    kernel = f"{before}{HEADERS}{after}\nTILESTITCH_KERNEL(ts::Out<float> y) {{ {body} }}"
    assert gives_seven(folder_of(tmp_path, kernel))


def test_a_device_branch_that_does_not_compile_gives_way_with_a_warning(tmp_path):
    with pytest.warns(ts.Warning, match="(?s)without __CCE_AICORE__.*no_such_intrinsic"):
        assert gives_seven(folder_of(tmp_path, DEVICE_BRANCH, FALLS_BACK=1))


def test_a_device_branch_never_gives_way_to_nothing(tmp_path):
    with pytest.raises(ts.CompileError, match="no_such_intrinsic"):
        ts.build(folder_of(tmp_path, DEVICE_BRANCH, FALLS_BACK=0), device="cpu")


def test_auto_mode_needs_no_addresses_and_no_flags(tmp_path):
    folder = folder_of(tmp_path, AUTO_MODE, WRITTEN_STEPS=40)
    assert gives_seven(folder) and gives_seven(folder, check=True)


def test_a_new_tile_in_auto_mode_holds_nothing(tmp_path):
    with pytest.raises(ts.RunError, match="TADD reads a Vec tile before it was written"):
        gives_seven(folder_of(tmp_path, AUTO_MODE, WRITTEN_STEPS=1), check=True)

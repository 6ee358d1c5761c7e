"""What a CompileError says when a static check of the tile header fails."""

import pytest
from folders import make_folder

import tilestitch as ts

HELPER = """#include <pto/pto-inst.hpp>
using namespace pto;
template <class T, int kCols = 32> using Vec = Tile<TileType::Vec, T, 8, kCols>;
template <class T> void square(T& tile) {
  TMUL(tile, tile, tile);
}
"""
KERNEL = '#include <tilestitch/kernel.h>\n#include "helper.h"\nTILESTITCH_KERNEL() {{\n{}\n}}\n'
SQUARE = "Vec<bfloat16_t> t; square(t);"
SQUARE_LINES = [
    "helper.h:5: TMUL does not take bfloat16_t on a2a3",
    "  there it takes float, half, int16_t and int32_t: convert with TCVT, or compile for a5 (device cpu-a5)",
    "  given: Vec tile of bfloat16_t, row-major, 8 x 32",
    "  reached from vector/k.cpp:4",
]

# The compiler, the device, line 4 of the kernel, and how the message goes on from there.
CASES = {
    "an instruction that the chip lacks": (
        "clang++",
        "cpu",
        "Vec<uint32_t> t; TRandomKey key; TRandomCounter counter; TRANDOM(t, key, counter);",
        "TRANDOM of uint32_t does not compile for a2a3: this chip lacks this instruction\n"
        "  use other instructions, or compile for a5 (device cpu-a5)\n",
    ),
    "a conversion": (
        "g++ -fdiagnostics-color=always",
        "cpu-a5",
        "Vec<int64_t> t; Vec<half> h; TCVT(h, t, RoundMode::CAST_RINT);",
        "TCVT does not convert int64_t to half on a5\n  there it converts int64_t to float and int32_t: ",
    ),
    "layouts": (
        "clang++",
        "cpu",
        "Vec<int16_t> t; TileLeft<int16_t, 16, 16> left; TADD(t, t, left);",
        "TADD of int16_t does not compile for a2a3: TADD takes row-major Vec tiles, not boxed\n"
        "  change its operands to fit; it is written TADD(dst, src0, src1)\n"
        "  given: Vec tile of int16_t, row-major, 8 x 32; Left tile of int16_t, ZZ, 16 x 16\n",
    ),
    "a buffer": (
        "g++",
        "cpu",
        "Vec<uint8_t> t; TASSIGN<192 * 1024>(t);",
        "TASSIGN of uint8_t does not compile for a2a3: this tile ends beyond the chip's buffer\n"
        "  the Vec buffer of a2a3 has 192 KiB",
    ),
    "a tensor for a tile": (
        "g++",
        "cpu",
        "Vec<half> t; GlobalTensor<half, Shape<>, Stride<>> g; TADD(t, t, g);",
        "TADD of half does not compile for a2a3: an operand is not of the kind that it takes\n",
    ),
    "an engine that tilestitch lacks": (
        "clang++",
        "cpu",
        "comm::TREDUCE<comm::CollEngine::CCU>();",
        "TREDUCE does not compile for a2a3: tilestitch lacks CollEngine::CCU\n  use CollEngine::AIV",
    ),
    "a member": (
        "g++",
        "cpu",
        "TileAcc<float, 16, 16> t; t.GetValue(0);",
        "Tile::GetValue of float does not compile for a2a3: GetValue reads only Vec tiles\n"
        "  change its arguments to fit\n  given: Acc tile of float, NZ, 16 x 16\n",
    ),
}


@pytest.fixture
def refusal(tmp_path, monkeypatch):
    def message_of(compiler, body, **how):
        monkeypatch.setenv("CXX", compiler)
        make_folder(tmp_path, "")
        (tmp_path / "helper.h").write_text(HELPER)
        (tmp_path / "vector/k.cpp").write_text(KERNEL.format(body))
        with pytest.raises(ts.CompileError) as raised:
            ts.build(tmp_path, **how)
        return str(raised.value)

    return message_of


def test_the_message_has_five_lines(refusal, tmp_path):
    last = f"  vector/k.cpp failed in {tmp_path}: --verbose (verbose=True) adds the compiler's whole text"
    assert refusal("g++", SQUARE).split("\n") == [*SQUARE_LINES, last]


def test_verbose_adds_the_whole_text_also_on_the_emulator(refusal):
    message = refusal("clang++", SQUARE, device="a2a3", emulate=True, verbose=True)
    assert message.split("\n")[:4] == SQUARE_LINES
    assert "in instantiation of function template specialization 'square<" in message


@pytest.mark.parametrize("name", CASES)
def test_each_kind_of_check_leads_with_the_users_line(refusal, name):
    compiler, device, body, lead = CASES[name]
    assert refusal(compiler, body, device=device).startswith(f"vector/k.cpp:4: {lead}")


def test_the_users_own_check_keeps_the_compilers_text(refusal, tmp_path):
    message = refusal("g++", f'static_assert(sizeof(int) == 1, "mine"); {SQUARE}')
    assert message.startswith(f"vector/k.cpp failed in {tmp_path}: ")
    assert "static assertion failed: mine" in message

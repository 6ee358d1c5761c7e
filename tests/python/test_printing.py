"""TPRINT and cce::printf."""

import re

import numpy as np
import pytest
from folders import make_folder, python
from printing import ARGUMENTS, FOLDER, HIFLOAT8, VALUES, A, assert_shown, place_of
from test_device_code import real_toolkit

import tilestitch as ts

CROWD, RACE_AFTER_PRINT, GET_VALUE, CRASH, BAD_STRING, UNASSIGNED = range(1, 7)


@pytest.fixture(scope="module")
def checked():
    return ts.Device(threads=4, check=True).load(FOLDER)


def matrices(output):
    """By their headings. The indices that stand between the matrices of a tensor are left out."""
    paragraphs = re.findall(r"^\[task.*\.cpp:\d+: (.*)\n((?:(?!\[task).+\n)*)", output, re.MULTILINE)
    return {
        heading: np.array([row.split() for row in rows.splitlines() if not row.startswith("[")], float)
        for heading, rows in paragraphs
    }


def test_every_type_and_layout_prints_its_values_and_is_no_access(checked, capfd):
    results = checked(**ARGUMENTS, trial=0)
    output = capfd.readouterr().out
    shown = matrices(output)
    assert_shown(shown, VALUES | {"Left tile of half, ZZ, 16 x 32 valid of 16 x 32": A}, atol=1e-6)
    assert shown[HIFLOAT8].flat[[0, 8, 0x6E, 0x6F, 0x88]].tolist() == [0, 1, 32768, np.inf, -1]
    assert (results["c"] == VALUES["Acc tile of float, NZ, 16 x 32 valid of 16 x 32"]).all()

    types = "[task 0, kernel 'types', block 0] "
    place = place_of("vector/types.cpp", "TPRINT(part)")
    part = f"{types}{place}: Vec tile of uint8_t, ND, 2 x 3 valid of 8 x 32"
    assert f"{part}\n       0        1        2\n      32       33       34\n[task" in output
    assert "\n[0, 0, 1]\n   17.00    18.00     0.50\n" in output
    assert "\n  0.000015   0.000046 " in output
    assert f"{types}2.500000 0.5 32   0|-1 |ffffffff text te c%\n" in output
    assert f"{types}  0.50 1.5 2.000000 18446744073709551615 %y %d\n" in output

    cube = "[task 1, kernel 'product', block 1, the cube core] "
    assert f"{cube}{place_of('mixed/product.cpp', 'TPRINT(left)')}: Left tile" in output
    lane = "[task 1, kernel 'product', block 0, vector core 1] "
    assert f"{lane}1\n{lane}of block 0\n" in output.replace("lane ", "")


def test_the_prints_of_threads_stay_apart(checked, capfd):
    checked(**ARGUMENTS, trial=CROWD)
    lines = capfd.readouterr().out.splitlines()
    rows = [" ".join(f"{value:8.4f}" for value in row) for row in A]
    for block in range(64):
        label = f"[task 0, kernel 'trials', block {block}] "
        heading, unfinished = [number for number, line in enumerate(lines) if line.startswith(label)]
        assert lines[heading + 1 : heading + 17] == rows
        assert lines[unfinished] == label + "unfinished"


@pytest.mark.parametrize(
    ("trial", "message"),
    [
        (RACE_AFTER_PRINT, "TADD on PIPE_V races with TLOAD"),
        (GET_VALUE, "GetValue on PIPE_S races with TLOAD"),
        (CRASH, "segmentation fault"),
        (BAD_STRING, "segmentation fault"),
        (UNASSIGNED, "TPRINT uses a Vec tile that was never assigned"),
    ],
)
def test_a_print_hides_no_fault_and_shows_before_it(checked, capfd, trial, message):
    with pytest.raises(ts.RunError, match=message):
        checked(**ARGUMENTS, trial=trial)
    assert_shown(matrices(capfd.readouterr().out), {"Vec tile of half, ND, 16 x 32 valid of 16 x 32": A})


def test_a_kernels_own_printf_is_preferred(tmp_path):
    folder = make_folder(tmp_path, 'g.kernel("own")(g.output<int>("y", {1}));')
    source = """#include <tilestitch/kernel.h>
    namespace cce { template <class... Values> int printf(const char*, Values...) { return 42; } }
    TILESTITCH_KERNEL(ts::Out<int> y) { y.data()[0] = cce::printf("%d", 1); }"""
    (folder / "vector/own.cpp").write_text(source)
    assert ts.Device().load(folder)()["y"].tolist() == [42]


PRINTS = """#include <pto/pto-inst.hpp>
#include <tilestitch/kernel.h>
TILESTITCH_KERNEL(ts::In<bfloat16_t> x) {
  pto::GlobalTensor<bfloat16_t, pto::Shape<1, 1, 1, 1, 2>, pto::Stride<1, 1, 1, 2, 2>> pair(x.data());
  if (ts::block_index() == 2 && ts::vector_lane() == 1) TPRINT(pair);
  cce::printf("%.1f\\n", x.data()[0]);
#ifdef __CPU_SIM
  cce::printf("");
#endif
}
"""
ON_THE_EMULATOR = """
import sys, ml_dtypes, numpy as np, tilestitch as ts
ts.Device("a2a3", emulate=True).load(sys.argv[1])(x=np.arange(3, 7).astype(ml_dtypes.bfloat16))
"""


@pytest.fixture
def prints(tmp_path):
    """Its view is not contiguous, which only a kernel that moves tiles is refused."""
    program = 'auto x = g.input<bfloat16_t>("x").reshape({2, 2}).transpose(0, 1);\n'
    program += 'g.kernel("plain")(x);\ng.kernel("k").blocks(3)(x);'
    folder = make_folder(
        tmp_path / "prints", program, plain='(ts::In<bfloat16_t>) { cce::printf("plain\\n"); }'
    )
    (folder / "mixed").mkdir()
    (folder / "mixed/k.cpp").write_text(PRINTS)
    return folder


def test_the_emulator_prints_and_warns_that_a_chip_would_not(prints):
    done = python(ON_THE_EMULATOR, prints)
    assert done.returncode == 0, done.stderr
    assert "[task 0, kernel 'plain', block 0] plain\n" in done.stdout
    assert "[task 1, kernel 'k', block 1, the cube core] 3.0\n" in done.stdout
    heading = "mixed/k.cpp:5: GlobalTensor of bfloat16_t, 1 x 1 x 1 x 1 x 2"
    assert f"[task 1, kernel 'k', block 2, vector core 1] {heading}\n  3.0000   5.0000\n" in done.stdout
    warned = re.findall(r"k\.cpp:(\d+): (\S+) prints only on the CPU.*would not on a chip", done.stderr)
    assert warned == [("5", "TPRINT"), ("6", "cce::printf")]


def test_a_real_toolkit_refuses_a_print_with_a_remedy(prints, tmp_path, monkeypatch):
    """ccec is a clang, and PTO declares TPRINT for it only with a debug flag."""
    (prints / "mixed/k.cpp").write_text("\nvoid f(int tile) { TPRINT(tile); }\n")
    toolkit = real_toolkit(tmp_path / "toolkit")
    (toolkit / "bin/ccec").write_text("#!/bin/sh\nexec clang++ -fsyntax-only mixed/k.cpp\n")
    monkeypatch.setenv("ASCEND_HOME_PATH", str(toolkit))
    with pytest.raises(ts.CompileError, match=r"^mixed/k\.cpp:2: TPRINT prints only .* #ifdef __CPU_SIM\n"):
        ts.build(prints, device="a2a3")

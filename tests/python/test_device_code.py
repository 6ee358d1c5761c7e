"""Clang's check of kernels for what an AICore refuses. Nothing here runs ccec."""

import os
import re
import shutil
import warnings

import numpy as np
import pytest
from folders import ROOT, command

import tilestitch as ts

CHIPS = ["a2a3", "a5"]
PROGRAM = "#include <tilestitch/program.h>\nTILESTITCH_PROGRAM(ts::Graph& g) { %s }\n"
KINDS = {"gm": "__gm__", "host": "host function", "double": "with a double", "static": "static data"}

HEAD = """#include <algorithm>
#include <cmath>
#include <cstring>
#include <pto/pto-inst.hpp>
#include <tilestitch/kernel.h>
#include "helpers.h"
using Row = pto::GlobalTensor<float, pto::Shape<1, 1, 1, 1, 8>, pto::Stride<1, 1, 1, 1, 1>>;
TILESTITCH_KERNEL(ts::InOut<float> x, ts::InOut<half> h, int32_t n, double d) {
  float v = x.data()[0];
  float local[8] = {};
"""

# A line that must be reported ends in a comment that names the kind.
HELPERS = """#pragma once
#include <tilestitch/kernel.h>
constexpr float kTable[4] = {1, 2, 3, 5};
constexpr double kThird = 1.0 / 3;
inline int counter = 0;
inline float unmarked(float v) { return v; }
constexpr int twice(int n) { return 2 * n; }
constexpr int kEight = twice(4);
__aicore__ constexpr int thrice(int n) { return 3 * n; }
__aicore__ inline void clear(float* p) { *p = 0; }
__aicore__ inline char first(const char* text) { return text[0]; }
__aicore__ inline char first_in_gm(__gm__ const char* text) { return text[0]; }
template <class T>
__aicore__ T read(T* p) { return *p; }
struct Pair {
  float a, b;
  float sum() const { return a + b; }
};
inline double never_called(double v) { return v * 2; }
"""

REFUSED_BY_CLANG = """
  float* p = x.data();  // gm
  p = x.data();  // gm
  p = reinterpret_cast<float*>(x.data());  // gm
  float& r = x.data()[0];  // gm
  clear(x.data());  // gm
  Row row(local);  // gm
  TASSIGN(row, local);  // gm
  v = unmarked(v);  // host
  v = expf(v);  // host
  v = std::sqrt(v);  // host
  v = std::min(v, x.data()[1]);  // host
  std::memcpy(&v, &n, 4);  // host
  n = twice(n);  // host
  v = Pair{v, v}.sum();  // host
  [&]() { v = unmarked(v); }();  // host
  ++counter;  // static
  v = v * 0.5;  // double
  h.data()[0] = d;  // double
  v += kTable[n];  // static
"""

ACCEPTED_BY_CLANG = """
  float* p = (float*)x.data();  // gm
  n += first("text");  // gm
  const char* text = "text";  // gm
  v = __builtin_tanhf(v);  // host
  v = __builtin_expf(v);  // host
  v = v * 0.5;  // double
  v += static_cast<float>(d);  // double
  v += 1.0 / n;  // double
  v += halve(v);
  static int calls = 0;
  v += ++calls;  // static
  v += kTable[n];  // static
  v += kTable[1];
"""

SOUND = """
  TILESTITCH_CONSTANT(float, gain, 1.5);
  TILESTITCH_CONSTANT(int, rows, kEight);
  constexpr int kNine = thrice(3);
  v = v * 0.5f * gain + static_cast<float>(kThird) + float(1.0 / kNine) + kTable[2] + rows;
  for (int i = 0; i < 4; ++i) v += kTable[i] * x.data()[i];
  const float weights[4] = {1, 2, 3, 4};
  v += weights[n] + read(x.data()) + read(local) + sqrt(v);
  [&]() { clear(local); }();
  [&]() __aicore__ { v += 1; }();
  h.data()[0] = 0.5;
  h.data()[1] = h.data()[0] + half(v);
  const Row row((__gm__ float*)reinterpret_cast<uintptr_t>(x.data()));
#ifdef __CPU_SIM
  v = std::exp(v);
#endif
"""

# What the stand-in cannot follow, in a branch that only a chip takes.
UNKNOWN = """
#ifndef __CPU_SIM
  vexp(local, 1);
  pto::TFUTURE(x.data());
  n += first_in_gm("text");
  __gm__ const char* text = "text";
  const Pair pair = *reinterpret_cast<__gm__ Pair*>(x.data());
#endif
"""

CCEC_DIALECT = """#include <tilestitch/kernel.h>
#ifndef __CPU_SIM
[[block_local]] static int lane;
__aicore__ inline int get_lane() { return lane; }
#undef __aicore__
#define __aicore__ [aicore]
static __aicore__ __attribute__((always_inline)) __gm__ int* at(long n) { return (__gm__ int*)n; }
#endif
TILESTITCH_KERNEL() {}
"""


def write(folder, files, program=""):
    for name, text in {"program.cpp": PROGRAM % program, **files}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def kernel(body):
    return HEAD + body + "  x.data()[0] = v;\n}\n"


def marked(files):
    return sorted(
        (f"{name}:{number}", mark[1])
        for name, text in files.items()
        for number, line in enumerate(text.split("\n"), 1)
        if (mark := re.search(r"// (\w+)$", line))
    )


def places(folder, messages):
    found = []
    for message in messages:
        place, text = message.removeprefix(f"{folder}/").split(": ", 1)
        (kind,) = [kind for kind, words in KINDS.items() if words in text]
        found.append((place, kind))
    return sorted(found)


def warnings_of(folder, device="a2a3", **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        ts.build(folder, device=device, **{"emulate": True, **options})
    assert all(each.category is ts.Warning for each in caught)
    return [str(each.message) for each in caught]


@pytest.fixture
def faulty(tmp_path):
    """Halves x on line 3 of its kernel, with a double."""
    source = "#include <tilestitch/kernel.h>\nTILESTITCH_KERNEL(ts::InOut<float> x) {\n%s\n}\n"
    files = {"mixed/k.cpp": source % "if (ts::vector_lane() == 1) x.data()[0] *= 0.5;"}
    return write(tmp_path / "faulty", files, 'g.kernel("k")(g.inout<float>("x"));')


def real_toolkit(folder):
    """The emulator's compilers, in a place that does not give them away."""
    for tool in ["bin/ccec", "bin/ld.lld", "tools/hcc/bin/aarch64-target-linux-gnu-g++"]:
        script = folder / tool
        script.parent.mkdir(parents=True, exist_ok=True)
        script.write_text(f'#!/bin/sh\nexec "{ts.PREFIX}/lib/tilestitch/emulator/a2a3/{tool}" "$@"\n')
        script.chmod(0o755)
    return folder


def test_each_fault_is_reported_at_its_line_and_nothing_else_is(tmp_path):
    files = {
        "helpers.h": HELPERS + "template <class T>\n__aicore__ T halve(T v) { return v / 2.0; }  // double\n",
        "vector/refused.cpp": kernel(REFUSED_BY_CLANG),
        "cube/accepted.cpp": kernel(ACCEPTED_BY_CLANG),
        "vector/sound.cpp": kernel(SOUND),
        "vector/unknown.cpp": kernel(UNKNOWN),
        "vector/dialect.cpp": CCEC_DIALECT,
    }
    messages = warnings_of(write(tmp_path, files), "a5")
    assert places(tmp_path, messages) == marked(files)
    assert any("'unmarked' is a host function" in m and "__aicore__ at helpers.h:6" in m for m in messages)
    assert any("'counter' (helpers.h:5) is static data" in m for m in messages)


def test_the_emulator_warns_once_for_a_place_and_again_from_the_cache(faulty, capsys):
    device = ts.Device("a2a3", emulate=True)
    for _ in range(2):
        capsys.readouterr()
        with pytest.warns(ts.Warning, match="mixed/k.cpp:3: .*double") as caught:
            program = device.load(faulty, verbose=True)
        assert len(caught) == 1
    assert capsys.readouterr().err == ""
    x = np.array([3], np.float32)
    program(x=x)
    assert x[0] == 1.5
    assert issubclass(ts.Warning, RuntimeWarning)

    done = command("build", faulty, "--device", "a2a3", "--emulate")
    assert done.returncode == 0
    assert done.stderr.startswith(f"tilestitch: warning: {faulty}/mixed/k.cpp:3: ")


def test_only_a_real_toolkit_refuses(faulty, tmp_path, monkeypatch):
    assert warnings_of(faulty, "cpu", emulate=False) == []
    monkeypatch.setenv("ASCEND_HOME_PATH", str(real_toolkit(tmp_path / "toolkit")))
    for _ in range(2):
        with pytest.raises(ts.CompileError, match=r"mixed/k\.cpp:3: .*double.*0\.5f"):
            ts.build(faulty, device="a2a3")
    monkeypatch.setenv("ASCEND_HOME_PATH", str(ts.PREFIX / "lib/tilestitch/emulator/a2a3"))
    # As an exception, the warning also saves the time to build the runtime.
    with warnings.catch_warnings(action="error"), pytest.raises(ts.Warning, match=r"mixed/k\.cpp:3: "):
        ts.build(faulty, device="a2a3")


def test_constants_pins_and_headers_decide_the_report(tmp_path):
    source = """#include <pto/pto-inst.hpp>
#include <tilestitch/kernel.h>
#ifndef __CPU_SIM
#include "chip.h"
#endif
#include <gain/gain.h>
TILESTITCH_KERNEL(ts::InOut<float> x) {
  TILESTITCH_CONSTANT(bool, wide, false);
  if constexpr (wide) x.data()[0] = gain(x.data()[0]);
}"""
    files = {"vector/k.cpp": source, "chip.h": ""}
    folder = write(tmp_path / "program", files)
    write(tmp_path / "pin", {"gain/gain.h": "__aicore__ inline float gain(float v) { return v * 0.1; }\n"})
    shutil.copytree(ts.PREFIX / "share/tilestitch/cpu/pto", tmp_path / "pin/pto")
    pins = {"gain": tmp_path / "pin", "pto": tmp_path / "pin"}

    assert warnings_of(folder, pins=pins) == []
    (message,) = warnings_of(folder, pins=pins, constants={"wide": True})
    assert message.startswith(f"{tmp_path}/pin/gain/gain.h:1: ")
    (folder / "chip.h").write_text("__aicore__ inline float* drop(__gm__ float* p) { return p; }\n")
    assert places(folder, warnings_of(folder, pins=pins)) == [("chip.h:1", "gm")]


def test_without_clang_nothing_is_checked_and_doctor_says_so(faulty, monkeypatch):
    assert re.search("kernel check +on for a2a3 and a5", command("doctor").stdout)
    monkeypatch.setenv("TILESTITCH_CLANG", "none")
    assert warnings_of(faulty) == []
    assert re.search("kernel check +off", command("doctor").stdout)
    monkeypatch.setenv("TILESTITCH_CLANG", "no-such-clang")
    with pytest.raises(ts.CompileError, match="TILESTITCH_CLANG names 'no-such-clang'"):
        warnings_of(faulty)


def test_a_clang_with_a_version_in_its_name_is_found(tmp_path):
    for name, target in {"clang++-17": "clang++", "c++": "c++"}.items():
        (tmp_path / name).symlink_to(shutil.which(target))
    assert (
        f"with {tmp_path}/clang++-17" in command("doctor", env={**os.environ, "PATH": str(tmp_path)}).stdout
    )


def hold_strictly(folder, chip, capsys):
    """No fault, and no other error of clang's either."""
    sources = "".join(file.read_text() for file in folder.rglob("*") if file.suffix in (".cpp", ".h"))
    constants = dict.fromkeys(re.findall(r"TILESTITCH_CONSTANT\([^,()]+, (\w+)\)", sources), 64)
    assert warnings_of(folder, chip, constants=constants, verbose=True) == []
    said = capsys.readouterr().err
    assert "--cuda-device-only" in said
    assert [line for line in said.split("\n") if "not checked" in line] == []


def copy_kernels(source, folder):
    """Without the program, which takes longest to compile."""
    shutil.copytree(source, folder, ignore=shutil.ignore_patterns("*.py", "__pycache__"))
    return write(folder, {})


SHIPPED = sorted(
    program.parent.relative_to(ROOT).as_posix()
    for top in ["examples", "bench", "src"]
    for program in (ROOT / top).rglob("program.cpp")
    if any((program.parent / kind).is_dir() for kind in ["cube", "vector", "mixed"])
)


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("name", SHIPPED)
def test_the_kernels_that_we_ship_pass_strictly(name, chip, tmp_path, capsys):
    hold_strictly(copy_kernels(ROOT / name, tmp_path / "copy"), chip, capsys)


@pytest.mark.parametrize("chip", CHIPS)
def test_the_executor_the_readme_and_our_headers_pass_strictly(chip, tmp_path, capsys):
    blocks = re.findall(r"```cpp\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    (readme,) = [block for block in blocks if "TILESTITCH_KERNEL" in block]
    executor = (ROOT / "src/ascend/aicore/executor.cpp").read_text()
    types = ["float", "half", "bfloat16_t", "int8_t", "int16_t", "int32_t", "int64_t"]
    parameters = ", ".join(f"ts::Accum<{name}> a_{name}, {name} v_{name}" for name in types)
    sums = "".join(f"a_{name}.add(ts::vector_lane(), v_{name});" for name in types)
    files = {
        "mixed/executor.cpp": executor
        + 'extern "C" __global__ void tilestitch_kernel() { pipe_barrier(PIPE_ALL); }\n',
        "vector/readme.cpp": readme,
        "vector/sums.cpp": f"#include <tilestitch/kernel.h>\nTILESTITCH_KERNEL({parameters}) {{ {sums} }}\n",
    }
    hold_strictly(write(tmp_path, files), chip, capsys)

"""Tile kernels as authors meet them: compile errors, mixed kernels, faults, and use without the runtime."""

import subprocess

import numpy as np
import pytest
from folders import ROOT
from tile_folders import make_tile_folder

import tilestitch as ts

BUILD = ROOT / "build" / "release"
INCLUDES = [f"-I{BUILD / 'include'}", f"-I{BUILD / 'share/tilestitch/cpu'}"]

# y = 2 (a @ b) for each block: the cube multiplies and each lane doubles half of the rows.
MIXED = """
#include <tilestitch/kernel.h>
#include <pto/pto-inst.hpp>
using namespace pto;
template <int kRows> using Global = GlobalTensor<float, Shape<1, 1, 1, kRows, 16>, Stride<1, 1, 1, 16, 1>>;
using Pipe = TPipe<0, DIR_C2V, 1024, 2>;

TILESTITCH_KERNEL(ts::In<float> a, ts::In<float> b, ts::Out<float> ring, ts::Out<float> y, int pushes) {
  Pipe pipe(ring.data() + 512 * ts::block_index(), 0, 0);
#ifdef __DAV_CUBE__
  Tile<TileType::Mat, float, 16, 16, BLayout::ColMajor, 16, 16, SLayout::RowMajor> first, second;
  TileLeft<float, 16, 16> left;
  TileRight<float, 16, 16> right;
  TileAcc<float, 16, 16> product;
  TASSIGN(first, 0), TASSIGN(second, 1024), TASSIGN(left, 0), TASSIGN(right, 0), TASSIGN(product, 0);
  Global<16> from_a(a.data() + 256 * ts::block_index()), from_b(b.data());
  TLOAD(first, from_a), TLOAD(second, from_b);
  pipe_barrier(PIPE_ALL), TMOV(left, first), TMOV(right, second);
  pipe_barrier(PIPE_ALL), TMATMUL(product, left, right), pipe_barrier(PIPE_ALL);
  for (int i = 0; i < pushes; ++i) TPUSH<Pipe, decltype(product), TILE_UP_DOWN>(pipe, product);
#else
  Tile<TileType::Vec, float, 8, 16> part;
  for (int i = 0; i < 5; ++i) {
    TPOP<Pipe, decltype(part), TILE_UP_DOWN>(pipe, part);
    pipe_barrier(PIPE_ALL), TMULS(part, part, 2), pipe_barrier(PIPE_ALL);
    Global<8> target(y.data() + 256 * ts::block_index() + 128 * get_subblockid());
    TSTORE(target, part);
    pipe_barrier(PIPE_ALL), TFREE<Pipe, TILE_UP_DOWN>(pipe);
  }
#endif
  SYNCALL<SyncCoreType::Mix>();
}
"""

MIXED_PROGRAM = """
g.kernel("product").blocks(24)(g.input<float>("a"), g.input<float>("b"), g.temp<float>({24, 512}),
                               g.output<float>("y", {24, 16, 16}), g.scalar<int>("pushes"));
"""


@pytest.mark.parametrize("check", [False, True])
@pytest.mark.parametrize("name", ["cpu", "cpu-a5"])
def test_mixed_kernel_on_24_clusters(tmp_path, name, check):
    (make_tile_folder(tmp_path, MIXED_PROGRAM) / "mixed").mkdir()
    (tmp_path / "mixed" / "product.cpp").write_text(MIXED)
    program = ts.Device(name, threads=2, check=check).load(tmp_path)
    a = np.random.default_rng(0).integers(-9, 9, (24, 16, 16)).astype(np.float32)
    with pytest.raises(
        ts.RunError, match=r"(?s)kernel 'product'.*deadlock.*waits in TPOP at \S*product\.cpp:24"
    ):
        program(a=a, b=a[3], pushes=4)
    np.testing.assert_array_equal(program(a=a, b=a[3], pushes=5)["y"], 2 * a @ a[3])


@pytest.mark.alone
def test_the_device_outlives_faults_on_a_fibre(tmp_path):
    source = 'g.kernel("wait").blocks(4)(g.output<int32_t>("y", {64}), g.scalar<int>("fault"));'
    wait = """(ts::InOut<int32_t> y, int fault) {
      const auto descend = [](auto self, volatile char* above) -> int {
        volatile char frame[4096] = {*above};
        return frame[0] == 7 ? 0 : self(self, frame) + frame[1];
      };
      char top = 0;
      if (ts::block_index() == 2) {
        if (fault == 1) *static_cast<volatile int*>(nullptr) = 1;
        if (fault == 2) y.data()[1] = descend(descend, &top);
        if (fault == 4) pthread_exit(nullptr);
        while (fault == 3) dcci(y.data(), SINGLE_CACHE_LINE);
      }
      pto::SYNCALL();
      y.data()[16 * ts::block_index()] = 1;
    }"""
    kernel = make_tile_folder(tmp_path, source, wait=wait) / "vector" / "wait.cpp"
    kernel.write_text("#include <pthread.h>\n" + kernel.read_text())
    program = ts.Device(threads=2, timeout=0.5).load(tmp_path)
    for fault, message in [(1, "SIGSEGV"), (2, "SIGSEGV|stack"), (3, "timeout"), (4, "aborted")]:
        with pytest.raises(ts.RunError, match=message):
            program(fault=fault)
        assert program(fault=0)["y"].sum() == 4


MISTAKES = {
    "TABS(ints, ints);": "TABS does not take this element type on this chip",
    "TADD(floats, floats, ints);": "TADD takes tiles of one element type",
    "TCVT(bytes, floats, RoundMode::CAST_RINT);": "TCVT cannot convert between these element types",
    "TMATMUL(floats, floats, floats);": "takes an Acc, a Left and a Right tile",
    "Tile<TileType::Vec, float, 4096, 8> tall; TLOAD(tall, GlobalTensor<float, Shape<>, Stride<>>());": (
        "at most 4095 rows"
    ),
    "TileAcc<float, 16, 4096> wide; TSTORE(GlobalTensor<float, Shape<>, Stride<>>(), wide);": (
        "at most 4095 columns"
    ),
    "Tile<TileType::Mat, half, 16400, 16, BLayout::ColMajor, 16, 16, SLayout::RowMajor> tall;"
    "TLOAD(tall, GlobalTensor<half, Shape<>, Stride<>>());": "at most 16384 rows",
    "TIMG2COL(floats, floats);": "TIMG2COL fills a TileLeft",
    "Tile<TileType::Vec, float, 8, 5> ragged;": "is a multiple of 32 bytes",
    "TASSIGN<192 * 1024>(floats);": "ends beyond the chip's buffer",
}


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_mistakes_stop_the_compile_with_a_plain_message(compiler):
    source = "#include <pto/pto-inst.hpp>\nusing namespace pto;\n"
    for type_name, name in [("float", "floats"), ("int32_t", "ints"), ("int8_t", "bytes")]:
        source += f"Tile<TileType::Vec, {type_name}, 8, 32> {name};\n"
    source += "".join(f"void mistake{n}() {{\n{line}\n}}\n" for n, line in enumerate(MISTAKES))
    command = [compiler, "-std=c++17", "-fsyntax-only", *INCLUDES, "-xc++", "-"]
    errors = subprocess.run(command, input=source, capture_output=True, text=True).stderr
    errors = "\n".join(line for line in errors.splitlines() if "error" in line)
    assert [message for message in MISTAKES.values() if message not in errors] == []


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_a_kernel_runs_without_the_runtime(compiler, tmp_path):
    source = """
    #include <pto/pto-inst.hpp>
    using namespace pto;
    template <class T> using Row = GlobalTensor<T, Shape<1, 1, 1, 1, 2>, Stride<1, 1, 1, 2, 1>>;
    int main() {
      float wide[] = {3e38F, 257};
      bfloat16_t narrow[2];
      Tile<TileType::Vec, float, 1, 16, BLayout::RowMajor, 1, 2> from;
      Tile<TileType::Vec, bfloat16_t, 1, 16, BLayout::RowMajor, 1, 2> to;
      TASSIGN(from, 0), TASSIGN(to, 64);
      TLOAD(from, Row<float>(wide)), TCVT(to, from, RoundMode::CAST_ROUND);
      TSTORE(Row<bfloat16_t>(narrow), to);
      return narrow[0] > 2.9e38F && narrow[0] < 3.1e38F && narrow[1] == 258 ? 42 : 1;
    }"""
    link = [
        f"-L{BUILD / 'lib'}",
        "-ltilestitch_tiles",
        f"-Wl,-rpath,{BUILD / 'lib'}",
        "-o",
        tmp_path / "main",
    ]
    command = [compiler, "-std=c++17", "-Wall", "-Wextra", "-Werror", *INCLUDES, "-xc++", "-", *link]
    subprocess.run(command, input=source, text=True, check=True)
    assert subprocess.run(tmp_path / "main").returncode == 42

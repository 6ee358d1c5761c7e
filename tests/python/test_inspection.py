"""Finding a wrong number: `stop_at_nan` and `dump`."""

import json
import re

import ml_dtypes
import numpy as np
import pytest
from folders import command
from safetensors.numpy import load_file
from tile_folders import make_tile_folder

import tilestitch as ts

COMMON = """#include <tilestitch/kernel.h>
#include <pto/pto-inst.hpp>
using namespace pto;
template <class T, int kRows>
using Global = GlobalTensor<T, Shape<1, 1, 1, kRows, 16>, Stride<1, 1, 1, 16, 1>>;
#define STEP(call) call; pipe_barrier(PIPE_ALL)
"""
KERNELS = {
    # The first root makes a NaN that is never stored.
    "vector/root": """TILESTITCH_KERNEL(ts::In<float> x, float shift, ts::Out<bfloat16_t> y) {
  Tile<TileType::Vec, float, 4, 16> a, b;
  Tile<TileType::Vec, bfloat16_t, 4, 16> narrow;
  TASSIGN(a, 0); TASSIGN(b, 0x100); TASSIGN(narrow, 0x200);
  Global<float, 4> from(x.data());
  Global<bfloat16_t, 4> to(y.data());
  STEP(TLOAD(a, from));
  STEP(TEXPANDS(b, -1.0f));
  STEP(TSQRT(b, b));
#line 100
  STEP(TSQRT(b, a));
  STEP(TADDS(a, b, shift));
  STEP(TCVT(narrow, a, RoundMode::CAST_RINT));
  STEP(TSTORE(to, narrow));
}""",
    "vector/twice": """TILESTITCH_KERNEL(ts::InOut<float> x) {
  Tile<TileType::Vec, float, 4, 16> a;
  TASSIGN(a, 0);
  Global<float, 4> rows(x.data());
  STEP(TLOAD(a, rows));
  STEP(TADD(a, a, a));
  STEP(TSTORE(rows, a));
}""",
    # The logarithm makes a NaN of a negative number, and the root of one below 1. Only row 1 is stored.
    "vector/routes": """TILESTITCH_KERNEL(ts::In<float> x, ts::Out<float> y, int route) {
  Tile<TileType::Vec, float, 2, 16> a;
  Tile<TileType::Vec, float, 1, 16> row, b;
  Tile<TileType::Vec, int32_t, 1, 16> indices, work;
  TASSIGN(a, 0); TASSIGN(row, 0x40); TASSIGN(b, 0x100); TASSIGN(indices, 0x200); TASSIGN(work, 0x300);
  Global<float, 2> from(x.data());
  Global<float, 1> to(y.data());
  STEP(TLOAD(a, from));
  STEP(TEXPANDS(indices, 3));
  STEP(TEXPANDS(b, -1.0f));
  STEP(TSQRT(b, b));
  STEP(TSTORE(to, b));
  STEP(TLOG(a, a));
#line 300
  STEP(TSQRT(a, a));
  if (route == 0) TMOV(b, row);
  if (route == 1) TGATHER(b, row, indices, work);
  if (route == 2) TEXPANDS(b, row.GetValue(3));
  pipe_barrier(PIPE_ALL);
  if (route == 3) copy_ubuf_to_gm(y.data(), row.data(), 0, 1, 2, 0, 0);
  else TSTORE(to, b);
  pipe_barrier(PIPE_ALL);
}""",
    "vector/first": """TILESTITCH_KERNEL(ts::In<float> x, ts::InOut<float> y) {
  *y.data() = *x.data() - *x.data();
}""",
    "mixed/square": """TILESTITCH_KERNEL(ts::In<float> x, ts::InOut<int32_t> ring, ts::Out<float> y) {
  using Pipe = TPipe<0, DIR_C2V, 16 * 16 * sizeof(float), 2>;
  Pipe pipe(ring.data(), 0, 0);
#ifdef __DAV_CUBE__
  Tile<TileType::Mat, float, 16, 16, BLayout::ColMajor, 16, 16, SLayout::RowMajor> staged;
  TileLeft<float, 16, 16> left;
  TileRight<float, 16, 16> right;
  TileAcc<float, 16, 16> product;
  TASSIGN(staged, 0); TASSIGN(left, 0); TASSIGN(right, 0); TASSIGN(product, 0);
  Global<float, 16> from(x.data());
  STEP(TLOAD(staged, from));
  STEP(TMOV(left, staged));
  STEP(TMOV(right, staged));
#line 200
  STEP(TMATMUL(product, left, right));
  TPUSH<Pipe, decltype(product), TileSplitAxis::TILE_UP_DOWN>(pipe, product);
#else
  Tile<TileType::Vec, float, 8, 16> part;
  TPOP<Pipe, decltype(part), TileSplitAxis::TILE_UP_DOWN>(pipe, part);
  pipe_barrier(PIPE_ALL);
  Global<float, 8> to(y.data() + get_subblockid() * 8 * 16);
  STEP(TSTORE(to, part));
  TFREE<Pipe, TileSplitAxis::TILE_UP_DOWN>(pipe);
#endif
  pipe_barrier(PIPE_ALL);
}""",
}
PROGRAM = """auto x = g.inout<float>("x");
  const int way = g.scalar<int>("way");
  auto y = way == 1 ? g.temp<bfloat16_t>({16, 16}) : g.output<bfloat16_t>("y", {16, 16});
  for (int row = 0; way < 2 && row < 16; row += 4)
    g.kernel("root")(x.slice(0, row, row + 4), 0.5, y.slice(0, row, row + 4));
  if (way == 2) g.kernel("twice")(x.slice(0, 4, 8));
  if (way == 3) g.kernel("first")(x[1], x.transpose(0, 1).slice(0, 2, 8, 2).slice(1, 2, 16));
  if (way == 4) g.kernel("square")(x, g.zeros<int32_t>({512}), g.output<float>("z", {16, 16}));
  if (way > 4) g.kernel("routes")(x, g.output<float>("z", {16}), way - 5);"""
ROOTS, IN_SCRATCH, IN_PLACE, PLAIN, MIXED = range(5)

DEVICES = {"threads": {"threads": 4}, "check": {"check": True}, "emulated": {"name": "a2a3", "emulate": True}}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = make_tile_folder(tmp_path_factory.mktemp("inspected"), PROGRAM)
    (folder / "common.h").write_text("")
    (folder / "mixed").mkdir()
    for name, text in KERNELS.items():
        (folder / f"{name}.cpp").write_text(COMMON + text)
    return folder


@pytest.fixture(scope="module", params=DEVICES)
def stopping(request, folder):
    return ts.Device(stop_at_nan=True, **DEVICES[request.param]).load(folder, replay=True)


def ones(**changes):
    x = np.ones((16, 16), np.float32)
    for place, value in changes.items():
        x[tuple(map(int, place.split("_")[1:]))] = value
    return x


def failure(program, way, x, **files):
    with pytest.raises(ts.RunError) as raised:
        program.run({"x": x, "way": way}, **files)
    assert raised.value.code == "nan"
    return str(raised.value)


def test_it_stops_at_the_first_task_and_names_the_instruction(stopping):
    message = failure(stopping, ROOTS, ones(at_6_5=-1, at_7_0=-1, at_13_0=-1))
    assert message.startswith(
        "kernel 'root' (task 1, called at program.cpp:5) wrote a NaN to argument 3 ('y') "
    )
    assert "at [2, 5], which is y[6, 5]. TSQRT at vector/root.cpp:100 made it" in message
    assert float(stopping(x=ones(), way=ROOTS)["y"][0, 0]) == 1.5


def test_it_stops_again_in_the_same_scratch(stopping):
    for _ in range(2):
        assert "(scratch from program.cpp:3) at [0, 1]. TSQRT" in failure(
            stopping, IN_SCRATCH, ones(at_0_1=-1)
        )


@pytest.mark.parametrize(("way", "argument"), [(ROOTS, 3), (IN_PLACE, 1)])
def test_a_nan_that_was_given_is_blamed_on_no_instruction(stopping, way, argument):
    message = failure(stopping, way, ones(at_5_3=np.nan))
    assert f"wrote a NaN to argument {argument}" in message and "made it" not in message
    assert "It was given one in argument 1 ('x') at [1, 3], which is x[5, 3]" in message


@pytest.mark.parametrize("route", range(4), ids=["move", "gather", "scalar", "intrinsic"])
def test_the_maker_is_that_of_the_very_nan_that_was_stored_last(stopping, route):
    way = MIXED + 1 + route
    for other in (-1, np.nan):
        assert "TSQRT at vector/routes.cpp:300 made it" in failure(
            stopping, way, ones(at_0_3=other, at_1_3=0.5)
        )
    assert "It was given one" in failure(stopping, way, ones(at_0_3=-1, at_1_3=np.nan))


def test_plain_code_is_caught_but_not_a_nan_that_it_leaves_alone(stopping):
    assert np.isnan(stopping(x=ones(at_9_4=np.nan), way=PLAIN)["x"][9, 4])
    message = failure(stopping, PLAIN, ones(at_1_0=np.inf))
    assert "argument 2 ('x') at [0, 0], which is x[2, 2]. Dump task 0" in message


def test_a_nan_is_followed_from_the_cube_to_a_vector_core(stopping):
    message = failure(stopping, MIXED, ones(at_9_1=np.inf, at_1_4=0))
    assert "argument 3 ('z') at [9, 4]. TMATMUL at mixed/square.cpp:200 made it" in message
    assert "made it" not in failure(stopping, MIXED, ones(at_9_1=np.nan))


@pytest.mark.parametrize("device", ["threads", "emulated"])
def test_a_dump_has_each_argument_before_and_after(folder, device, tmp_path):
    program = ts.Device(**DEVICES[device]).load(folder, replay=True)
    x = np.arange(256, dtype=np.float32).reshape(16, 16)
    files = {1: tmp_path / "one.npz", 3: str(tmp_path / "three.safetensors")}
    y = program(x=x, way=ROOTS)["y"]
    program.run({"x": x, "way": IN_SCRATCH}, dump=files)
    for dump, rows in [(np.load(files[1]), slice(4, 8)), (load_file(files[3]), slice(12, 16))]:
        assert set(dump) - {"version"} == {"arg1.before", "arg1.after", "arg2", "arg3.before", "arg3.after"}
        assert dump["arg2"] == 0.5 and not dump["arg3.before"].astype(np.float32).any()
        np.testing.assert_array_equal(dump["arg1.before"], x[rows])
        np.testing.assert_array_equal(dump["arg3.after"].astype(np.float32), y[rows].astype(np.float32))
    assert np.load(files[1])["version"] == 1
    assert load_file(files[3])["arg3.after"].dtype == ml_dtypes.bfloat16

    before = x.T[2:8:2, 2:].copy()
    program.run({"x": x, "way": PLAIN}, dump={0: files[1]})
    np.testing.assert_array_equal(np.load(files[1])["arg2.before"], before)
    np.testing.assert_array_equal(np.load(files[1])["arg2.after"], x.T[2:8:2, 2:])


def test_a_dump_adds_nothing_to_the_graph(folder, tmp_path):
    program, graphs = ts.Device().load(folder), []
    for dump in ({}, {2: tmp_path / "task.npz"}):
        program.run({"x": ones(), "way": ROOTS}, graph=tmp_path / "graph.json", dump=dump)
        graphs.append(json.loads((tmp_path / "graph.json").read_text()))
    assert graphs[0] == graphs[1]


@pytest.mark.parametrize(
    ("dump", "message"),
    [
        ({4: "a.npz"}, "no task 4 to dump: the run had 4"),
        ({0: "a.txt"}, "must end in .npz or .safetensors"),
        ({0: "a.npz", 1: "a.npz"}, "tasks 0 and 1 would both be dumped"),
        ({0: "absent/a.npz"}, "there is no folder"),
        ({-1: "a.npz"}, "dict of task numbers and files"),
        ("a.npz", "dict of task numbers and files"),
    ],
)
def test_a_wrong_dump_is_refused(folder, dump, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ts.ArgumentError, match=re.escape(message)):
        ts.Device().load(folder).run({"x": ones(), "way": ROOTS}, dump=dump)
    assert not list(tmp_path.iterdir())


def test_the_command_line_dumps_the_task_that_it_stops_at(folder, tmp_path):
    np.save(tmp_path / "x.npy", ones(at_4_0=-1))
    words = ["run", folder, "x=x.npy", "way=0", "--stop-at-nan", "--dump"]
    done = command(*words, "1=task.npz", cwd=tmp_path)
    assert done.returncode == 1 and "TSQRT at vector/root.cpp:100" in done.stderr
    assert np.isnan(np.load(tmp_path / "task.npz")["arg3.after"][0, 0])
    done = command(*words, "root=task.npz", cwd=tmp_path)
    assert done.returncode == 2 and "the number of a task" in done.stderr

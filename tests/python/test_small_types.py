"""Tensors of 8-bit floats and of 4-bit values, as a program's arguments."""

import json
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from test_layouts import Exported
from tile_folders import make_tile_folder

import tilestitch as ts
from tilestitch import _files
from tilestitch._cli import main

PROGRAM = """
const auto widen = [&](const char* kernel, const auto& x, const auto& copy) {
  g.kernel(kernel)(x, copy, g.output<float>("y", {2, 64}));
};
const int kind = g.scalar<int>("kind");
if (kind == 0) widen("e4m3", g.input<float8_e4m3_t>("x"), g.output<float8_e4m3_t>("copy", {2, 64}));
if (kind == 1) widen("e2m1", g.input<float4_e2m1x2_t>("x"), g.output<float4_e2m1x2_t>("copy", {2, 32}));
if (kind == 2) g.kernel("swap")(g.inout<ts::int4x2_t>("x"));
if (kind == 3) g.input<hifloat8_t>("x"), g.output<hifloat8_t>("copy", {3});
"""

WIDEN = """(ts::In<TYPE> x, ts::Out<TYPE> copy, ts::Out<float> y) {
  using namespace pto;
  Tile<TileType::Vec, TYPE, 1, 128> small;
  Tile<TileType::Vec, WIDE, 1, 128> wide;
  Tile<TileType::Vec, float, 1, 128> floats;
  TASSIGN(small, 0), TASSIGN(wide, 1024), TASSIGN(floats, 2048);
  using Row = Shape<1, 1, 1, 1, 128>;
  using Dense = Stride<128, 128, 128, 128, 1>;
  GlobalTensor<TYPE, Row, Dense> from(x.data()), back(copy.data());
  GlobalTensor<float, Row, Dense> to(y.data());
  TLOAD(small, from), pipe_barrier(PIPE_ALL);
  TCVT(wide, small, RoundMode::CAST_NONE), pipe_barrier(PIPE_ALL);
  TCVT(floats, wide, RoundMode::CAST_NONE), pipe_barrier(PIPE_ALL);
  TSTORE(to, floats), TSTORE(back, small), pipe_barrier(PIPE_ALL);
}"""

SWAP = """(ts::InOut<pto::int4b_t> x) {
  for (int64_t i = 0; i < x.size(); ++i)
    x.data()[i].storage = x.data()[i].storage << 4 | x.data()[i].storage >> 4;
}"""

# Whole numbers, since TCVT from float to float rounds to them. Both types hold these.
VALUES = np.random.default_rng(0).choice([0, 1, -2, 3, -4, 6], (2, 64)).astype(np.float32)
KINDS = [(0, ml_dtypes.float8_e4m3fn), (1, ml_dtypes.float4_e2m1fn)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return make_tile_folder(
        tmp_path_factory.mktemp("small"),
        PROGRAM,
        e4m3=WIDEN.replace("TYPE", "float8_e4m3_t").replace("WIDE", "float"),
        e2m1=WIDEN.replace("TYPE", "float4_e2m1x2_t").replace("WIDE", "bfloat16_t"),
        swap=SWAP,
    )


@pytest.fixture(scope="module")
def device():
    return ts.Device("cpu-a5", check=True)


@pytest.fixture(scope="module")
def program(device, folder):
    return device.load(folder)


def packed(values):
    codes = values.astype(ml_dtypes.float4_e2m1fn).view(np.uint8)
    return codes[:, 0::2] + 16 * codes[:, 1::2]


@pytest.mark.parametrize(("kind", "dtype"), KINDS)
def test_arrays_go_in_and_come_out_with_their_values(device, program, kind, dtype):
    x = VALUES.astype(dtype)
    resident = device.tensor(x)
    assert (resident.shape, resident.dtype, resident.numpy().tobytes()) == (x.shape, x.dtype, x.tobytes())
    for given in (x, np.asfortranarray(x), resident):
        results = program(x=given, kind=kind)
        assert results["y"].tolist() == VALUES.tolist()
        assert results["copy"].dtype == dtype
        assert results["copy"].astype(np.float32).tolist() == VALUES.tolist()


def test_packed_bytes_and_dlpack(program):
    eight = Exported(VALUES.astype(ml_dtypes.float8_e4m3fn).view(np.uint8), code=10)
    four = Exported(packed(VALUES), code=17, bits=4, lanes=2)
    for kind, x in ((0, eight), (1, four), (1, packed(VALUES))):
        assert program(x=x, kind=kind)["y"].tolist() == VALUES.tolist()
    assert program(x=np.zeros(3, np.uint8), kind=3)["copy"].dtype == np.uint8


def test_an_in_out_of_4_bit_values_is_updated_in_place(program):
    x = np.array([[-8, 7, 1, -1]], ml_dtypes.int4)
    assert program(x=x, kind=2)["x"] is x
    assert x.astype(int).tolist() == [[7, -8, -1, 1]]


@pytest.mark.parametrize(
    ("kind", "x", "message"),
    [
        (0, VALUES.astype(ml_dtypes.float8_e5m2), "must hold float8_e4m3fn, but it holds float8_e5m2"),
        (0, np.zeros((2, 64), np.uint8), "must hold float8_e4m3fn, but it holds uint8"),
        (0, VALUES.astype(ml_dtypes.float8_e4m3fnuz), "holds float8_e4m3fnuz, which no kernel takes"),
        (1, np.zeros((2, 63), ml_dtypes.float4_e2m1fn), "last axis must have an even length"),
        (3, VALUES, "or pass its bytes as uint8"),
        (np.array(1, ml_dtypes.float8_e4m3fn), VALUES, "'kind' .* must be a number"),
    ],
)
def test_other_types_are_refused(program, kind, x, message):
    with pytest.raises(ts.ArgumentError, match=message):
        program(x=x, kind=kind)


@pytest.mark.parametrize(("kind", "name"), [(0, "F8_E4M3"), (1, "F4")])
def test_safetensors_carry_them(folder, tmp_path, monkeypatch, capsys, kind, name):
    monkeypatch.chdir(tmp_path)
    data = (packed(VALUES) if kind else VALUES.astype(ml_dtypes.float8_e4m3fn)).tobytes()
    header = json.dumps({"x": {"dtype": name, "shape": [2, 64], "data_offsets": [0, len(data)]}}).encode()
    Path("x.safetensors").write_bytes(len(header).to_bytes(8, "little") + header + data)
    run = ["run", str(folder), "--device", "cpu-a5", f"kind={kind}"]
    assert main([*run, "x.safetensors", "--out", "first.safetensors"]) == 0
    assert data in Path("first.safetensors").read_bytes()
    assert main([*run, "x.safetensors", "--out", "second.npz"]) == 2
    assert "cannot hold; name second.safetensors" in capsys.readouterr().err
    assert not Path("second.npz").exists()

    first = _files.read(Path("first.safetensors"))
    assert first["y"].tolist() == first["copy"].astype(np.float32).tolist() == VALUES.tolist()
    assert first["copy"].dtype == (ml_dtypes.float4_e2m1fn if kind else ml_dtypes.float8_e4m3fn)


def test_a_format_that_loses_a_type_says_so(tmp_path):
    halves, nibbles = VALUES.astype(ml_dtypes.bfloat16), np.array([1, -2], ml_dtypes.int4)
    with pytest.warns(ts.Warning, match=r"bfloat16.*name .*out\.safetensors"):
        _files.write(tmp_path / "out.npz", {"y": halves})
    with pytest.warns(ts.Warning, match="no format has int4"):
        _files.write(tmp_path / "out.safetensors", {"y": halves, "z": nibbles})
    for suffix in _files.COLLECTIONS:
        y = _files.read(tmp_path / f"out{suffix}")["y"]
        assert y.dtype == halves.dtype and np.array_equal(y, halves)

"""What a caller passes to a program, and what a program passes to a kernel."""

import gc
import mmap
import re
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from folders import COLUMN_SUMS, UPDATE, line_of, make_folder

import tilestitch as ts

TYPES = {
    "float": np.float32,
    "half": np.float16,
    "bfloat16_t": ml_dtypes.bfloat16,
    "bool": np.bool_,
    "int8_t": np.int8,
    "uint16_t": np.uint16,
    "int32_t": np.int32,
    "uint64_t": np.uint64,
}


class OnlyDLPack:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


@pytest.fixture(scope="module")
def device():
    return ts.Device()


@pytest.fixture(scope="module")
def update(device, tmp_path_factory):
    """y = 2 x + y and out = 2 x, for the type with this index."""
    program = "".join(
        f"""if (g.scalar<int>("type") == {index}) {{
          auto x = g.input<{name}>("x");
          std::vector<int64_t> shape;
          for (int axis = 0; axis < x.rank(); ++axis) shape.push_back(x.shape(axis));
          g.kernel("update_{name}")(x, g.output<{name}>("out", shape));
          g.kernel("update_{name}")(x, g.inout<{name}>("y"));
        }}"""
        for index, name in enumerate(TYPES)
    )
    kernels = {f"update_{name}": UPDATE.replace("ELEMENT", name) for name in TYPES}
    return device.load(make_folder(tmp_path_factory.mktemp("update"), program, headers=["vector"], **kernels))


@pytest.fixture(scope="module")
def sums(device):
    return device.load(COLUMN_SUMS, constants={"columns": 4})


@pytest.mark.parametrize(("index", "dtype"), list(enumerate(TYPES.values())))
def test_each_element_type_goes_in_and_out(update, device, index, dtype):
    x = np.arange(6).reshape(2, 3).astype(dtype)
    y = np.ones_like(x)
    results = update(type=index, x=x, y=y)
    assert results["y"] is y
    assert results["out"].dtype == dtype
    np.testing.assert_array_equal(results["out"], x + x)
    np.testing.assert_array_equal(y, x + x + np.ones_like(x))
    np.testing.assert_array_equal(device.tensor(x).numpy(), x, strict=True)


def misaligned(array):
    copy = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


LAYOUTS = {
    "Fortran": np.asfortranarray,
    "big-endian": lambda array: array.astype(">f4"),
    "backwards": lambda array: array[::-1, :, ::-1],
    "stepped": lambda array: array[:, ::2, ::3],
    "padded rows": lambda array: array[:, 1:, :3],
    "misaligned": misaligned,
    "empty": lambda array: array[:, :0],
    "rank 0": lambda array: array[1, 2, 3, ...],
    "rank 5": lambda array: array.reshape(2, 3, 1, 2, 2),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_gives_the_clean_result(update, layout):
    x, y = (LAYOUTS[layout](np.arange(n, n + 24, dtype=np.float32).reshape(2, 3, 4)) for n in (0, 50))
    expected = 2 * x + y
    np.testing.assert_array_equal(update(type=0, x=x, y=y)["out"], 2 * x)
    np.testing.assert_array_equal(y, expected)


def test_read_only_and_broadcast_arrays_are_inputs_only(update):
    x = np.broadcast_to(np.float32([1, 2, 3]), (2, 3))
    assert update(type=0, x=x, y=np.zeros((2, 3), np.float32))["y"].tolist() == [[2, 4, 6]] * 2
    for y in (x, OnlyDLPack(x)):
        with pytest.raises(ts.ArgumentError, match=r"'y'.*read-only"):
            update(type=0, x=x, y=y)


def test_overlapping_arguments_see_each_other(update):
    memory = np.arange(8, dtype=np.float32)
    expected = memory.copy()
    for i in range(3):
        expected[2 * i + 2] += 2 * expected[2 * i]
    results = update(type=0, x=memory[0:6:2], y=memory[2::2])
    assert results["out"].tolist() == [0, 4, 8]
    np.testing.assert_array_equal(memory, expected)
    assert update.stats.edges == 1


ROWS = """auto add = g.kernel("add");
  auto sum = g.inout<float>("sum");
  add(g.input<float>("a"), sum);
  add(g.input<float>("b"), sum);
  if (g.scalar<bool>("late")) g.inout<float>("c");"""
ADD_ROWS = """(ts::In<float> x, ts::InOut<float> sum) {
  for (int i = 0; i < 9; ++i) sum.data()[i] += x.data()[i / 3 * x.stride(0) + i % 3];
}"""


@pytest.mark.parametrize("replay", [False, True])
def test_inputs_that_overlap_still_have_contiguous_rows(device, tmp_path, replay):
    program = device.load(make_folder(tmp_path, ROWS, add=ADD_ROWS), replay=replay)
    x = np.arange(9, dtype=np.float32).reshape(3, 3)
    for a, b in [(x, x.T), (x.T, x.T), (x[:, ::-1], x), (x, x.T)]:
        np.testing.assert_array_equal(program(a=a, b=b, sum=np.zeros_like(x), late=False)["sum"], a + b)
    with pytest.raises(ts.RunError, match=r"program.cpp:5: 'c' overlaps .* before the first kernel call"):
        program(a=x, b=x, c=x.T, sum=np.zeros_like(x), late=True)


def test_tensors_are_not_copied(device, tmp_path):
    program = 'g.kernel("where")(g.input<float>("x"), g.output<uint64_t>("address", {}));'
    kernel = "(ts::In<float> x, ts::Out<uint64_t> to) { *to.data() = reinterpret_cast<uint64_t>(x.data()); }"
    where = device.load(make_folder(tmp_path, program, where=kernel))
    x = np.zeros((4, 8), np.float32)[1:, 2:5]
    assert where(x=x)["address"] == where(x=OnlyDLPack(x))["address"] == x.ctypes.data


def test_a_device_tensor_keeps_its_updates(update, device):
    y = device.tensor(np.ones((3, 2), np.float32).T)
    assert (y.shape, y.dtype) == ((2, 3), np.float32)
    assert repr(y) == "DeviceTensor(shape=(2, 3), dtype=float32)"
    with pytest.raises(TypeError, match="numpy"):
        np.asarray(y)
    for _ in range(3):
        assert update(type=0, x=device.tensor(np.ones((2, 3), np.float32)), y=y)["y"] is y
    assert y.numpy().tolist() == [[7] * 3] * 2
    with pytest.raises(ts.ArgumentError, match="another device"):
        update(type=0, x=ts.Device().tensor(np.ones((2, 3), np.float32)), y=y)


def test_device_tensors_that_share_huge_pages_are_freed_one_by_one():
    device = ts.Device(threads=1)
    sizes = np.random.default_rng(0).integers(30_000, 2_000_000, 40)
    tensors = {size: device.tensor(np.arange(size, dtype=np.int32)) for size in sizes}

    def resident_bytes():
        return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE

    before = resident_bytes()
    for size in sizes[::2]:
        del tensors[size]
    assert before - resident_bytes() > 0.9 * 4 * sizes[::2].sum()
    del device
    gc.collect()
    for size, tensor in tensors.items():
        assert np.array_equal(tensor.numpy(), np.arange(size))


def test_results_and_programs_outlive_their_makers():
    program = ts.Device().load(COLUMN_SUMS, constants={"columns": 4})
    gc.collect()
    total = program(x=np.ones((130, 4), np.float32), scale=0.5)["total"]
    assert (program.stats.tasks, program.stats.edges, program.stats.replayed) == (3, 0, False)
    del program
    gc.collect()
    assert total.tolist() == [65] * 4


@pytest.mark.parametrize("scale", [2, 2.0, np.float64(2), np.int8(2), np.array(2.0), ml_dtypes.bfloat16(2)])
def test_a_scalar_may_have_any_numeric_type(sums, scale):
    assert sums(x=np.ones((1, 4), np.float32), scale=scale)["total"].tolist() == [2] * 4


X = np.ones((1, 4), np.float32)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": X}, "missing argument 'scale', a scalar of float32 (program.cpp:"),
        ({"x": X, "scael": 1}, "'scael' was given: did you mean 'scale'?"),
        ({"x": X, "scale": 1, "scales": 1}, "takes no argument 'scales'; did you mean 'scale'?"),
        ({"x": X.astype(np.float64), "scale": 1}, "must hold float32, but it holds float64"),
        ({"x": X.astype(np.complex64), "scale": 1}, "'x' holds complex64"),
        ({"x": X.astype(object), "scale": 1}, "'x' holds object"),
        ({"x": X.reshape(1, 1, 1, 1, 1, 4), "scale": 1}, "has 6 axes"),
        ({"x": 1.0, "scale": 1}, "must be a tensor of float32, not a number"),
        ({"x": [[1.0]], "scale": 1}, "'x' is a list"),
        ({"x": X, "scale": X}, "must be a number, not a tensor"),
        ({"x": X, "scale": None}, "'scale' is a NoneType"),
        ({"x": X, "scale": 1e300}, "1e+300 is out of range for float32"),
        ({"x": X, "scale": 10**400}, "out of range"),
    ],
)
def test_a_bad_argument_is_named(sums, arguments, message):
    with pytest.raises(ts.ArgumentError, match=re.escape(message)):
        sums(**arguments)


def test_arguments_go_by_name_and_override_spare_ones(sums):
    with pytest.raises(ts.ArgumentError, match="by name"):
        sums(X, 1)
    for arguments in ([X], None):
        with pytest.raises(ts.ArgumentError, match="must be a dict"):
            sums.run(arguments)
    assert sums.run({"scale": 3}, spare={"x": X, "scale": 1, "unused": 0})["total"].tolist() == [3] * 4


def test_integers_must_fit_exactly(device, tmp_path):
    program = """auto out = g.output<uint64_t>("out", {2});
      g.kernel("put")(out[0], g.scalar<uint64_t>("wide"));
      g.kernel("put")(out[1], g.scalar<int8_t>("narrow") + 128);"""
    put = device.load(
        make_folder(tmp_path, program, put="(ts::Out<uint64_t> to, uint64_t n) { *to.data() = n; }")
    )
    assert put(wide=2**64 - 1, narrow=-128)["out"].tolist() == [2**64 - 1, 0]
    assert put(wide=2e0, narrow=True)["out"].tolist() == [2, 129]
    for wide, narrow, message in [
        (2**64, 0, "out of range for uint64"),
        (-1, 0, "-1 is out of range for uint64"),
        (0, 128, "128 is out of range for int8"),
        (0, 2.5, "2.5 is not a whole number"),
        (0, float("nan"), "not a whole number"),
    ]:
        with pytest.raises(ts.ArgumentError, match=message):
            put(wide=wide, narrow=narrow)


MISTAKES = {
    "fill(out);": "kernel 'fill' takes 2 arguments, but it was given 1",
    "fill(g.temp<int>({4}), 1);": "takes Out<float32> as argument 1, but it was given a tensor of int32",
    "fill(x[0], 1);": "the input 'x', which must not be written; declare it with g.inout",
    "fill(1, 1);": "but it was given a number",
    "fill(out, out);": "takes a scalar int16 as argument 2, but it was given a tensor",
    "fill(out, 1 << 20);": "1048576 is out of range for int16",
    "fill(ts::Tensor<float>(), 1);": "never assigned",
    "fill.blocks(-1)(out, 1);": "cannot run as -1 blocks",
    'g.kernel("fil");': "'fil': no such file is in vector/, cube/ or mixed/; did you mean 'fill'?",
    "out.slice(0, 2, 5);": "slice [2, 5) is out of range for axis 0, of extent 4",
    "out.slice(0, 0, 4, 0);": "the step is 0",
    "out[4];": "index 4 is out of range",
    "out.transpose(0, 1);": "axis 1 is out of range for a tensor of rank 1",
    "out.reshape({3});": "the view has 4 elements, but the new shape has 3",
    "g.read(out);": "the view has 4 elements, not 1",
    "g.temp<float>({-1});": "negative extent",
    "g.temp<float>({1LL << 48});": "1125899906842624 bytes asked for, with 16 bytes in use",
    "g.temp<float>({1LL << 40, 1LL << 40});": "out of memory",
    'g.output<int>("out", {1});': "two results are named 'out'",
    'g.inout<float>("x");': "both as an input and as an in-out",
}


def test_a_mistake_in_the_program_gives_its_line(device, tmp_path):
    program = 'auto x = g.input<float>("x"); auto out = g.output<float>("out", {4});\n'
    program += 'auto fill = g.kernel("fill"); const int mistake = g.scalar<int>("mistake");\n'
    program += 'g.require(mistake >= 0, "mistake must not be negative");\n'
    program += "".join(f"if (mistake == {index}) {text}\n" for index, text in enumerate(MISTAKES))
    program += "fill.blocks(0)(out, 8); fill.blocks(4)(out, 7);"
    fill = "(ts::Out<float> to, int16_t n) { to.data()[ts::block_index()] = n * ts::block_count(); }"
    loaded = device.load(make_folder(tmp_path, program, fill=fill))
    for index, message in enumerate(MISTAKES.values()):
        line = line_of(program, f"mistake == {index})")
        with pytest.raises(ts.RunError, match=f"^{line}: .*{re.escape(message)}"):
            loaded(x=X, mistake=index)
    with pytest.raises(ts.ArgumentError, match=r"mistake must not be negative \(program.cpp:3\)"):
        loaded(x=X, mistake=-1)
    assert loaded(x=X, mistake=99)["out"].tolist() == [28] * 4


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("gpu", {}, "unknown device 'gpu'"),
        ("a5:x", {}, "the id must be a number"),
        ("cpu", {"threads": 0}, "threads must be"),
        ("cpu", {"timeout": -1}, "timeout must be"),
        ("cpu", {"emulate": True}, "a2a3 or a5"),
    ],
)
def test_a_bad_device_is_refused(name, options, message):
    with pytest.raises(ts.ArgumentError, match=message):
        ts.Device(name, **options)

"""Arguments of any layout, over any bytes, give NumPy's result or a refusal that says why."""

import itertools
import os
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from cann import tensor_in
from folders import UPDATE, make_folder

import tilestitch as ts

# Steps run in this order: y += 2 x, then z += 2 y, then w += 2 w. With `strided` unset they are done by
# kernels that take contiguous rows for granted.
PROGRAM = """auto x = g.input<int32_t>("x");
  auto y = g.inout<int32_t>("y");
  auto z = g.inout<int32_t>("z");
  auto w = g.inout<int16_t>("w");
  auto update = g.kernel(g.scalar<bool>("strided") ? "update" : "update_tiles");
  const int ending = g.scalar<int>("ending");
  update(x, y);
  update(y, z);
  g.kernel("update_narrow")(w, w);
  if (ending != 0) g.kernel("end")(y, z, w, ending);"""
UPDATE_TILES = """(ts::In<int32_t> x, ts::InOut<int32_t> y) {
  using namespace pto;
  using Row = GlobalTensor<int32_t, Shape<1, 1, 1, 1, DYNAMIC>, Stride<1, 1, 1, 8, 1>>;
  using Values = Tile<TileType::Vec, int32_t, 1, 8, BLayout::RowMajor, 1, DYNAMIC>;
  Values a(y.shape(1)), b(y.shape(1));
  TASSIGN(a, 0);
  TASSIGN(b, 1024);
  for (int64_t row = 0; row < y.shape(0); ++row) {
    Row from(x.data() + row * x.stride(0), {y.shape(1)}), to(y.data() + row * y.stride(0), {y.shape(1)});
    TLOAD(a, from);
    TLOAD(b, to);
    pipe_barrier(PIPE_ALL);
    TADD(b, b, a);
    pipe_barrier(PIPE_ALL);
    TADD(b, b, a);
    pipe_barrier(PIPE_ALL);
    TSTORE(to, b);
    pipe_barrier(PIPE_ALL);
  }
}"""
END = """(ts::InOut<int32_t> y, ts::InOut<int32_t>, ts::InOut<int16_t>, int ending) {
  if (ending == 1) __builtin_trap();
  for (__gm__ volatile int32_t* first = y.data();;) *first = *first;
}"""
CRASH, SPIN = 1, 2
DEVICES = {"cpu": {}, "check": {"check": True}, "emulated": {"name": "a2a3", "emulate": True}}
BYTES = 384


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    # Random values overflow, which only unsigned sums may.
    wrapping = UPDATE.replace("ELEMENT(", "int32_t(0U + ").replace("ELEMENT", "int32_t")
    folder = make_folder(
        tmp_path_factory.mktemp("layouts"),
        PROGRAM,
        update=wrapping,
        update_narrow=UPDATE.replace("ELEMENT", "int16_t"),
        update_tiles=UPDATE_TILES,
        end=END,
    )
    kernel = folder / "vector" / "update_tiles.cpp"
    kernel.write_text("#include <pto/pto-inst.hpp>\n" + kernel.read_text())
    return folder


@pytest.fixture(scope="module")
def program(folder):
    return ts.Device().load(folder)


def random_view(rng, shape, size, habits):
    """The arguments of np.ndarray, without the buffer."""
    odd = rng.random(3) < habits
    while True:
        strides = size * rng.choice([-8, -2, -1, 0, 1, 1, 1, 2, 2, 3, 4, 6, 8, 8, 12, 16], 2) + odd[0]
        reaches = strides * np.maximum(np.subtract(shape, 1), 0)
        low, high = -reaches[reaches < 0].sum(), BYTES - size - reaches[reaches > 0].sum()
        offset = size * int(rng.integers(BYTES // size)) + int(odd[1])
        if low <= offset <= high:
            dtype = f"{'>' if odd[2] else '<'}i{size}"
            return {"shape": shape, "dtype": dtype, "offset": offset, "strides": tuple(strides)}


def random_views(rng):
    shape = tuple(rng.choice([0, 1, 2, 3, 4], 2, p=[0.02, 0.13, 0.35, 0.3, 0.2]))
    habits = rng.choice([0, 0, 0, 0.3, 1], 3) * [0.3, 1, 1]
    views = {name: random_view(rng, shape, 2 if name == "w" else 4, habits) for name in "xyzw"}
    if rng.random() < 0.2:
        views["x"] = views["y"]
    return views


def over(memory, views):
    return {name: np.ndarray(buffer=memory, **view) for name, view in views.items()}


def update_in_order(x, y, by_rows=False):
    for index in np.ndindex(y.shape[: 1 if by_rows else 2]):
        part = tuple(slice(i, i + 1) for i in index)
        y[part] = y[part] + 2 * x[part]


def run_in_numpy(x, y, z, w, strided=True):
    update_in_order(x, y, by_rows=not strided)
    update_in_order(y, z, by_rows=not strided)
    update_in_order(w, w)


def overlaps_itself(array):
    starts = sorted(np.dot(index, array.strides) for index in np.ndindex(array.shape))
    return bool((np.diff(starts) < array.itemsize).any())


def shares_bytes(arrays):
    pairs = itertools.combinations(arrays.values(), 2)
    return any(np.shares_memory(*pair) for pair in pairs) or any(overlaps_itself(arrays[n]) for n in "yzw")


def is_readable(array):
    return array.flags.aligned and array.dtype.isnative


@pytest.mark.parametrize("strided", [True, False], ids=["strided", "tiles"])
@pytest.mark.parametrize(("device", "cases"), [("cpu", 2500), ("check", 300), ("emulated", 200)])
def test_any_views_of_one_buffer_give_numpys_result_or_a_refusal(folder, device, cases, strided):
    program = ts.Device(**DEVICES[device]).load(folder, replay=strided)
    outcomes = Counter()
    for seed in range(cases):
        rng = np.random.default_rng(seed)
        views = random_views(rng)
        memory = rng.integers(0, 256, BYTES, np.uint8)
        before, expected = memory.copy(), memory.copy()
        run_in_numpy(**over(expected, views), strided=strided)
        arrays = over(memory, views)
        shared = shares_bytes(arrays)
        try:
            results = program(**arrays, strided=strided, ending=0)
        except ts.ArgumentError as error:
            assert shared, (seed, error)
            assert "overlap" in str(error)
            assert "pass a copy" in str(error)
            if strided:
                assert (memory == before).all(), seed
                is_plain = all(is_readable(a) and not overlaps_itself(a) for a in arrays.values())
                assert not is_plain, (seed, error)
            outcomes["refused"] += 1
            continue
        assert all(results[name] is arrays[name] for name in "yzw")
        assert (memory == expected).all(), (seed, views)
        outcomes["shared" if shared else "apart"] += 1
    assert min(outcomes[kind] for kind in ("refused", "shared", "apart")) > cases // 20, outcomes


def arguments(**given):
    shape = next(iter(given.values())).shape
    zeros = {name: np.zeros(shape, np.int16 if name == "w" else np.int32) for name in "xyzw"}
    return {**zeros, "strided": False, "ending": 0, **given}


@pytest.mark.parametrize(
    ("dtype", "offset", "x", "y"),
    [
        ("<i4", 0, lambda a: a.T, lambda a: a.T),
        (">i4", 0, lambda a: a[::-1, ::2], lambda a: a[::-1, ::2]),
        (">i4", 0, lambda a: a[:-1], lambda a: a[1:]),
        ("<i4", 1, lambda a: a[:-1], lambda a: a[1:]),
    ],
    ids=["one transpose", "one big-endian view", "big-endian neighbours", "misaligned neighbours"],
)
def test_views_that_can_share_a_copy_see_each_others_writes(program, dtype, offset, x, y):
    array = np.ndarray((4, 4), dtype, np.zeros(65, np.uint8), offset)
    array[:] = np.arange(16).reshape(4, 4)
    expected = array.copy()
    update_in_order(x(expected), y(expected), by_rows=True)
    program(**arguments(x=x(array), y=y(array)))
    np.testing.assert_array_equal(array, expected)


@pytest.mark.parametrize("device", ["cpu", "emulated"])
def test_threads_lose_no_write_to_an_in_out_that_is_copied(folder, device):
    program = ts.Device(**DEVICES[device]).load(folder)
    given = arguments(x=np.ones((4, 4), np.int32), y=np.zeros((4, 4), np.int32).T)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: program(**given), range(600)))
    assert (given["y"] == 1200).all()


def test_a_refusal_names_the_arguments_and_the_cause(program):
    array = np.zeros((4, 4), np.int32)
    broadcast = np.ndarray((4, 4), np.int32, array, 0, (0, 4))
    shifted = np.ndarray((3, 4), np.int32, array, 1)
    for x, y, message in [
        (array.T, array, r"'x' must have contiguous rows for the tile kernel 'update_tiles' \(program.cpp:7"),
        (array.view(">i4"), array, "'y' is updated in place and overlaps 'x'.* byte order"),
        (shifted, array[:3], "'y' is updated in place and overlaps 'x'.* alignment"),
        (array.copy(), broadcast, "'y' is updated in place, but its elements overlap each other"),
    ]:
        with pytest.raises(ts.ArgumentError, match=message):
            program(**arguments(x=x, y=y))


def test_large_interleaved_views_are_told_apart_within_the_work_limit(program):
    array = np.ones(3_000_000, np.int32)
    y, z = (view[:500_000].reshape(-1, 4) for view in (array[::4], array[1::6]))
    program(**arguments(y=y, z=z, w=np.zeros((1, 1), np.int16)))
    assert (z == 3).all()
    assert array.sum() == array.size + 2 * z.size


@pytest.mark.parametrize("ending", [CRASH, SPIN])
def test_copied_in_outs_keep_what_was_written_before_a_failure(folder, ending):
    memory = np.arange(BYTES, dtype=np.uint8)
    expected = memory.copy()
    views = {
        "x": {"shape": (2, 3), "dtype": "<i4", "offset": 0, "strides": (24, 8)},
        "y": {"shape": (2, 3), "dtype": ">i4", "offset": 4, "strides": (24, 8)},
        "z": {"shape": (2, 3), "dtype": "<i4", "offset": 101, "strides": (-4, 9)},
        "w": {"shape": (1, 1), "dtype": "<i2", "offset": 200},
    }
    run_in_numpy(**over(expected, views))
    arrays = over(memory, views)
    program = ts.Device(serial=True).load(folder)
    w = arrays["w"]  # It is written last, and in place.
    first = w[0, 0]

    def interrupt():
        while w[0, 0] == first:
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGINT)

    with pytest.raises(ts.RunError if ending == CRASH else KeyboardInterrupt):
        if ending == SPIN:
            threading.Thread(target=interrupt, daemon=True).start()
        program(**arrays, strided=True, ending=ending)
    np.testing.assert_array_equal(memory, expected)


def test_any_layout_can_be_put_on_a_device_or_be_a_scalar(program):
    memory = np.arange(BYTES, dtype=np.uint8)
    for seed in range(200):
        array = np.ndarray(buffer=memory, **random_view(np.random.default_rng(seed), (2, 3), 4, 0.5))
        np.testing.assert_array_equal(ts.Device(threads=1).tensor(array).numpy(), array)
    ending = np.ndarray((), ">i4", np.uint8([9, 0, 0, 0, CRASH]), 1)
    with pytest.raises(ts.RunError, match="'end'"):
        program(**arguments(x=np.zeros((1, 1), np.int32), ending=ending))


class Exported:
    """An array through DLPack, with some fields as another producer might set them."""

    def __init__(self, array, **fields):
        self.array, self.fields = array, fields

    def __dlpack__(self, **_):
        capsule = self.array.__dlpack__()
        tensor = tensor_in(capsule)
        for name, value in self.fields.items():
            setattr(tensor, name, value)
        return capsule

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


@pytest.mark.parametrize("offset", [0, 8, 3])
@pytest.mark.parametrize("fields", [{}, {"strides": None}], ids=["strides", "no strides"])
def test_dlpack_offsets_are_followed(program, offset, fields):
    memory = np.zeros(40, np.uint8)
    x = np.arange(6, dtype=np.int32).reshape(2, 3)
    y = Exported(np.ndarray((2, 3), np.int32, memory), byte_offset=offset, **fields)
    assert program(**arguments(x=x, y=y))["y"] is y
    assert memory.tobytes() == (bytes(offset) + (2 * x).tobytes()).ljust(40, b"\0")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"lanes": 4}, "'y' has elements of 4 DLPack lanes"),
        ({"data": 0}, "'y' has no memory"),
        ({"bits": 12}, "'y' holds an unknown type"),
        ({"code": 6, "bits": 32}, "'y' holds an unknown type"),
        ({"code": 4, "bits": 32}, "'y' holds an unknown type"),
    ],
)
def test_dlpack_types_that_only_look_like_ours_are_refused(program, fields, message):
    x = np.zeros((2, 3), np.int32)
    with pytest.raises(ts.ArgumentError, match=message):
        program(**arguments(x=x, y=Exported(x.copy(), **fields)))


def test_a_view_that_negates_its_memory_is_refused(program):
    x = Exported(np.ones((2, 3), np.int32))
    x.is_neg = lambda: True  # As PyTorch says it.
    with pytest.raises(ts.ArgumentError, match=r"'x' is a view that negates.*resolve_neg"):
        program(**arguments(y=np.zeros((2, 3), np.int32), x=x))

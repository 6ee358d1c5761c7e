"""Outputs in the caller's tensors, and device tensors as views and through DLPack."""

import random

import hosted
import ml_dtypes
import numpy as np
import pytest
from cann import NPU, Cann, NpuTensor, tensor_in
from folders import UPDATE, make_folder
from hosted import BOTH, DEVICES, FRESH, IN_PLACE, SAME_NAME, TWO_OUTPUTS, ones, open_device

import tilestitch as ts

X = np.arange(12, dtype=np.float32).reshape(3, 4)


@pytest.fixture(scope="module", params=DEVICES)
def device(request):
    return open_device(request.param)


@pytest.fixture(scope="module")
def program(device):
    return device.load(hosted.folder(), replay=True)


def junk(*shape, dtype=np.float32):
    return np.full(shape, 99, dtype)


VIEWS = {
    "whole": (lambda: junk(3, 4), lambda all_: all_),
    "padded": (lambda: junk(3, 6), lambda all_: all_[:, 1:5]),
    "stepped": (lambda: junk(3, 8), lambda all_: all_[:, ::2]),
    "transposed": (lambda: junk(4, 3), lambda all_: all_.T),
    "reversed": (lambda: junk(3, 4), lambda all_: all_[::-1]),
    "swapped": (lambda: junk(3, 4, dtype=">f4"), lambda all_: all_),
}


@pytest.mark.parametrize("layout", VIEWS)
def test_an_array_receives_an_output_as_fresh_memory_would(program, layout):
    make, view = VIEWS[layout]
    for turn in range(2):
        whole, expected = make(), make()
        view(expected)[...] = 2 * X
        y = view(whole)
        assert program(mode=FRESH, x=X, y=y)["y"] is y
        np.testing.assert_array_equal(whole, expected)
        assert program.stats.replayed or turn == 0


@pytest.mark.parametrize("layout", ["whole", "padded", "stepped"])
def test_a_device_tensor_receives_an_output(device, program, layout):
    make, view = VIEWS[layout]
    whole, expected = device.tensor(make()), make()
    view(expected)[...] = 2 * X
    y = view(whole)
    assert program(mode=FRESH, x=X, y=y)["y"] is y
    np.testing.assert_array_equal(whole.numpy(), expected)


@pytest.mark.parametrize("offsets", [(0, 0, 1, 1), (1, 1, 0, 0)])
def test_a_replay_delivers_its_output_wherever_in_a_cache_line_that_starts(device, program, offsets):
    count = 5 + offsets[0]  # A shape that has not been recorded.
    for offset in offsets:
        whole, expected = device.tensor(junk(16)), junk(16)
        expected[offset : offset + count] = 2
        y = whole[offset : offset + count]
        assert program(mode=FRESH, x=ones(count), y=y)["y"] is y
        np.testing.assert_array_equal(whole.numpy(), expected)
    assert program.stats.replayed


@pytest.mark.parametrize("step", [1, 2])
def test_an_output_may_overwrite_an_input(device, program, step):
    for whole in (np.arange(10, dtype=np.float32), device.tensor(np.arange(10, dtype=np.float32))):
        program(mode=FRESH, x=whole[0 : 4 * step : step], y=whole[1:5])
        values = whole if isinstance(whole, np.ndarray) else whole.numpy()
        assert values.tolist() == [0, 0, 2 * step, 4 * step, 6 * step, 5, 6, 7, 8, 9]


def read_only():
    y = junk(3, 4)
    y.flags.writeable = False
    return y


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (junk(4, 3), r"shape \[3, 4\], but its shape is \[4, 3\]"),
        (junk(12), r"its shape is \[12\]"),
        (junk(3, 4, dtype=np.int32), "must hold float32"),
        (read_only(), "receives an output, but it is read-only"),
        (np.lib.stride_tricks.as_strided(junk(4), (3, 4), (0, 4)), "overlap each other"),
        (np.lib.stride_tricks.as_strided(junk(6), (3, 4), (4, 4)), "overlap each other"),
    ],
)
def test_what_cannot_hold_an_output_is_left_alone(program, y, message):
    with pytest.raises(ts.ArgumentError, match=message):
        program(mode=FRESH, x=X, y=y)
    assert (y == 99).all()


@pytest.mark.parametrize("step", [1, 2])
def test_two_results_cannot_share_memory(program, step):
    for mode, other in ((TWO_OUTPUTS, "z"), (BOTH, "state")):
        whole = junk(8)
        with pytest.raises(ts.ArgumentError, match="receives an output, but it overlaps"):
            program(mode=mode, x=ones(4), y=whole[: 4 * step : step], **{other: whole[2:6]})
        assert (whole == 99).all()
    whole = junk(8)
    with pytest.raises(ts.ArgumentError, match="receives an output, but it overlaps"):
        program(mode=TWO_OUTPUTS, x=ones(4), y=whole[:4], z=whole[::2])
    assert (whole == 99).all()


def test_a_numpy_scalar_is_not_written_in_vain(program):
    for arguments in ({"mode": FRESH, "y": np.float32(0)}, {"mode": IN_PLACE, "state": np.float32(0)}):
        with pytest.raises(ts.ArgumentError, match="a NumPy scalar cannot change"):
            program(x=ones(), **arguments)


def test_an_input_or_a_spare_tensor_of_an_outputs_name_receives_nothing(program):
    for _ in range(2):
        w, y = ones(3), junk(7)
        assert program(mode=SAME_NAME, x=ones(3), w=w)["w"].tolist() == [2, 2, 2] and w.sum() == 3
        assert program.run({"mode": FRESH, "x": ones(1)}, spare={"y": y})["y"] == 2 and (y == 99).all()
    with pytest.raises(ts.ArgumentError, match="takes no argument 'z'"):
        program(mode=FRESH, x=ones(1), z=ones(1))


@pytest.mark.parametrize("name", ["cpu", "a2a3"])
def test_outputs_are_received_when_the_program_computes_its_names(tmp_path, name):
    source = 'for (const std::string name : {"a", "b"})\n'
    source += '  g.kernel("update")(g.input<float>(name), g.output<float>(name + "2", {2}));'
    make_folder(tmp_path, source, headers=["string"], update=UPDATE.replace("ELEMENT", "float"))
    program = open_device(name).load(tmp_path, replay=True)
    for turn in range(1, 3):
        b2 = junk(2)
        results = program(a=ones(2), b=turn * ones(2), b2=b2)
        assert results["b2"] is b2 and b2.tolist() == [2 * turn] * 2 and results["a2"].tolist() == [2, 2]
    assert program.stats.replayed


def test_tasks_write_straight_into_a_plain_array(tmp_path):
    where = "(ts::Out<int64_t> y) { *y.data() = reinterpret_cast<int64_t>(y.data()); }"
    make_folder(tmp_path, 'g.kernel("where")(g.output<int64_t>("y", {1}));', where=where)
    y = np.zeros(1, np.int64)
    assert ts.Device(check=True).load(tmp_path)(y=y)["y"] == y.ctypes.data

    npu = open_device("a2a3")
    program, words = npu.load(tmp_path), npu.tensor(np.zeros(9, np.int64))
    first, second, ninth = (program(y=words[index : index + 1])["y"].numpy()[0] for index in (0, 1, 8))
    assert ninth == first + 64 and second % 64 == 0


def random_key(chance, shape):
    def bound(extent):
        return chance.choice([None, chance.randint(-extent - 1, extent + 1)])

    keys = [
        chance.randrange(-extent, extent)
        if extent and chance.random() < 0.3
        else slice(bound(extent), bound(extent), chance.choice([None, 1, 2, 3]))
        for extent in shape
    ]
    cut = chance.randint(0, len(keys))
    return chance.choice([(*keys[:cut], ...), (..., *keys[cut:])])


def test_slices_and_assignments_agree_with_numpy(device):
    chance = random.Random(17)
    model = np.arange(4 * 5 * 6, dtype=np.int16).reshape(4, 5, 6)
    tensor = device.tensor(model)
    for turn in range(150):
        key = random_key(chance, model.shape)
        inner = random_key(chance, model[key].shape)
        view, expected = tensor[key], model[key]
        assert view[inner].shape == expected[inner].shape
        np.testing.assert_array_equal(view[inner].numpy(), expected[inner])
        shape = expected[inner].shape[chance.randint(0, 1) :]
        values = np.arange(turn, turn + np.prod(shape), dtype=np.int16).reshape(shape[::-1]).T
        expected[inner] = values
        view[inner] = device.tensor(values) if turn % 2 else values
    np.testing.assert_array_equal(tensor.numpy(), model)
    tensor[1:], model[1:] = tensor[:-1], model[:-1].copy()
    tensor[0, 0], model[0, 0] = [1, 2, 3, 4, 5, 6], [1, 2, 3, 4, 5, 6]
    np.testing.assert_array_equal(tensor.numpy(), model)


def test_bad_indices_and_values_change_nothing(device):
    tensor = device.tensor(X)
    for key in (3, -4, (0, 0, 0), (..., ...), slice(None, None, -1), None, [0], True, "a", 2**70):
        with pytest.raises(IndexError):
            tensor[key]
    for value, message in ((ones(3), r"shape \[3\] to one of shape \[4\]"), (np.ones(4), "assign float64")):
        with pytest.raises(ts.ArgumentError, match=message):
            tensor[0] = value
    with pytest.raises(OverflowError):
        device.tensor(np.zeros(1, np.int32))[0] = np.int64(2**40)
    with pytest.raises(TypeError):
        assert 1 in tensor
    assert len(tensor) == 3 and tensor[0, 1] and not tensor[0, 0]
    np.testing.assert_array_equal(tensor.numpy(), X)


def test_small_types_are_assigned_and_sliced_by_whole_bytes(device):
    tensor = device.tensor(np.zeros((2, 6), ml_dtypes.int4))
    tensor[1, 2:] = -3
    assert tensor[1].numpy().tolist() == [0, 0, -3, -3, -3, -3]
    for key in (slice(1, 3), 0):
        with pytest.raises(IndexError, match="4-bit"):
            tensor[0, key]
    halves = device.tensor(np.zeros(2, ml_dtypes.bfloat16))
    halves[:] = np.array([1.5, 2], ml_dtypes.bfloat16)
    assert halves.numpy().tolist() == [1.5, 2]


def test_views_of_one_device_tensor_see_each_other_in_a_run(device, program):
    tensor = device.tensor(ones(8))
    program(mode=IN_PLACE, x=tensor[0:6:2], state=tensor[2::2])
    assert tensor.numpy().tolist() == [1, 1, 3, 1, 7, 1, 15, 1]
    program(mode=IN_PLACE, x=tensor[::2], state=tensor[1::2])
    assert tensor.numpy().tolist() == [1, 3, 3, 7, 7, 15, 15, 31]


def test_a_decode_loop_copies_only_its_tokens(log):
    device = open_device("a2a3")
    program = device.load(hosted.folder())
    cache, token, hidden = device.tensor(ones(8, 5000)), device.tensor(ones(5000)), device.tensor(ones(5000))
    log.take()
    for step in range(3):
        token[0] = step
        program(mode=BOTH, x=token, state=cache[step], y=hidden)
        assert hidden[0].numpy() == 2 * step
    sizes = [int(words[4]) for words in log.take() if words[0].startswith("rtMemcpy")]
    assert sizes.count(4) == 6 and max(sizes) < 5000
    assert cache[:4, 0].numpy().tolist() == [1, 3, 5, 1]


def test_the_cpu_device_shares_memory_through_dlpack():
    device = ts.Device()
    tensor = device.tensor(X)
    device.load(hosted.folder()).start({"mode": IN_PLACE, "x": X, "state": tensor})
    shared, copied = np.from_dlpack(tensor[:, 1::2]), np.from_dlpack(tensor, copy=True)
    np.testing.assert_array_equal(shared, 3 * X[:, 1::2])
    shared[0, 0] = -1
    assert tensor[0, 1].numpy() == -1 and copied[0, 1] == 3
    del tensor
    device.from_dlpack(shared)[0] = 8
    assert shared[0].tolist() == [8, 8]
    with pytest.raises(ts.ArgumentError, match="read-only"):
        device.from_dlpack(read_only())[0] = 1
    assert not np.from_dlpack(device.from_dlpack(read_only())).flags.writeable


@pytest.mark.parametrize("chip", ["a2a3", "a5"])
def test_an_npu_shares_memory_with_another_library(chip):
    device, cann = open_device(chip), Cann(chip)
    program, theirs = device.load(hosted.folder()), cann.tensor(X)
    assert program(mode=IN_PLACE, x=X, state=theirs)["state"] is theirs
    copy, shared = device.tensor(theirs), device.from_dlpack(theirs)
    shared[0] = 0
    assert cann.read(theirs)[:2, 1].tolist() == [0, 15] and copy.numpy()[0, 1] == 3

    capsule = copy[1].__dlpack__()
    exported = tensor_in(capsule)
    assert (exported.device_type, exported.device_id) == copy.__dlpack_device__() == (NPU, 0)
    np.testing.assert_array_equal(cann.read(NpuTensor(exported.data + exported.byte_offset, (4,))), 3 * X[1])
    np.testing.assert_array_equal(np.from_dlpack(copy, device="cpu"), 3 * X)

    for wrong, other in ((NpuTensor(theirs.address, (3, 4), device_id=1), device), (theirs, ts.Device())):
        with pytest.raises(ts.ArgumentError, match="is in the memory of NPU"):
            other.from_dlpack(wrong)
    with pytest.raises(ts.ArgumentError, match="an NPU cannot share"):
        device.from_dlpack(X)

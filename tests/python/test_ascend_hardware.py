"""What the chip and CANN are known to do that a careless runtime trips over. The emulator does the same."""

import ctypes
import os
import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from folders import make_folder, python
from hosted import open_device
from test_ascend import load, works
from test_conformance import FOLDER, MISBEHAVE

import tilestitch as ts

CHIPS = ["a2a3", "a5"]
BUSY = "507004"
ELEMENTS = {
    "float": np.float32,
    "ts::half": np.float16,
    "ts::bfloat16_t": ml_dtypes.bfloat16,
    **{f"{sign}int{bits}_t": np.dtype(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)},
}

STAMP = """(ts::Out<int32_t> y) {
  TILESTITCH_CONSTANT(int32_t, stamp);
  y.data()[0] = stamp;
}"""

# The tile headers come first, as PTO-ISA's own calls of get_subblockid() may.
LANES = """#include <pto/pto-inst.hpp>
static __aicore__ inline int64_t before_kernel_h() { return get_subblockid(); }
#include <tilestitch/kernel.h>
TILESTITCH_KERNEL(ts::Accum<int32_t> seen) {
  const int64_t row = 8 * ts::block_index() + 4 * ts::vector_lane();
#ifdef __DAV_VEC__
  seen.add(row, 1);
  seen.add(row + 1, before_kernel_h());
  seen.add(row + 2, get_subblockdim());
#else
  seen.add(row + 3, 1);
#endif
}
"""


@pytest.mark.parametrize("chip", CHIPS)
def test_new_code_at_an_old_address_runs(tmp_path, log, fresh, chip):
    folder = make_folder(tmp_path / "p", 'g.kernel("stamp")(g.output<int32_t>("y", {1}));', stamp=STAMP)
    name = fresh(chip)
    devices = [open_device(name), open_device(name)]
    for turn in range(8):
        stamp = turn % 2
        program = devices[turn // 2 % 2].load(folder, constants={"stamp": stamp})
        assert program()["y"] == [stamp]
        log.take()
        assert program()["y"] == [stamp]
        assert log.count()["rtStreamCreate"] == 0
        del program


@pytest.mark.parametrize("name", ["cpu", *CHIPS])
def test_every_type_accumulates(tmp_path, name):
    sums = [f"sum{index}" for index in range(len(ELEMENTS))]
    parameters = ", ".join(f"ts::Accum<{type}> {each}" for type, each in zip(ELEMENTS, sums, strict=True))
    body = "".join(f"{each}.add(1, 1.5F + ts::block_index()); " for each in sums)
    views = ", ".join(f'g.inout<{type}>("{each}")' for type, each in zip(ELEMENTS, sums, strict=True))
    folder = make_folder(tmp_path, f'g.kernel("add").blocks(4)({views});', add=f"({parameters}) {{{body}}}")
    arrays = [np.array([1, 2, 3], dtype) for dtype in ELEMENTS.values()]
    open_device(name).load(folder).run(dict(zip(sums, arrays, strict=True)))
    assert [array.tolist() for array in arrays] == [[1, 14, 3]] * 3 + [[1, 12, 3]] * 8


@pytest.mark.parametrize("name", ["cpu", *CHIPS])
def test_lanes_are_the_same_on_every_device(tmp_path, monkeypatch, fresh, name):
    """With one cluster, the blocks of a vector kernel run on both of its vector cores."""
    monkeypatch.setenv("TILESTITCH_EMULATOR_CLUSTERS", "1")
    program = """for (const char* name : {"both", "lone"})
                   g.kernel(name).blocks(6)(g.output<int32_t>(name, {6, 2, 4}));"""
    folder = make_folder(tmp_path, program)
    (folder / "mixed").mkdir()
    (folder / "mixed/both.cpp").write_text(LANES)
    (folder / "vector/lone.cpp").write_text(LANES)
    seen = open_device(name if name == "cpu" else fresh(name)).load(folder)()
    assert seen["both"].tolist() == [[[1, 0, 2, 1], [1, 1, 2, 0]]] * 6
    assert seen["lone"].tolist() == [[[1, 0, 1, 0], [0, 0, 0, 0]]] * 6


@pytest.mark.parametrize("path", ["rts", "acl", "legacy"])
def test_a_run_outlasts_both_watchdogs(monkeypatch, fresh, path):
    monkeypatch.setenv("TILESTITCH_LAUNCH", path)
    program = load(fresh())
    monkeypatch.setenv("TILESTITCH_EMULATOR_WATCHDOG_MS", "20")
    program(scenario=MISBEHAVE, address=0, milliseconds=200)
    assert works(program)


@pytest.mark.alone
def test_the_second_watchdog_ignores_what_the_launch_asks():
    done = python(
        """import os, sys, tilestitch as ts
os.environ["TILESTITCH_EMULATOR_HIDE"] = "rtSetOpExecuteTimeOut"
program = ts.Device("a2a3", emulate=True).load(sys.argv[1])
os.environ["TILESTITCH_EMULATOR_WATCHDOG_MS"] = "20"
program(scenario=int(sys.argv[2]), address=0, milliseconds=500)""",
        FOLDER,
        MISBEHAVE,
    )
    assert "507017 (the AICPU timed out)" in done.stderr


@pytest.mark.alone
def test_a_healthy_run_has_no_failed_call(log, fresh):
    program = load(fresh())
    log.take()
    assert works(program)
    program(scenario=MISBEHAVE, address=0, milliseconds=100)
    assert {(words[0], words[-1]) for words in log.take() if words[-1] != "0"} == {("rtStreamQuery", BUSY)}


def test_a_failure_starts_with_its_own_cause(fresh):
    program = load(fresh())
    program(scenario=MISBEHAVE, address=0, milliseconds=100)
    with pytest.raises(ts.RunError, match=r"^\w+ failed with 507015 .*\nCANN says: a kernel crashed"):
        program(scenario=MISBEHAVE, address=1, milliseconds=100)


def test_all_clusters_count_if_the_driver_does_not_say(monkeypatch, fresh):
    monkeypatch.setenv("TILESTITCH_EMULATOR_FAIL", "halGetDeviceInfoByBuff")
    assert works(load(fresh()))


def test_another_librarys_context_stays_and_the_device_is_retained_once(log, fresh):
    name = fresh()
    load()
    runtime = ctypes.CDLL("libemulated_a2a3.so")
    before, theirs, current = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
    runtime.rtCtxGetCurrent(ctypes.byref(before))
    assert runtime.rtCtxCreate(ctypes.byref(theirs), 0, int(name.partition(":")[2])) == 0
    log.take()
    for _ in range(2):
        assert works(load(name))
    assert runtime.rtCtxGetCurrent(ctypes.byref(current)) == 0
    runtime.rtCtxSetCurrent(before)
    assert current.value == theirs.value
    calls = log.count()
    assert calls["rtSetDevice"] == 1
    assert calls["rtMalloc"] == calls["rtFree"]


def test_a_failed_install_gives_its_cause_and_can_be_tried_again(tmp_path, monkeypatch, fresh):
    name = fresh()
    monkeypatch.setenv("TILESTITCH_EMULATOR_ROOT", str(tmp_path))
    monkeypatch.setenv("TILESTITCH_EMULATOR_FAIL", "rtMalloc")
    with pytest.raises(ts.RunError, match="rtMalloc"):
        load(name)
    folder = Path(tmp_path, "usr/lib64/aicpu_kernels/0/aicpu_kernels_device")
    os.rmdir(folder)
    with pytest.raises(ts.RunError, match=r"cannot install .* /usr/lib64/aicpu_kernels/0/.*No such file"):
        load(name)
    folder.mkdir()
    assert works(load(name))


@pytest.mark.parametrize("status", [507001, 507016, 507057, 507777])
def test_any_failure_of_a_launch_is_a_fault(monkeypatch, fresh, status):
    program = load(fresh())
    monkeypatch.setenv("TILESTITCH_EMULATOR_FAIL", f"rtStreamSynchronizeWithTimeout:1:{status}")
    with pytest.raises(ts.RunError, match=f"failed with {status}") as raised:
        works(program)
    assert (raised.value.code == "crash") == (status != 507777)
    with pytest.raises(ts.RunError, match=f"is unusable.*{status}"):
        works(program)


def test_a_runtime_that_never_starts_is_noticed_and_other_devices_go_on(tmp_path, monkeypatch, fresh):
    monkeypatch.setenv("TILESTITCH_EMULATOR_ROOT", str(tmp_path))
    program = load(fresh())
    (runtime,) = tmp_path.rglob("tilestitch_*.so")
    runtime.unlink()
    with pytest.raises(ts.RunError, match=r"(?s)507018.*is not installed"):
        works(program)
    assert works(load(fresh()))


def test_a_forced_reset_by_another_library_is_named(fresh):
    name = fresh()
    program = load(name)
    assert ctypes.CDLL("libemulated_a2a3.so").rtDeviceResetForce(int(name.partition(":")[2])) == 0
    with pytest.raises(ts.RunError, match="another library has reset"):
        works(program)


def test_a_driver_without_the_register_window_is_explained(monkeypatch, fresh):
    monkeypatch.setenv("TILESTITCH_EMULATOR_FAIL", "halMemCtl:1:65534")
    with pytest.raises(ts.RunError, match="needs a whole device"):
        load(fresh())


def test_sums_in_bfloat16_round_to_even_without_a_cast(tmp_path):
    """An a5 adds them under the lock, on their bits."""
    kernel = """(ts::In<ts::bfloat16_t> x, ts::Accum<ts::bfloat16_t> sum) {
      for (int64_t i = 0; i < x.size(); ++i) sum.add(i, x.data()[i]);
    }"""
    program = 'g.kernel("add")(g.input<ts::bfloat16_t>("x"), g.inout<ts::bfloat16_t>("sum"));'
    bits = np.random.default_rng(0).integers(0, 1 << 16, (2, 4096), np.uint16)
    bits[1, ::2] = bits[0, ::2] ^ (bits[1, ::2] & 0x81FF)  # Of nearly the same size, so that they round.
    x, total = bits.view(ml_dtypes.bfloat16)
    with np.errstate(all="ignore"):
        expected = (x + total).astype(np.float32)
    open_device("a5").load(make_folder(tmp_path, program, add=kernel))(x=x, sum=total)
    np.testing.assert_array_equal(total.astype(np.float32), expected)


def test_simplers_layer_leaves_the_compilers_names_alone(tmp_path):
    """For an a5, ccec defines block_idx and block_num as macros."""
    folders = ["include", "share/tilestitch/scenes/include", "share/tilestitch/src/ascend/aicore"]
    words = [ts.PREFIX / "lib/tilestitch/emulator/a5/bin/ccec", "--cce-aicore-arch=dav-c310-vec"]
    words += ["-std=c++17", "-fsyntax-only", "-DTILESTITCH_SIMPLER_CLOCK_HZ=1"]
    words += [f"-I{ts.PREFIX / each}" for each in folders]
    source = tmp_path / "kernel.cpp"
    source.write_text(
        "#define block_idx get_block_idx()\n#define block_num get_block_num()\n#include <intrinsic.h>\n"
    )
    subprocess.run([*words, source], check=True)

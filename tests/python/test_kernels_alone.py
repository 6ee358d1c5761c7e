"""One kernel with no program, kernels that programs share, and users' AICPU ops."""

import os
import pty
import signal
import struct
import subprocess
import sys
import warnings

import hosted
import numpy as np
import pytest
from folders import ROOT, command, make_folder, write
from hosted import DEVICES, ones, open_device

import tilestitch as ts

FILL = """#include <tilestitch/kernel.h>
%s
TILESTITCH_KERNEL(ts::Out<float> y) { y.data()[0] = VALUE; }
"""
BROKEN = "#include <tilestitch/kernel.h>\nTILESTITCH_KERNEL() { no_such_name; }\n"


def fill(value, header=""):
    return (FILL % header).replace("VALUE", str(value))


def calling(folder, *names):
    calls = "".join(f'g.kernel("{name}")(y[{index}]);\n' for index, name in enumerate(names))
    return make_folder(folder, f'auto y = g.output<float>("y", {{{len(names)}, 16}});\n{calls}')


def values(program):
    return program()["y"][:, 0].tolist()


@pytest.mark.parametrize("name", DEVICES)
def test_a_kernel_updates_its_arrays_in_place(name):
    device = open_device(name)
    update = device.kernel(hosted.folder() / "vector/update.cpp")
    y, resident = ones(2, 3), device.tensor(ones(3, 2))
    assert update(ones(2, 3), y) is None
    update(y.T, resident)
    assert (y == 3).all() and (resident.numpy() == 7).all() and update.stats.tasks == 1
    for arguments, message in [
        ((y,), "kernel 'update' takes 2 arguments, but it was given 1"),
        ((y, 1.0), "argument '2' .* must be a tensor of float32"),
        ((y.astype(np.int32), y), "argument '1' .* must hold float32"),
        ((y, np.broadcast_to(y, y.shape)), "read-only"),
    ]:
        with pytest.raises(ts.ArgumentError, match=message):
            update(*arguments)
    with pytest.raises(ts.ArgumentError, match="by position"):
        update(y, y=y)
    with pytest.raises(ts.ArgumentError, match="cannot run as -1 blocks"):
        update.blocks(-1)(y, y)


@pytest.mark.parametrize("name", ["cpu", "a5"])
def test_its_folder_chooses_the_cores_and_it_takes_blocks_numbers_and_constants(tmp_path, name):
    source = """#include <tilestitch/kernel.h>
#include "step.h"
TILESTITCH_KERNEL(ts::Accum<float> y, float scale) {
#ifdef __DAV_CUBE__
  y.add(0, scale * step * ts::block_index());
#else
  y.add(1, scale * step * ts::block_index());
#endif
}"""
    write(tmp_path / "step.h", "TILESTITCH_CONSTANT(int, step);")
    for place, expected in {"k.cpp": [0, 3], "cube/deep/k.cpp": [3, 0], "mixed/k.cpp": [3, 6]}.items():
        y = 0 * ones(2)
        open_device(name).kernel(write(tmp_path / place, source), {"step": 2}).blocks(3)(y, 0.5)
        assert y.tolist() == expected


def test_a_kernel_alone_is_checked_estimated_and_shown(tmp_path):
    add = ROOT / "examples/add/vector/add.cpp"
    x, total = ones(32, 128), ones(32, 128)
    kernel = ts.Device(check=True, estimate=True).kernel(add)
    kernel(x, x, total, report=tmp_path / "report.html")
    assert (total == 2).all() and kernel.stats.estimated_seconds > 0 and (tmp_path / "report.html").exists()
    racy = "\n".join(line for line in add.read_text().split("\n") if "pipe_barrier" not in line)
    with pytest.raises(ts.RunError, match=r"(?s)kernel 'racy'.*racy\.cpp:\d+"):
        ts.Device(check=True).kernel(write(tmp_path / "racy.cpp", racy))(x, x, total)


def test_what_is_no_kernel_is_refused(tmp_path):
    for file in (tmp_path / "absent.cpp", tmp_path):
        with pytest.raises(ts.ArgumentError, match="cannot load the kernel"):
            ts.Device().kernel(file)
    for text, message in ((BROKEN, "no_such_name"), ("", "no TILESTITCH_KERNEL")):
        with pytest.raises(ts.CompileError, match=message):
            ts.Device().kernel(write(tmp_path / "k.cpp", text))


@pytest.fixture
def library(tmp_path):
    write(tmp_path / "lib/two.h", "constexpr int kTwo = 2;")
    write(tmp_path / "lib/vector/shared.cpp", fill("kTwo", '#include "two.h"'))
    write(tmp_path / "lib/vector/own.cpp", BROKEN)
    write(tmp_path / "lib/cube/norms/deep.cpp", fill(3))
    write(tmp_path / "lib/vector/broken.cpp", BROKEN)
    return tmp_path / "lib"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["cpu", "a2a3"])
def test_programs_share_kernels_and_headers(tmp_path, library, name):
    folder = calling(tmp_path / "first", "own", "shared", "norms/deep", "deep", "sub/own", "flat")
    write(folder / "vector/own.cpp", fill("kTwo - 1", "#include <two.h>"))
    write(folder / "vector/sub/own.cpp", fill(4))
    write(folder / "vector/old/broken.cpp", BROKEN)
    (folder / "vector/old/loop").symlink_to(".")
    flat = write(tmp_path / "more/flat.cpp", fill(5)).parent
    assert values(open_device(name).load(folder, include=[library, flat])) == [1, 2, 3, 3, 4, 5]

    compiled = set()
    second = calling(tmp_path / "second", "shared")
    program = open_device(name).load(
        second, include=[library, flat], progress=lambda *step: compiled.add(step[2])
    )
    assert values(program) == [2]
    assert compiled == {"program.cpp"} or name != "cpu"  # An NPU's binaries name the folder, for a debugger.
    write(library / "two.h", "constexpr int kTwo = 7;")
    assert values(open_device(name).load(second, include=library)) == [7]


def test_the_command_line_includes_too(tmp_path, library):
    folder = calling(tmp_path / "program", "shared")
    assert command("build", folder, "--include", library).returncode == 0
    assert f"-I{library}" in (folder / "compile_commands.json").read_text()
    assert "[[2. 0." in command("run", "program", "--include", "lib", cwd=tmp_path).stdout
    assert "unknown kernel 'shared'" in command("run", folder).stderr
    refused = command("run", folder, "--include", tmp_path / "absent")
    assert refused.returncode == 2 and "cannot include" in refused.stderr


def test_a_short_name_must_be_unique(tmp_path):
    folder = calling(tmp_path, "k")
    for place in ("a", "b"):
        write(folder / "vector" / place / "k.cpp", fill(1))
    with pytest.raises(ts.RunError, match="could be 'a/k' or 'b/k'"):
        ts.Device().load(folder)()


@pytest.mark.parametrize("name", ["cpu", "a2a3"])
def test_a_broken_kernel_stops_only_a_program_that_asks_for_it(tmp_path, name):
    device = open_device(name)
    folder = calling(tmp_path, "good")
    write(folder / "vector/good.cpp", fill(1))
    write(folder / "vector/k1.cpp", BROKEN)
    write(folder / "vector/k2.cpp", "// No kernel yet.")
    write(folder / "vector/k3.cpp", fill("rows", "TILESTITCH_CONSTANT(int, rows);"))
    with pytest.warns(ts.Warning) as told:
        assert values(device.load(folder)) == [1]
    assert any(
        "'k1' is left out" in str(each.message) and "no_such_name" in str(each.message) for each in told
    )

    with warnings.catch_warnings(action="ignore"):
        with pytest.raises(ts.CompileError, match="no_such_name"):
            device.load(calling(folder, "good", "k1"))
        computed = 'g.kernel("k" + std::to_string(g.scalar<int>("n")))(g.output<float>("y", {1}));'
        program = device.load(make_folder(folder, computed, headers=["string"], k0="(ts::Out<float>) {}"))
    assert program(n=0)["y"] == 0
    for number, message in ((1, "no_such_name"), (2, "kernel"), (3, "rows")):
        with pytest.raises(ts.CompileError, match=f"(?s)kernel 'k{number}' cannot be called.*{message}"):
            program(n=number)


@pytest.mark.parametrize("chip", ["a2a3", "a5"])
def test_aicpu_ops(chip):
    device = open_device(chip)
    counter = device.tensor(np.zeros(2, np.int64))
    ops = ts.AicpuOps(device, ROOT / "tests/released/host/op.cpp", ["count"])
    ops.launch("count", struct.pack("Q", ops.address_of(counter[1:])), blocks=3)
    assert counter.numpy().tolist() == [0, 3]
    for misuse, message in [
        (lambda: ops.launch("cuont"), "did you mean 'count'"),
        (lambda: ops.launch("count", 5), "are bytes"),
        (lambda: ops.launch("count", b"", blocks=0), "blocks must be"),
        (lambda: ops.address_of(ones(1)), "of its own device"),
        (lambda: ts.AicpuOps(ts.Device(), "op.cpp", ["count"]), "has no AICPU"),
    ]:
        with pytest.raises(ts.ArgumentError, match=message):
            misuse()


def test_the_first_open_shows_progress_and_can_be_stopped(tmp_path, monkeypatch):
    monkeypatch.setenv("TILESTITCH_CACHE", str(tmp_path))
    steps = []

    def stop(done, total, file):
        steps.append((done, total, file))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        open_device("a2a3", progress=stop)
    assert steps == [(0, 3, "the AICPU runtime")]

    ours, theirs = pty.openpty()
    words = [sys.executable, "-c", "import tilestitch; tilestitch.Device('a2a3', emulate=True)"]
    with subprocess.Popen(words, stderr=theirs, env=os.environ | {"TERM": "xterm"}) as child:
        os.close(theirs)
        shown = b""
        while b"of 3 files" not in shown:
            shown += os.read(ours, 1000)
        child.send_signal(signal.SIGINT)
    os.close(ours)
    assert child.returncode != 0

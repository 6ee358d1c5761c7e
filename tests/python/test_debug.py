"""Devices that are opened with debug, in a real gdb."""

import os
import re

import numpy as np
import pytest
from folders import command
from printing import ARGUMENTS, FOLDER, HIFLOAT8, VALUES, A, B, assert_shown, place_of
from test_printing import matrices

import tilestitch as ts

PLAIN_LOAD = 7
TYPES_SHOWN = 14


def stop(file, name):
    return place_of(file, f"// stop: {name}")


def printed(output):
    """What gdb has printed as rows, by heading."""
    return {
        heading: np.array([row.split(", ") for row in re.findall(r"\{(.*?)\}", rows)], float)
        for heading, rows in re.findall(r"^\$\d+ = (.*) = \{((?:\n  \{.*)+)", output, re.MULTILINE)
    }


@pytest.mark.parametrize(
    ("compiler", "flags", "left"), [("g++", ["--check"], "ZZ"), ("clang++", ["--device", "cpu-a5"], "NZ")]
)
def test_breakpoints_hit_and_tiles_print(tmp_path, compiler, flags, left):
    np.savez(tmp_path / "in.npz", **ARGUMENTS)
    steps = [f"break {stop('program.cpp', 'program')}", "run", "print trial"]
    steps += [f"break {stop('vector/types.cpp', name)}" for name in ("typed", "layouts")]
    steps += [f"break {stop('mixed/product.cpp', name)}" for name in ("operands", "product")]
    steps += ["continue", "print typed"] * TYPES_SHOWN
    steps += ["continue", "backtrace 1", "shell sleep 0.3"]  # Longer than the timeout.
    variables = ["part", "columns", "nibbles", "image", "strided", "boxes", "packed", "turned", "scale"]
    steps += [f"print {name}" for name in variables]
    steps += ["continue", "print first", "print left", "print right", "continue", "print product", "continue"]
    run = ["tilestitch", "run", FOLDER, tmp_path / "in.npz", "trial=0", "--out", tmp_path / "out.npz"]
    run += ["--debug", "--serial", "--timeout", "0.2", *flags]
    options = [word for step in steps for word in ("-ex", step)]
    done = command("gdb", "-batch", *options, "--", *run, env=os.environ | {"CXX": compiler})

    assert "exited normally" in done.stdout, done.stdout + done.stderr
    assert "$1 = 0\n" in done.stdout
    assert "  TPRINT(part);  // stop: layouts\n" in done.stdout
    assert re.search(r"^#0 .*turned=In of half, 32 x 32 = \{\.\.\.\}", done.stdout, re.MULTILINE)
    assert re.search(r"^\$\d+ = 2\.5$", done.stdout, re.MULTILINE)
    shown = printed(done.stdout)
    more = {f"Left tile of half, {left}, 16 x 32 valid of 16 x 32": A, "In of half, 32 x 32": B.T}
    assert_shown(shown, VALUES | more, rtol=1e-5)
    by_tprint = re.search(rf"^\[task.*{HIFLOAT8}\n(.*\n){{8}}", done.stdout, re.MULTILINE)[0]
    assert_shown(shown, matrices(by_tprint), rtol=1e-5, atol=1e-6)


def test_a_finding_has_the_kernels_line(monkeypatch):
    """The load is in a member of half, which nothing but an attribute inlines here."""
    monkeypatch.setenv("CXX", "g++")  # As above, so that the cache has the kernels.
    program = ts.Device(debug=True, check=True).load(FOLDER)
    with pytest.raises(
        ts.RunError, match=place_of("vector/trials.cpp", "tile.data()") + ": .* races with TLOAD"
    ):
        program(**ARGUMENTS, trial=PLAIN_LOAD)


def test_debug_is_refused_for_an_npu():
    with pytest.raises(ts.ArgumentError, match=r"debug is for the CPU devices.*use the device cpu-a5"):
        ts.Device("a5", emulate=True, debug=True)


@pytest.mark.parametrize(("words", "message"), [([], "name the command"), (["--", "no-such"], "'no-such'")])
def test_gdb_needs_a_command(words, message):
    done = command("gdb", *words)
    assert (done.returncode, message in done.stderr) == (2, True)

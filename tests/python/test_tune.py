"""Sweeps of a program's constants."""

import re

import numpy as np
import pytest
from folders import command, make_folder

import tilestitch as ts

# Doubles x in pieces. A tile of 100 floats is no whole number of blocks, and one of 65536 is too large.
KERNEL = """#include <tilestitch/kernel.h>
#include <pto/pto-inst.hpp>
using namespace pto;
TILESTITCH_CONSTANT(int, tile);
TILESTITCH_CONSTANT(bool, waits, true);
TILESTITCH_KERNEL(ts::InOut<float> x) {
  Tile<TileType::Vec, float, 1, tile> piece;
  TASSIGN(piece, 0);
  for (int64_t first = 0; first < x.size(); first += tile) {
    GlobalTensor<float, Shape<1, 1, 1, 1, tile>, Stride<1, 1, 1, tile, 1>> part(x.data() + first);
    TLOAD(piece, part);
    if (waits) pipe_barrier(PIPE_ALL);
    TADD(piece, piece, piece);
    pipe_barrier(PIPE_ALL);
    TSTORE(part, piece);
    pipe_barrier(PIPE_ALL);
  }
}"""
PROGRAM = """auto x = g.inout<float>("x");
  g.require(x.size() % tile == 0, "x must be whole tiles");
  g.kernel("twice")(x);"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = make_folder(tmp_path_factory.mktemp("tuned"), PROGRAM)
    (folder / "common.h").write_text("TILESTITCH_CONSTANT(int, tile);\n")
    (folder / "vector" / "twice.cpp").write_text(KERNEL)
    return folder


def test_settings_are_dropped_or_ranked_by_their_estimate(folder):
    x, seen = np.ones(65536, np.float32), []
    trials = ts.tune(
        folder,
        {"x": x},
        {"tile": np.array([64, 100, 8192, 65536, 64]), "waits": True},
        progress=lambda done, total, trial: seen.append((done, total, trial.constants["tile"])),
    )
    outcomes = [(trial.constants["tile"], trial.dropped) for trial in trials]
    assert outcomes == [(8192, None), (64, None), (100, "compile"), (65536, "fit")]
    assert seen == [(1, 4, 64), (2, 4, 100), (3, 4, 8192), (4, 4, 65536)]
    assert "multiple of 32 bytes" in trials[2].reason and trials[2].seconds is None
    assert (x == 1).all()

    best = ts.Device(estimate=True).load(folder, trials[0].constants)
    best(x=x)
    assert best.stats.estimated_seconds == trials[0].seconds < trials[1].seconds / 10


def test_a_refusal_or_a_finding_drops_only_its_setting(folder):
    trials = ts.tune(folder, {"x": np.ones(640, np.float32)}, {"tile": (8192, 64), "waits": [False, True]})
    assert [trial.dropped for trial in trials] == [None, "fit", "fit", "check"]
    assert "x must be whole tiles" in trials[1].reason and "[race]" in trials[3].reason


def test_a_setting_that_skips_work_has_a_warning_and_does_not_win(tmp_path):
    folder = make_folder(tmp_path, 'g.kernel("fill")(g.output<float>("y", {4096}));')
    kernel = KERNEL.replace("InOut", "Out").replace("first < x.size()", "first + tile <= x.size()")
    (folder / "vector" / "fill.cpp").write_text(kernel.replace("TLOAD(piece, part)", "TEXPANDS(piece, 1.0f)"))
    whole, partial = ts.tune(folder, {}, {"tile": [3072, 2048]})
    assert whole.constants["tile"] == 2048 and whole.warnings == [] and partial.seconds < whole.seconds
    assert "1024 of the 4096 elements" in partial.warnings[0]
    assert "Warning: " in command("tune", folder, "--constant", "tile=3072").stdout


def test_measuring_gives_other_times(folder):
    arguments, constants = {"x": np.zeros(65536, np.float32)}, {"tile": [64, 8192], "waits": [True]}
    estimated, measured = (ts.tune(folder, arguments, constants, measure=how) for how in (False, True))
    assert 0 < measured[0].seconds <= measured[1].seconds
    assert {trial.seconds for trial in estimated}.isdisjoint(trial.seconds for trial in measured)


@pytest.mark.parametrize(
    ("arguments", "constants", "message"),
    [
        ({}, {"tile": [64, 8192]}, "'x'"),
        ({"x": 1}, {"tile": []}, "no values"),
        ({"x": 1}, {"tile": range(100), "waits": range(100)}, "more than 4096 settings"),
        ({"x": 1}, {"tile": [64], "wait": [True]}, "waits"),
    ],
)
def test_what_is_wrong_in_every_setting_is_an_error(folder, arguments, constants, message):
    with pytest.raises(ts.ArgumentError, match=message):
        ts.tune(folder, arguments, constants)


def test_the_command_line_shows_progress_and_the_ranking(folder, tmp_path):
    np.save(tmp_path / "x.npy", np.ones(65536, np.float32))
    words = ["tune", folder, f"x={tmp_path / 'x.npy'}", "--constant", "waits=true", "--constant"]
    done = command(*words, "tile=64, 65536,8192")
    assert done.returncode == 0 and "[2/3] waits=true tile=65536: does not fit" in done.stderr
    assert re.match(
        r"Estimated .*\n.* us  waits=true tile=8192 .*\n.* tile=64 .*\nDropped .*capacity", done.stdout
    )
    assert command(*words, "tile=65536").returncode == 1
    assert command(*words, "tile=64,").returncode == 2

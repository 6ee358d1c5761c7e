"""One program for the tests of a host's side, so that each device compiles it once."""

import functools
import tempfile
import time
from pathlib import Path

import numpy as np
from folders import UPDATE, make_folder

import tilestitch as ts

DEVICES = ["cpu", "a2a3", "a5"]
FRESH, IN_PLACE, SPIN, POLL, THROW, TWO_OUTPUTS, BOTH, SAME_NAME = range(8)

PROGRAM = """\
const int mode = g.scalar<int>("mode");
auto x = g.input<float>("x");
auto update = g.kernel("update");
std::vector<int64_t> shape;
for (int axis = 0; axis < x.rank(); ++axis) shape.push_back(x.shape(axis));
if (mode == 0 || mode == 5 || mode == 6) update(x, g.output<float>("y", shape));
if (mode == 1 || mode == 6) update(x, g.inout<float>("state"));
if (mode == 2) g.kernel("spin")(g.inout<float>("state"));
if (mode == 3) for (auto y = g.output<float>("y", {1}); g.read(y) == 0;) continue;
if (mode == 4) throw std::runtime_error("as asked");
if (mode == 5) update(x, g.output<float>("z", shape));
if (mode == 7) {
  auto result = g.output<float>("w", shape);
  update(g.input<float>("w"), result);
}"""
SPIN_KERNEL = "(ts::InOut<float> y) { for (volatile __gm__ float* word = y.data(); *word >= 0;) continue; }"


def open_device(name, **options):
    return ts.Device(name, emulate=not name.startswith("cpu"), **options)


@functools.cache
def _place():
    return tempfile.TemporaryDirectory()


@functools.cache
def folder():
    update = UPDATE.replace("ELEMENT", "float")
    return make_folder(
        Path(_place().name), PROGRAM, headers=["stdexcept", "vector"], update=update, spin=SPIN_KERNEL
    )


def ones(*shape):
    return np.ones(shape, np.float32)


def spin(program, state=None):
    """A run that has begun, and never ends."""
    run = program.start({"mode": SPIN, "x": ones(1), "state": ones(1) if state is None else state})
    time.sleep(0.1)
    return run

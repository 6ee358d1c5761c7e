"""When an argument that the program never asks for is reported."""

import numpy as np
import pytest
from folders import make_folder

import tilestitch as ts

LONG = "model.layers.0." * 5 + "größe"
# More tasks than may be queued, so that some run before the program's function returns.
TASKS = 200_000
START = f"""auto count = g.inout<int>("count");
  auto step = g.kernel("step");
  for (int i = g.scalar<int>("tasks"); i > 0; --i) step(count);
  g.output<int>("out", {{1}});
  if (g.scalar<bool>("more")) g.scalar<int>("{LONG}");
"""
COMPUTED = 'for (int i = g.scalar<int>("layers"); i > 0; --i) g.scalar<int>("w" + std::to_string(i));'
STEP = "(ts::InOut<int> count) { ++*count.data(); }"


@pytest.fixture(
    scope="module", params=[{"threads": 1}, {"name": "a2a3", "emulate": True}], ids=["cpu", "npu"]
)
def device(request):
    return ts.Device(**request.param)


@pytest.fixture(scope="module")
def literal(device, tmp_path_factory):
    return device.load(make_folder(tmp_path_factory.mktemp("literal"), START, step=STEP))


@pytest.fixture(scope="module")
def computed(device, tmp_path_factory):
    folder = tmp_path_factory.mktemp("computed")
    return device.load(make_folder(folder, START + COMPUTED, headers=["string"], step=STEP))


def refusal_of(program, device, **arguments):
    """The message, and how many tasks ran."""
    count = device.tensor(np.zeros(1, np.int32))
    with pytest.raises(ts.ArgumentError) as refusal:
        program(count=count, **arguments)
    assert refusal.value.code == "unused_argument"
    return str(refusal.value), count.numpy()[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"more": False, "counts": 1}, "the program takes no argument 'counts'; did you mean 'count'?"),
        ({"mroe": False}, "an unknown argument 'mroe' was given: did you mean 'more'?"),
        ({"more": False, "out": 1}, "the program takes no argument 'out'"),
        ({"more": False, "outs": np.zeros(1, np.int32)}, "the program takes no argument 'outs'"),
        ({"more": False, "step": 1}, "the program takes no argument 'step'"),
    ],
)
def test_a_name_that_the_program_lacks_is_refused_before_any_task(literal, device, arguments, message):
    said, ran = refusal_of(literal, device, tasks=TASKS, **arguments)
    assert said.startswith(message)
    assert ran == 0


def test_late_conditional_and_computed_names_are_still_found(literal, computed):
    for program, more in [(literal, {}), (computed, {"layers": 2, "w1": 0, "w2": 0})]:
        given = {"count": np.zeros(1, np.int32), "tasks": 3, "more": True, LONG: 1, **more}
        assert program(**given)["count"] == 3
        assert program.run({}, spare={**given, "other": np.zeros(2)})["count"] == 6


def test_what_only_the_run_can_tell_starts_no_queued_task(literal, computed, device):
    for program, unused, more in [(literal, LONG, {}), (computed, "w2", {"layers": 1, "w1": 0})]:
        said, ran = refusal_of(program, device, tasks=1000, more=False, **{unused: 1}, **more)
        assert said.startswith(f"the program takes no argument '{unused}'")
        assert ran < 1000

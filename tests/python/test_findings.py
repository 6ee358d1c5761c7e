"""How findings reach users: all at once, as JSON, silenced at a line, unchecked, and on the emulator."""

import json
import warnings

import numpy as np
import pytest
from folders import command
from tile_folders import make_tile_folder

import tilestitch as ts

# It doubles x. Each bit of `faults` adds one fault.
KERNEL = """(ts::InOut<float> x, int faults) {
using namespace pto;
GlobalTensor<float, Shape<1, 1, 1, 8, 16>, Stride<1, 1, 1, 16, 1>> values(x.data()), beyond(x.data() + 16);
Tile<TileType::Vec, float, 8, 16> a, b;
TASSIGN(a, 0);
TASSIGN(b, faults & 1 ? 256 * 1024 - 256 : 512);
TLOAD(a, values);
if (!(faults & 2)) pipe_barrier(PIPE_ALL);
TABS(b, a);
if (!(faults & 4)) pipe_barrier(PIPE_V);
TADD(a, b, b);
if (faults & 8) wait_flag(PIPE_V, PIPE_MTE2, EVENT_ID1);
pipe_barrier(PIPE_ALL);
if (faults & 16) pipe_barrier(PIPE_S);
if (faults & 32) TSTORE(beyond, a);
TSTORE(values, a);
pipe_barrier(PIPE_ALL);
}"""
OVERHANG, RACE, BARRIER, NEVER_SET, DOUBT, STRAY = (1 << bit for bit in range(6))
LOAD_LINE, ABS_LINE, ADD_LINE = 9, 11, 13
PROGRAM = """auto x = g.inout<float>("x");
for (int i = 0; i < 3; ++i) g.kernel("twice")(x, g.scalar<int>("faults"));"""


def ones():
    return np.ones((8, 16), np.float32)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = make_tile_folder(tmp_path_factory.mktemp("findings"), PROGRAM, twice=KERNEL)
    (folder / "common.h").write_text("#ifdef __aicore__\n#include <pto/pto-inst.hpp>\n#endif\n")
    return folder


def findings_of(program, file, faults):
    try:
        program.run({"x": ones(), "faults": faults}, findings=file)
        failure = None
    except ts.RunError as error:
        failure = str(error)
    written = json.loads(file.read_text())
    assert (written["version"], written["failure"]) == (1, failure)
    return written["findings"]


def test_a_run_stops_at_its_first_error_unless_it_keeps_going(folder):
    x = ones()
    with pytest.raises(ts.RunError, match=r"\[race\]$"):
        ts.Device(check=True).load(folder)(x=x, faults=RACE | BARRIER | NEVER_SET)
    assert x.max() == 1

    with pytest.raises(ts.RunError) as error:
        ts.Device(check=True, keep_going=True).load(folder)(x=x, faults=RACE | BARRIER | NEVER_SET)
    heading, *lines = str(error.value).split("\n")
    assert heading == "the check found 4 errors:"
    assert [line.rsplit(" ", 1)[1] for line in lines] == ["[race]", "[barrier]", "[race]", "[flag]"]
    assert all(line.startswith("kernel 'twice' (task 0, called at program.cpp:2): vector/") for line in lines)
    assert x.min() == 8


def test_a_stray_store_stops_even_a_run_that_keeps_going(folder):
    memory = np.ones((9, 16), np.float32)
    with pytest.raises(
        ts.RunError, match=r"(?s)stores outside .*\nBefore that, the check found 1 error:.*\[flag\]$"
    ):
        ts.Device(check=True, keep_going=True).load(folder)(x=memory[:8], faults=NEVER_SET | STRAY)
    assert memory.max() == 1


def test_each_run_writes_all_its_findings(folder, tmp_path):
    program = ts.Device(check=True).load(folder)
    file = tmp_path / "findings.json"
    with pytest.warns(ts.Warning, match="PIPE_S") as caught:
        first, again = (findings_of(program, file, BARRIER | DOUBT) for _ in range(2))
    assert len(caught) == 1
    assert first == again
    assert [(each["rule"], each["severity"]) for each in first] == [("barrier", "error"), ("pipe", "warning")]
    assert first[0] | {"message": first[0]["message"][:10]} == {
        "rule": "barrier",
        "severity": "error",
        "at": {"file": "vector/twice.cpp", "line": ADD_LINE},
        "other": {"file": "vector/twice.cpp", "line": ABS_LINE},
        "kernel": "twice",
        "task": 0,
        "call": {"file": "program.cpp", "line": 2},
        "message": "TADD reads",
        "allowed": None,
    }
    assert findings_of(program, file, 0) == []


def test_findings_need_the_check(folder, tmp_path):
    with pytest.raises(ts.ArgumentError, match="set check too"):
        ts.Device(keep_going=True)
    with pytest.raises(ts.ArgumentError, match="open the device with check"):
        ts.Device().load(folder).run({"x": ones(), "faults": 0}, findings=tmp_path / "findings.json")


def test_the_command_lists_findings(folder, tmp_path):
    np.save(tmp_path / "x.npy", ones())
    words = ["run", folder, f"x={tmp_path}/x.npy", f"faults={BARRIER | NEVER_SET}", "--check"]
    listed = command(*words, "--keep-going")
    assert (listed.returncode, listed.stderr.count("\nkernel 'twice'")) == (1, 2)
    assert command(*words, "--findings", tmp_path / "f.json").returncode == 1
    assert len(json.loads((tmp_path / "f.json").read_text())["findings"]) == 2


@pytest.fixture
def commented(folder):
    """Sources are read when a finding names them, so one build serves all the comments."""
    source = folder / "vector" / "twice.cpp"
    text = source.read_text()
    program = ts.Device(check=True).load(folder)

    def comment(number, edit, end="\n"):
        lines = text.split("\n")
        lines[number - 1] = edit.format(lines[number - 1])
        source.write_text(end.join(lines))
        return program

    yield comment
    source.write_text(text)


@pytest.mark.parametrize(
    ("number", "edit", "end"),
    [
        (ADD_LINE, "{}  // tilestitch-allow(barrier): it is measured", "\n"),
        (ADD_LINE, "{} /* tilestitch-allow( barrier ) it is measured */", "\r\n"),
        (ADD_LINE - 1, "\t// tilestitch-allow(barrier):it is measured ", "\r\n"),
        (ABS_LINE, "{}  // tilestitch-allow(barrier): it is measured", "\n"),
    ],
)
def test_a_comment_silences_one_finding(commented, tmp_path, number, edit, end):
    program = commented(number, edit, end)
    with warnings.catch_warnings(action="error"):
        assert program(x=ones(), faults=BARRIER)["x"].min() == 8
    (finding,) = findings_of(program, tmp_path / "findings.json", BARRIER)
    assert finding["allowed"] == "it is measured"
    with pytest.raises(ts.RunError, match=r"\[race\]"):
        program(x=ones(), faults=BARRIER | RACE)


@pytest.mark.parametrize(
    ("number", "comment", "advises"),
    [
        (ADD_LINE, "tilestitch-allow(barrier)", True),
        (ADD_LINE, "tilestitch-allow(barrier): ", True),
        (ADD_LINE, "tilestitch-allow(barriers): it is measured", True),
        (ADD_LINE, "tilestitch-allow: it is measured", True),
        (ADD_LINE, "tilestitch-allow(race): it is measured", False),
        (ADD_LINE - 1, "tilestitch-allow(barrier): it is about this line", False),
    ],
)
def test_a_comment_needs_its_line_its_rule_and_a_reason(commented, number, comment, advises):
    with pytest.raises(ts.RunError, match=r"\[barrier\]") as error:
        commented(number, "{}  // " + comment)(x=ones(), faults=BARRIER)
    assert ("silences nothing; write // tilestitch-allow(barrier): REASON" in str(error.value)) == advises


@pytest.mark.parametrize(("name", "emulate"), [("cpu", False), ("cpu-a5", False), ("a2a3", True)])
def test_what_would_hang_or_overflow_warns_without_the_check(folder, name, emulate):
    program = ts.Device(name, emulate=emulate).load(folder)
    with warnings.catch_warnings(action="error"):
        program(x=ones(), faults=RACE | BARRIER)
    for faults, message in [
        (NEVER_SET, "twice.cpp:14: wait_flag .* nothing has set"),
        (OVERHANG, "capacity"),
    ]:
        with pytest.warns(ts.Warning, match=message):
            assert program(x=ones(), faults=faults)["x"].min() == 8
        with warnings.catch_warnings(action="error"):
            program(x=ones(), faults=faults)


def test_the_emulator_takes_the_check(folder, tmp_path):
    device = ts.Device("a2a3", emulate=True, check=True)
    program = device.load(folder)
    for x in (ones(), device.tensor(ones())):
        with pytest.raises(
            ts.RunError, match=rf"task 0.*twice.cpp:{ABS_LINE}: TABS .* at \S*twice.cpp:{LOAD_LINE}"
        ):
            program(x=x, faults=RACE)
        with pytest.raises(ts.RunError, match="found 2 errors"):
            program.run({"x": x, "faults": BARRIER | NEVER_SET}, findings=tmp_path / "findings.json")

        # Only the emulator's run changes x, and the trace is of its cores.
        program.run({"x": x, "faults": 0}, trace=tmp_path / "trace.json")
        assert np.all((x if isinstance(x, np.ndarray) else x.numpy()) == 8)
        assert "vector 0" in (tmp_path / "trace.json").read_text()

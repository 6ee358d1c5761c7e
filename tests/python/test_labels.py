"""Labels, and the callers of helper functions, in errors and in the files that show a run."""

import json

import numpy as np
import pytest
from browser import page_text
from folders import line_of

import tilestitch as ts

PROGRAM = """#include <memory>
#include <stdexcept>
#include <string>
#include <tilestitch/program.h>
using Floats = ts::Tensor<float>;

[[gnu::always_inline]] inline void inlined(ts::Graph& g, const Floats& x, int fault) {
  g.kernel("step").blocks(8)(x, fault);  // step
}
[[gnu::noinline]] static void helper(ts::Graph& g, const Floats& x, int fault) {
  inlined(g, x, fault);  // inlined
}
static void recorded(ts::Graph& g, const Floats& x, int fault) {
  const auto label = g.label("mlp");
  auto scratch = g.zeros<float>({1});  // scratch
  helper(g, scratch, 0);  // first helper
  helper(g, scratch, fault);  // second helper
  if (fault == 3) x.slice(0, 5, 9);
  if (fault == 4) g.kernel("step")(x);  // too few
  if (fault == 5) throw std::runtime_error("no");
}

TILESTITCH_PROGRAM(ts::Graph& g) {
  auto x = g.inout<float>("x");
  const int fault = g.scalar<int>("fault");
  g.kernel("step")(x, 0);  // bare
  for (int n = 0; n < 2; ++n) {
    const auto label = g.label("layer " + std::to_string(n));
    g.call(recorded, x, 0);  // in a layer
  }
  try {
    const auto label = g.label("caught");
    if (fault == 6) throw 1;
  } catch (int) {
    g.require(false, "refused");
  }
  if (fault == 7) const auto label = g.label(std::string(5000, 'x'));
  {
    const auto label = g.label("<img src=x>");
    g.call(recorded, x, fault);  // last
  }
  inlined(g, x, 0);  // unlabelled
  if (fault == 8) static const auto label = g.label("kept");
  if (fault == 9) {
    std::unique_ptr<ts::Label> outer(new auto(g.label("outer"))), inner(new auto(g.label("inner")));
    outer.reset();
    g.kernel("step")(x, 0);
    inner.reset();
    g.kernel("step")(x, 0);
  }
}
"""
KERNEL = """#include <tilestitch/kernel.h>
TILESTITCH_KERNEL(ts::InOut<float> x, int fault) {
  if (ts::block_index() > 0) return;
  if (fault == 1) __builtin_trap();
  x.data()[fault == 2 ? -1 : 0] += 1;
}"""


def lines(*marks):
    return [line_of(PROGRAM, f"// {mark}") for mark in marks]


STEP, SCRATCH = lines("step", "scratch")
FAULTY = f"task 6, called at {' from '.join(lines('step', 'inlined', 'second helper', 'last'))}"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelled")
    (folder / "vector").mkdir()
    (folder / "program.cpp").write_text(PROGRAM)
    (folder / "vector" / "step.cpp").write_text(KERNEL)
    return folder


@pytest.fixture(scope="module")
def program(folder):
    return ts.Device(threads=2).load(folder, replay=True)


def run(program, fault=0, **files):
    program.run({"x": np.zeros(1, np.float32), "fault": fault}, **files)


def graph_of(program, file):
    run(program, graph=file)
    return json.loads(file.read_text())


def test_a_label_that_ends_early_lasts_as_long_as_those_within_it(program, tmp_path):
    run(program, 9, graph=tmp_path / "graph.json")
    tasks = json.loads((tmp_path / "graph.json").read_text())["tasks"]
    assert [task.get("label") for task in tasks[-2:]] == ["outer/inner", None]


def test_clang_gives_the_callers_too(folder, monkeypatch):
    monkeypatch.setenv("CXX", "clang++")
    with pytest.raises(ts.RunError, match=FAULTY):
        run(ts.Device().load(folder), 1)


def test_the_graph_has_labels_and_callers_however_it_was_submitted(folder, program, tmp_path):
    expected = [(None, None)]
    for label, call in [("layer 0", "in a layer"), ("layer 1", "in a layer"), ("<img src=x>", "last")]:
        expected += [
            (f"{label}/mlp", lines("inlined", f"{which} helper", call)) for which in ("first", "second")
        ]
    expected.append((None, lines("unlabelled")))

    recording = ts.Device().load(folder)
    for loaded in (recording, recording, program, program):
        graph = graph_of(loaded, tmp_path / "graph.json")
        assert [(task.get("label"), task.get("callers")) for task in graph["tasks"]] == expected
        assert {task["site"] for task in graph["tasks"][1:]} == {STEP}
        assert f"scratch 1 ({SCRATCH}, in 'layer 1/mlp')" in {edge["tensor"] for edge in graph["edges"]}
    assert program.stats.replayed


@pytest.mark.parametrize(
    ("fault", "text"),
    [
        (1, f"kernel 'step' ({FAULTY}, in '<img src=x>/mlp') crashed"),
        (3, "(called from " + lines("last")[0] + ", in '<img src=x>/mlp')"),
        (4, f"{lines('too few')[0]}: kernel 'step' takes 2 arguments, but it was given 1 (called from "),
        (5, "threw an exception: no (called from " + lines("last")[0] + ", in '<img src=x>/mlp')"),
        (7, "this label and those around it have more than 4096 bytes"),
    ],
)
def test_an_error_names_the_label_and_the_callers(program, fault, text):
    with pytest.raises(ts.RunError) as raised:
        run(program, fault)
    assert text in str(raised.value)


def test_a_label_that_has_ended_is_in_no_error(program):
    with pytest.raises(ts.ArgumentError, match=r"^refused \(program.cpp:\d+\)$"):
        run(program, 6)


def test_a_static_label_ends_with_its_run(folder, tmp_path):
    program = ts.Device().load(folder)
    run(program, 8)
    assert "label" not in graph_of(program, tmp_path / "graph.json")["tasks"][0]


def test_a_finding_names_them_too(folder, tmp_path):
    with pytest.raises(ts.RunError) as raised:
        run(ts.Device(check=True).load(folder), 2, findings=tmp_path / "findings.json")
    assert f"{FAULTY}, in '<img src=x>/mlp'" in str(raised.value)
    finding = json.loads((tmp_path / "findings.json").read_text())["findings"][0]
    assert (finding["label"], finding["callers"]) == (
        "<img src=x>/mlp",
        lines("inlined", "second helper", "last"),
    )


def test_labels_come_back_from_the_aicpu(folder, tmp_path):
    graph = graph_of(ts.Device("a2a3", emulate=True).load(folder), tmp_path / "graph.json")
    assert [task.get("label") for task in graph["tasks"][:4]] == [
        None,
        "layer 0/mlp",
        "layer 0/mlp",
        "layer 1/mlp",
    ]


def test_the_trace_and_the_report_group_by_label(program, tmp_path):
    run(program, trace=tmp_path / "trace.json", report=tmp_path / "report.html")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    begins, ends = ({e["name"]: e["ts"] for e in events if e["ph"] == phase} for phase in "be")
    outer = ["layer 0", "layer 1", "<img src=x>"]
    assert set(begins) == set(ends) == {*outer, *(f"{label}/mlp" for label in outer)}
    for event in events:
        if event["ph"] == "X" and (label := event["args"].get("label")):
            assert begins[label] <= event["ts"] <= event["ts"] + event["dur"] <= ends[label] + 1e-6

    counted = """const cells = [...document.querySelectorAll("#cores td:nth-child(2)")];
      const most = Math.max(...cells.map((cell) => Number(cell.textContent)));
      byId("summary").append(` At most ${most <= 8}.`);"""
    text = page_text(tmp_path / "report.html", "#6", counted)
    assert "8 tasks in" in text and "At most true." in text
    assert f"Submitted by {FAULTY.removeprefix('task 6, called at ')}, in '<img src=x>/mlp'" in text
    assert "layer */mlp4" in text and "layer 1/mlp2" in text

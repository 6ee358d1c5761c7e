"""The graph, the trace and the report of a run."""

import json
import os

import numpy as np
import pytest
from browser import page_text
from folders import line_of, make_folder

import tilestitch as ts

HOSTILE = "</script><img src=x onerror=document.title='broken'>{{run}}<!--"
PROGRAM = f"""auto x = g.inout<float>("x");
  auto y = g.output<float>("{HOSTILE}", {{8, 6}});
  auto copy = g.kernel("copy");
  auto add = g.kernel("add");
  copy(x.slice(0, 0, 4), y.slice(0, 0, 4), 300000);
  copy(x.slice(0, 4, 8), y.slice(0, 4, 8), 0);
  copy(y.slice(0, 2, 4).slice(1, 1, 5).transpose(0, 1), x[0], 0);
  auto sum = g.zeros<float>({{1}});
  for (int i = 0; i < 6; ++i) add(sum, g.scalar<bool>("fail"));
  for (int i = 0; i < 3; ++i) copy(sum, g.temp<float>({{1}}), 0);
  for (int i = 0, n = g.scalar<int>("more"); i < n; ++i) copy(y[6], x[1 + i % 7], 0);
  g.require(g.scalar<int>("more") >= 0, "more is negative");"""
KERNELS = {
    "copy": "(ts::In<float> a, ts::Out<float> b, int us) { if (us) usleep(us); *b.data() = *a.data(); }",
    "add": "(ts::Accum<float> sum, bool fail) { if (fail) throw 1; sum.add(0, 1); }",
}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = make_folder(tmp_path_factory.mktemp("shown"), PROGRAM, headers=["unistd.h"], **KERNELS)
    return ts.Device(threads=2).load(folder)


def run(program, *, fail=False, more=0, **files):
    program.run({"x": np.ones((8, 6), np.float32), "fail": fail, "more": more}, **files)


def test_each_edge_names_its_hazard_tensor_and_region(program, tmp_path):
    run(program, graph=tmp_path / "graph.json")
    graph = json.loads((tmp_path / "graph.json").read_text())
    calls = [task for task in graph["tasks"] if task["kernel"] is not None]
    assert [task["id"] for task in calls] == list(range(program.stats.tasks))
    assert [task["kernel"] for task in calls] == ["copy"] * 3 + ["add"] * 6 + ["copy"] * 3
    assert calls[0]["site"] == line_of(PROGRAM, "300000")
    assert len(graph["edges"]) == program.stats.edges

    edge = {"from": 0, "to": 2, "reason": "read-after-write", "tensor": HOSTILE, "region": "[2:4, 1:5]"}
    assert [found for found in graph["edges"] if found["to"] <= 8] == [edge]
    (join,) = [task["id"] for task in graph["tasks"] if task["kernel"] is None]
    rest = [edge for edge in graph["edges"] if edge["to"] > 8]
    pairs = {(adder, to) for adder in range(3, 9) for to in (9, join)} | {(join, 10), (join, 11)}
    assert {(edge["from"], edge["to"]) for edge in rest} == pairs
    assert {edge["reason"] for edge in rest} == {"read-after-accumulate"}


def test_the_trace_has_lanes_slices_and_arrows(program, tmp_path):
    run(program, trace=tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    lanes = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
    assert sorted(lanes.values()) == ["thread 0", "thread 1"]
    slices = {event["args"]["task"]: event for event in events if event["ph"] == "X"}
    assert sorted(slices) == list(range(12))
    assert slices[0]["dur"] >= 300_000

    def task_under(end):
        inside = [
            n for n, s in slices.items() if s["tid"] == end["tid"] and 0 <= end["ts"] - s["ts"] <= s["dur"]
        ]
        (task,) = inside
        return task

    starts, finishes = ({e["id"]: task_under(e) for e in events if e["ph"] == phase} for phase in "sf")
    arrows = {(starts[arrow], finishes[arrow]) for arrow in starts}
    assert len(arrows) == 9
    assert (0, 2) in arrows
    for before, after in arrows:
        assert slices[before]["ts"] + slices[before]["dur"] <= slices[after]["ts"] + 1e-6


def test_a_click_in_the_report_says_why_the_task_waited(program, tmp_path):
    run(program, report=tmp_path / "report.html")
    click = """const slice = run.tasks[2].first;
      timeline.show(slice.begin, slice.end - slice.begin);
      const box = timeline.canvas.getBoundingClientRect();
      const clientX = box.left + timeline.xOf((slice.begin + slice.end) / 2);
      const clientY = box.top + timeline.topOf(slice.lane) + 5;
      timeline.canvas.dispatchEvent(new MouseEvent("click", { clientX, clientY }));"""
    text = page_text(tmp_path / "report.html", script=click)
    assert "12 tasks in " in text
    assert f"Submitted by {line_of(PROGRAM, 'transpose')}" in text
    assert f"task 0 (copy){line_of(PROGRAM, '300000')}read-after-write{HOSTILE} [2:4, 1:5]" in text
    assert "Why it waited. It waited " in text


def test_the_report_holds_100_000_tasks(program, tmp_path):
    run(program, more=100_000, report=tmp_path / "report.html")
    text = page_text(tmp_path / "report.html", "#100011")
    assert "100,012 tasks in " in text
    assert "Task 100011: copy" in text
    assert "write-after-write" in text
    assert len(text) < 50_000


def test_all_three_are_written_when_the_run_fails(program, tmp_path):
    files = {kind: tmp_path / f"{kind}.out" for kind in ("graph", "trace")} | {"report": tmp_path / "r.html"}
    with pytest.raises(ts.RunError, match="kernel 'add'"):
        run(program, fail=True, **files)
    assert json.loads(files["graph"].read_text())["tasks"][3]["kernel"] == "add"
    trace = json.loads(files["trace"].read_text())
    assert any(event["name"] == "add" and event["dur"] >= 0 for event in trace["traceEvents"])
    assert "The run failed: kernel 'add'" in page_text(files["report"])


def test_a_refusal_after_some_tasks_also_leaves_the_graph(program, tmp_path):
    with pytest.raises(ts.ArgumentError, match="more is negative"):
        run(program, more=-1, graph=tmp_path / "graph.json")
    assert json.loads((tmp_path / "graph.json").read_text())["tasks"][0]["kernel"] == "copy"


def test_a_link_or_a_pipe_is_written_through_and_not_replaced(program, tmp_path):
    link, target, pipe = (tmp_path / name for name in ("link", "target", "pipe"))
    target.touch()
    link.symlink_to(target)
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        run(program, graph=pipe, trace=link)
        assert json.load(reader)["tasks"][0]["kernel"] == "copy"
    assert link.is_symlink()
    assert "traceEvents" in json.loads(target.read_text())

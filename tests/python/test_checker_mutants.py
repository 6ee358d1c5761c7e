"""Without any one of its flags or barriers, each example must fail the checker."""

import re
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from folders import ROOT
from test_gpt2 import TEXT, Checkpoint, Gpt2, tiny  # noqa: F401

import tilestitch as ts

pytestmark = pytest.mark.filterwarnings("error")

FLAG = re.compile(r"\b(set_flag\(PIPE|wait_flag\(PIPE|order<PIPE|pipe_barrier\(PIPE)[^;]*;")

# The chip's code for these instructions ends with a barrier of its own.
REPEATED = {f"pipe_barrier(PIPE_V); after {name}" for name in ("TROWMAX", "TROWSUM", "TTRI")}

# One build serves all the mutants: a variable names the flags to leave out.
SWITCH = """#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define KEPT(number) (strstr(getenv("LEFT_OUT"), "<" #number ">") == nullptr)
#line 1
"""


def with_switches(example, folder):
    """Copies the example. Returns its mutants, each a place and the flags that it lacks."""
    shutil.copytree(ROOT / "examples" / example, folder)
    flags = []

    def switch(match):
        last = ["", *re.findall(r"\bT[A-Z]+\b", match.string[: match.start()])][-1]
        flags.append((f"{match[0]} after {last}", match[1]))
        return f"if (KEPT({len(flags) - 1})) {match[0]}"

    for path in sorted([*folder.glob("*/*.cpp"), *folder.glob("*.h")]):
        text, count = FLAG.subn(switch, path.read_text())
        if count > 0:
            path.write_text(SWITCH + text)
    alone = [(place, f"<{n}>") for n, (place, _) in enumerate(flags)]
    pairs = [
        (f"{place} and its wait", f"<{n}><{n + 1}>") for n, (place, kind) in enumerate(flags) if "set" in kind
    ]
    return alone + pairs


def survivors(mutants, run, monkeypatch):
    monkeypatch.setenv("LEFT_OUT", "")
    run()
    alive = []
    for place, left_out in mutants:
        monkeypatch.setenv("LEFT_OUT", left_out)
        try:
            run()
            alive.append(place)
        except (ts.RunError, ts.Warning) as error:
            assert re.search("races with|in flight|Put pipe_barrier|nothing has set|left set", str(error))
    assert len(mutants) >= 8
    return [place for place in alive if place not in REPEATED]


@pytest.mark.parametrize(
    ("example", "shapes"),
    [("matmul", {"a": (150, 300), "b": (300, 20)}), ("attention", dict.fromkeys("qkv", (1, 200, 16)))],
)
def test_every_mutant_is_caught(example, shapes, tmp_path, monkeypatch):
    mutants = with_switches(example, tmp_path / example)
    program = ts.Device(check=True).load(tmp_path / example)
    inputs = {name: np.ones(shape, np.float32) for name, shape in shapes.items()}
    assert survivors(mutants, lambda: program(**inputs), monkeypatch) == []


def test_every_mutant_of_gpt2_is_caught(tiny, tmp_path, monkeypatch):  # noqa: F811
    mutants = with_switches("gpt2", tmp_path / "gpt2")
    device = ts.Device(check=True)
    model = Gpt2(
        tiny,
        SimpleNamespace(load=lambda _, **how: device.load(tmp_path / "gpt2", **how), tensor=device.tensor),
    )
    assert survivors(mutants, lambda: model.forward(TEXT[:150], 0, pages=[0, 1]), monkeypatch) == []

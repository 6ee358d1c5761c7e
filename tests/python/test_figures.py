"""The script that makes the published tables."""

import importlib

import pytest
from folders import ROOT


@pytest.fixture
def bench(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "bench")
    return importlib.import_module


def test_a_row_is_the_whole_figure_of_the_median_run(bench):
    figures = bench("figures")
    runs = [
        [
            figures.Figure("speed", f"run {index}", "", ratio),
            figures.Figure("cost", f"run {index}", "", ratio, lower_is_better=True),
        ]
        for index, ratio in enumerate([3, 1, 120, 12.34])
    ]
    speed, cost = figures.median_rows(runs)
    assert (speed.median.ours, cost.median.ours) == ("run 0", "run 3")
    assert speed.describe_ratio() == f"3.00{figures.TIMES} the speed (1.00 to 120)"
    assert cost.describe_ratio() == f"12.3{figures.TIMES} the cost (1.00 to 120)"


def test_publishing_replaces_only_what_lies_between_its_markers(bench, monkeypatch, tmp_path):
    figures, publish = bench("figures"), bench("publish")
    before = "<!-- begin other -->\nkept\n<!-- end other -->\n<!-- begin sums -->\n"
    after = "<!-- end sums -->\nprose\n"
    page = tmp_path / "page.md"
    page.write_text(f"{before}stale\n{after}")
    monkeypatch.setattr(publish, "PAGE", page)
    assert publish.has_markers("sums") and not publish.has_markers("sum")

    publish.publish("sums", figures.median_rows([[figures.Figure("a | b", "1 ms", "2 ms", 2)]] * 3))
    text = page.read_text()
    assert text.startswith(before) and text.endswith(after) and "stale" not in text
    assert r"| a \| b | 1 ms | 2 ms | 2.00" in text
    assert f"The median of 3 runs, on {publish.describe_machine()}." in text

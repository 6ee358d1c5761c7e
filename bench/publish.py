"""Writes a benchmark's table into the page of figures, between that benchmark's markers."""

import os
import platform
import re
import shutil
from pathlib import Path

from figures import ROOT, Row, plot_file

PAGE = ROOT / "docs" / "performance.md"
# Flags of /proc/cpuinfo, widest first.
SIMD = {"avx512f": "AVX-512", "avx2": "AVX2", "sse2": "SSE2", "sve2": "SVE2", "sve": "SVE", "asimd": "NEON"}


def describe_machine() -> str:
    cpu = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    flags = cpu.get("flags", cpu.get("Features", "")).split()
    details = [name for flag, name in SIMD.items() if flag in flags][:1]
    if "cpu family" in cpu:  # A hypervisor may cut the name down to the brand.
        details.insert(0, f"family {cpu['cpu family']}, model {cpu['model']}")
    name = cpu.get("model name", platform.machine())
    return f"{len(os.sched_getaffinity(0))} hardware threads of {name} ({', '.join(details)})"


def as_markdown(rows: list[Row]) -> str:
    lines = ["| Work | tilestitch | Peer | Ratio |", "|---|---|---|---|"]
    for row in rows:
        figure = row.median
        cells = [figure.work.strip(), figure.ours, figure.peer, row.describe_ratio()]
        lines.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
    runs = len(rows[0].ratios)
    method = "One run" if runs == 1 else f"The median of {runs} runs"
    return "\n".join([*lines, "", f"{method}, on {describe_machine()}."])


def between_markers(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<=<!-- begin {name} -->\n).*?(?=<!-- end {name} -->)", re.DOTALL)


def has_markers(name: str) -> bool:
    return between_markers(name).search(PAGE.read_text()) is not None


def publish(name: str, rows: list[Row]) -> None:
    table = f"\n{as_markdown(rows)}\n\n"
    PAGE.write_text(between_markers(name).sub(lambda _: table, PAGE.read_text()))
    if plot_file(name).exists():
        shutil.copy(plot_file(name), PAGE.parent)

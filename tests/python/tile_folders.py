"""Program folders whose kernels use the tile instructions."""

import contextlib
import warnings

import pytest
from folders import make_folder

import tilestitch as ts


def make_tile_folder(folder, program, **kernels):
    make_folder(folder, program, **kernels)
    (folder / "common.h").write_text("#ifdef __CPU_SIM\n#include <pto/pto-inst.hpp>\n#endif\n")
    return folder


def numbered(cases):
    """The source of cases that are each some lines and a report. Case n begins at line 100 (n + 1)."""
    return "".join(
        f"if (which == {index}) {{\n#line {100 * (index + 1)}\n" + "\n".join(lines) + "\n}\n"
        for index, (lines, _) in enumerate(cases.values())
    )


@contextlib.contextmanager
def reported(cases, name):
    """Gives the case's number, and expects its report and no other.

    That is None, a pattern for an error, or "warning: " and a pattern. {1} is its second line's position.
    """
    lines, report = cases[name]
    which = list(cases).index(name)
    positions = [rf"\S*\.cpp:{100 * (which + 1) + line}" for line in range(len(lines))]
    pattern = r"kernel '\w+' \(task \d.*" + (report or "").removeprefix("warning: ").format(*positions)
    with warnings.catch_warnings(action="error"):
        if report is None:
            yield which
        elif report.startswith("warning: "):
            with pytest.warns(ts.Warning, match=pattern):
                yield which
        else:
            with pytest.raises(ts.RunError, match=pattern):
                yield which

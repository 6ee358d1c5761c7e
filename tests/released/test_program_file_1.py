"""A program file in version 1 of its format, which every release must open."""

import platform
from pathlib import Path

import numpy as np
import pytest

import tilestitch as ts

FILE = Path(__file__).resolve().parent / "stored" / "program-1.zip"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the file is for an x86-64 host")
@pytest.mark.parametrize(
    "check", [False, True], ids=["as it is, unless the ABI has moved", "from its sources"]
)
def test_it_opens_and_runs(check):
    x, state = np.arange(32, dtype=np.float32).reshape(2, 16), np.int32([5, 5])
    results = ts.Device(check=check).load(FILE)(x=x, state=state, by=2)
    np.testing.assert_array_equal(results["y"], 6 * x)
    assert results["total"] == 1440 and state.tolist() == [6, 6]

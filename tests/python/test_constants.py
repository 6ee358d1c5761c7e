"""Compiling program folders: constants, pins, and what can be wrong with a folder."""

import re

import numpy as np
import pytest
from folders import script, write
from manifests import tilestitch

import tilestitch as ts

PROGRAM = """
#include <tilestitch/program.h>
TILESTITCH_PROGRAM(ts::Graph& g) { g.kernel("fill")(g.output<float>("y", {3})); }
"""
KERNEL = """
#include <tilestitch/kernel.h>
TILESTITCH_CONSTANT(int, columns);
TILESTITCH_CONSTANT(half, gain, 1.5);
TILESTITCH_CONSTANT(bool, negate, false);
TILESTITCH_KERNEL(ts::Out<float> y) { y.data()[0] = columns; y.data()[1] = gain; y.data()[2] = negate; }
"""


@pytest.fixture
def folder(tmp_path):
    write(tmp_path / "my café/program.cpp", PROGRAM)
    write(tmp_path / "my café/vector/fill.cpp", KERNEL)
    return tmp_path / "my café"


def run(folder, constants, **how):
    return ts.Device("cpu").load(folder, constants, **how)()["y"].tolist()


def test_values_of_python_and_numpy_reach_the_kernel(folder):
    assert run(folder, {"columns": 3}) == [3, 1.5, 0]
    assert run(folder, {"columns": np.int64(-4), "gain": np.float32(0.25), "negate": np.True_}) == [
        -4,
        0.25,
        1,
    ]
    assert not np.signbit(run(folder, {"columns": 3.0, "gain": 0.0})[1])
    assert np.signbit(run(folder, {"columns": "3", "gain": -0.0})[1])


@pytest.mark.parametrize(
    ("constants", "message"),
    [
        ({}, "vector/fill.cpp needs a value for the constant 'columns'"),
        ({"colums": 3}, "'colums' was given: did you mean 'columns'?"),
        ({"columns": 3, "gian": 1}, "no constant 'gian'; did you mean 'gain'?"),
        ({"columns": "2,0"}, "'columns' is '2,0'"),
        ({"columns": 2.5}, "'columns' is 2.5"),
        ({"columns": 2**31}, "'columns' is 2147483648"),
        ({"columns": 3, "gain": 70000}, "'gain' is 70000"),
        ({"columns": [3]}, "'columns' is a list"),
        ({"a b": 3}, "'a b' cannot name a constant"),
    ],
)
def test_a_bad_constant_is_named(folder, constants, message):
    with pytest.raises(ts.ArgumentError, match=re.escape(message)):
        ts.build(folder, constants)


def test_a_verbose_build_says_why(folder, tmp_path, monkeypatch):
    def reasons(columns):
        result = tilestitch("build", folder, "--constant", f"columns={columns}", "--verbose")
        return [line for line in result.stderr.splitlines() if line.startswith("compiling")]

    monkeypatch.setenv("TILESTITCH_CACHE", str(tmp_path / "cache"))
    assert len(reasons(1)) == 2
    assert reasons(2) == ["compiling vector/fill.cpp: the constant 'columns' changed"]
    assert reasons(1) == []


def test_a_pin_replaces_even_our_own_tile_header(folder, tmp_path):
    write(tmp_path / "isa/pto/pto-inst.hpp", "#define VERSION 9")
    write(
        folder / "vector/fill.cpp", "#include <pto/pto-inst.hpp>" + KERNEL.replace("= columns", "= VERSION")
    )
    assert run(folder, {"columns": 1}, pins={"pto": tmp_path / "isa"})[0] == 9


def test_cxx_may_hold_a_launcher_flags_and_relative_paths(folder, tmp_path, monkeypatch):
    script(tmp_path / "launch", 'exec "$@"')
    write(tmp_path / "headers/more.h", "")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CXX", "./launch clang++ -Iheaders -include more.h")
    assert run(folder, {"columns": 5}) == [5, 1.5, 0]
    with pytest.raises(ts.ArgumentError, match="needs a value for the constant 'columns'"):
        ts.build(folder)


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_cxx_may_be_a_wrapper_whose_name_does_not_tell_its_compiler(folder, tmp_path, monkeypatch, compiler):
    calls = tmp_path / "calls"
    script(tmp_path / "mpicxx", f'echo >> {calls}\nexec {compiler} "$@"')
    monkeypatch.setenv("CXX", str(tmp_path / "mpicxx"))
    assert run(folder, {"columns": 5}) == [5, 1.5, 0]
    calls.unlink()
    assert run(folder, {"columns": 5}) == [5, 1.5, 0] and not calls.exists()


def test_sources_as_windows_and_macos_leave_them(folder):
    (folder / "vector/fill.cpp").write_text(KERNEL, "utf-8-sig", newline="\r\n")
    (folder / "vector/._fill.cpp").write_bytes(b"\0\5\x16\7")
    assert run(folder, {"columns": 6})[0] == 6


def test_a_compile_error_shows_the_compilers_message(folder):
    (folder / "vector/fill.cpp").write_bytes(b"\nint x = oops;  // caf\xe9\n")
    with pytest.raises(ts.CompileError, match=r"vector/fill\.cpp:2:\d+: error: .oops"):
        ts.build(folder)


@pytest.mark.parametrize("file", ["vector/fill.cpp", "shared.h"])
def test_a_source_in_utf16_is_named(folder, file):
    write(folder / "shared.h", "int shared();\n")
    write(folder / "vector/fill.cpp", '#include "shared.h"' + KERNEL)
    (folder / file).write_text((folder / file).read_text(), "utf-16")
    with pytest.raises(ts.CompileError, match=f"{file} is in UTF-16; save it as UTF-8$"):
        ts.build(folder, {"columns": 1})


def test_what_is_wrong_with_a_folder_is_one_message(folder, monkeypatch):
    for path, message in [
        ("absent", "absent"),
        ("program.cpp", "is a file"),
        ("vector", "has no program.cpp"),
    ]:
        with pytest.raises(ts.ArgumentError, match=message):
            ts.build(folder / path)
    monkeypatch.setenv("CXX", "no-such-compiler")
    with pytest.raises(ts.CompileError, match="CXX names 'no-such-compiler'"):
        ts.build(folder)
    monkeypatch.delenv("CXX")
    with monkeypatch.context() as patch, pytest.raises(ts.Error, match="set TMPDIR to a writable folder"):
        patch.setenv("TMPDIR", str(folder / "absent"))
        ts.build(folder, {"columns": 404})
    write(folder / "cube/fill.cpp", KERNEL)
    with pytest.raises(ts.ArgumentError, match=r"cube/fill\.cpp and vector/fill\.cpp"):
        ts.build(folder)

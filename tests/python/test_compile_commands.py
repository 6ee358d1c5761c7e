"""The compile_commands.json that a build writes, and what the real clangd makes of it."""

import json
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from folders import COLUMN_SUMS, ROOT

import tilestitch as ts

NAME = "compile_commands.json"


def copy_of(example, folder):
    return shutil.copytree(example, folder, ignore=shutil.ignore_patterns(NAME))


def clangd_errors(file):
    # With no line to check, it only parses, and does not also try every refactoring at every token.
    words = ["clangd", f"--check={file}", "--check-lines=100000", "--enable-config=false"]
    log = subprocess.run(words, capture_output=True, text=True).stderr
    assert "Compile command from CDB" in log and "All checks completed" in log, log
    return [line for line in log.splitlines() if line.startswith("E[")]


@pytest.fixture
def sums(tmp_path):
    return copy_of(COLUMN_SUMS, tmp_path / "sums")


def test_clangd_reads_a_folder_whose_build_has_failed(tmp_path, sums):
    with pytest.raises(ts.ArgumentError, match="needs a value"):
        ts.build(sums)
    attention = copy_of(ROOT / "examples/attention", tmp_path / 'the "attention"')
    kernel = attention / "cube/score.cpp"
    more = "TILESTITCH_CONSTANT(int, size);\nstatic_assert(size == 48 && __NPU_ARCH__ == 3510);\noops;\n"
    kernel.write_text(kernel.read_text() + more)
    with pytest.raises(ts.CompileError, match="oops"):
        ts.build(attention, {"size": 48}, device="cpu-a5")

    files = [kernel, attention / "product.h", sums / "vector/add_rows.cpp", sums / "program.cpp"]
    with ThreadPoolExecutor(2) as pool:
        of_kernel, *of_others = pool.map(clangd_errors, files)
    assert of_others == [[], [], []]
    assert ["requires a type specifier" in error for error in of_kernel] == [True]
    entries = {entry["file"]: entry["arguments"] for entry in json.loads((attention / NAME).read_text())}
    assert "-D__DAV_CUBE__" in entries[str(attention / "product.h")]


def test_it_is_written_only_when_it_changes_and_the_cache_ignores_it(sums, capsys):
    ts.build(sums, {"columns": 128})
    first = (sums / NAME).stat()
    ts.build(sums, {"columns": 128}, verbose=True)
    assert (sums / NAME).stat().st_ino == first.st_ino
    ts.build(sums, {"columns": 128}, {"sums": sums.parent})
    assert f'"-I{sums.parent}"' in (sums / NAME).read_text()
    (sums / NAME).unlink()
    ts.build(sums, {"columns": 128}, verbose=True)
    assert capsys.readouterr().err == ""
    assert {file.name for file in sums.iterdir()} == {file.name for file in COLUMN_SUMS.iterdir()} | {NAME}


def test_other_peoples_files_stay(sums, capsys):
    file = sums / NAME
    ts.build(sums, {"columns": 128})
    edited = file.read_text().replace("-std=c++17", "-std=c++20")
    for text in [
        edited,
        '[{"directory": ".", "file": "a.cpp", "command": "c++ a.cpp"}]',
        "[]",
        "[1]",
        "{",
        "",
    ]:
        file.write_text(text)
        ts.build(sums, {"columns": 128}, verbose=True)
        assert file.read_text() == text
        assert "is not tilestitch's" in capsys.readouterr().err

    file.unlink()
    file.symlink_to("build/compile_commands.json")
    ts.build(sums, {"columns": 128})
    assert file.is_symlink()

    file.unlink()
    (sums / "compile_flags.txt").touch()
    ts.build(sums, {"columns": 128})
    assert not file.exists()


def test_a_file_that_cannot_be_written_is_no_failure(sums, capsys):
    """Permissions do not stop root, so it is the limit on a path's length that the file meets."""
    sums = sums.rename(sums.with_name("s"))
    while (room := 4095 - len(str(sums / "vector/add_rows.cpp"))) > 1:
        deeper = sums.with_name("d" * min(room - 1, 200))
        deeper.mkdir()
        sums = sums.rename(deeper / "s")
    ts.build(sums, {"columns": 128}, verbose=True)
    assert f"not writing {NAME}: cannot write" in capsys.readouterr().err

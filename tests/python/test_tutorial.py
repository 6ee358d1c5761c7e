"""The tutorial and the README, followed as a reader would."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
from folders import ROOT

import tilestitch as ts


def blocks_of(page):
    return re.findall(r"^```(\w+)\n(.*?)^```$", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)


def named_file(text):
    """The path in the comment that a block begins with, and the rest."""
    heading, _, content = text.partition("\n")
    return heading.split()[1], content


def apply_diff(folder, text):
    name, hunks = named_file(text)
    source = (folder / name).read_text()
    for hunk in hunks.split("@@\n"):
        old, new = ("".join(line[1:] for line in hunk.splitlines(True) if line[0] != sign) for sign in "+-")
        assert source.count(old) == 1, old
        source = source.replace(old, new)
    (folder / name).write_text(source)


def follow_console(folder, text):
    """Three dots stand for any text within a line."""
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PYTHONUNBUFFERED": "1",
    }
    for command, expected in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        done = subprocess.run(command, shell=True, cwd=folder, env=environment, timeout=300, **streams)
        pattern = ".*".join(re.escape(" ".join(part.split())) for part in expected.split("..."))
        assert re.fullmatch(pattern, " ".join(done.stdout.split())), f"{command}\n{done.stdout}"
        assert (done.returncode != 0) == expected.startswith("tilestitch: ")


def test_the_tutorial_does_what_it_says(tmp_path):
    blocks = blocks_of("docs/tutorial.md")
    assert sum(language == "console" for language, _ in blocks) == 7
    for language, text in blocks:
        if language == "console":
            follow_console(tmp_path, text)
        elif language == "diff":
            apply_diff(tmp_path, text)
        else:
            name, content = named_file(text)
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(content)


def test_the_readme_shows_an_example_as_it_is(monkeypatch, capsys):
    blocks = blocks_of("README.md")
    sources = [named_file(text) for language, text in blocks if language == "cpp"]
    assert len(sources) == 2 and all((ROOT / name).read_text() == content for name, content in sources)

    monkeypatch.chdir(ROOT)
    (script,) = [text for language, text in blocks if language == "python"]
    exec(script, {})
    assert capsys.readouterr().out == "[2. 2. 2.]\n"


def test_the_readmes_example_passes_the_check_on_both_chips():
    x, y = np.random.default_rng(0).standard_normal((2, 96, 64), np.float32)
    for name in ("cpu", "cpu-a5"):
        program = ts.Device(name, check=True).load(ROOT / "examples" / "add", constants={"columns": 64})
        np.testing.assert_array_equal(program(x=x, y=y)["sum"], x + y)

"""Pins, against g++ and clang++ behind wrappers that put a toolkit's headers first, as BiSheng does."""

import re
import subprocess

import pytest
from folders import make_folder, write
from manifests import SOURCE, TILESTITCH, quote, tilestitch

import tilestitch as ts

COMPILERS = pytest.mark.parametrize("compiler", ["g++", "clang++"])
TOOLKIT, PINNED = 1111, 2222


def write_headers(folder, digit):
    """EXTRA has one digit for each way in which a header can be reached."""
    includes = '#include <pto/angled.h>\n#include "pto/quoted.h"\n#include "../pto/sub/relative.h"'
    extra = f"#define EXTRA ({digit}000 + ANGLED * 100 + QUOTED * 10 + RELATIVE)"
    write(folder / "pto/top.h", f"#ifndef TOP\n#define TOP\n{includes}\n{extra}\n#endif\n")
    for name in ("angled", "quoted", "sub/relative"):
        write(folder / f"pto/{name}.h", f"#define {name.split('/')[-1].upper()} {digit}\n")
    return folder


class Shadowed:
    def __init__(self, project):
        self.project = project
        self.theirs = write_headers(project.toolkit / "x86_64-linux/include", 1)
        self.ours = write_headers(project.root / "pinned isa", 2)
        write(self.theirs / "pto/only_theirs.h", "")
        write(self.theirs / "other.h", "")
        (project.toolkit / "include").symlink_to(self.theirs)
        write(project.source, "#include <other.h>\n#include <pto/top.h>" + SOURCE)
        project.flags.append(f"-I{self.ours}")
        self.pins = {"pto": self.ours}
        self.main = write(project.root / "main.cpp", "#include <stdint.h>\n#include <pto/top.h>\n")
        self.main.write_text(self.main.read_text() + f"static_assert(EXTRA == {PINNED});\n")
        self.wrap("g++")

    def wrap(self, compiler, injected="-I {theirs}"):
        flags = injected.format(theirs=quote(self.theirs), link=quote(self.project.toolkit / "include"))
        self.compiler = self.project.tool("bisheng", f'exec {compiler} {flags} "$@"')

    def cc(self, *words):
        return tilestitch(
            "cc", "--pin", f"pto={self.ours}", "--", self.compiler, *words, cwd=self.project.root
        )


@pytest.fixture
def shadowed(project):
    return Shadowed(project)


@pytest.mark.parametrize(
    ("compiler", "injected"),
    [
        *[
            (compiler, injected)
            for compiler in ("g++", "clang++")
            for injected in (
                "-I {theirs}",
                "-I{link}",
                "-I {theirs} -include pto/top.h",
                "-I {link} -iquote {link}",
            )
        ],
        ("clang++", "-I {theirs} -include {theirs}/pto/top.h"),
        ("clang++", "-I {theirs} -include {link}/pto/top.h"),
    ],
)
def test_the_pin_wins_where_a_plain_include_folder_loses(project, shadowed, compiler, injected):
    shadowed.wrap(compiler, injected)
    assert project.extra() == TOOLKIT
    assert project.extra(pins=shadowed.pins) == PINNED
    assert project.specialize(pins=shadowed.pins).cached


def test_the_pin_wins_over_a_folder_given_to_clangs_front_end(project, shadowed):
    shadowed.wrap("clang++", "-Xclang -I -Xclang {theirs}")
    assert project.extra(pins=shadowed.pins) == PINNED


def refusal(shadowed, header, folder):
    return re.escape(f"read pto/{header} from {folder}, but pto is pinned to {shadowed.ours}")


def test_a_header_forced_by_its_path_fails_with_gcc(project, shadowed):
    shadowed.wrap("g++", "-I {theirs} -include {theirs}/pto/top.h")
    with pytest.raises(ts.CompileError, match=refusal(shadowed, "top.h", shadowed.theirs)):
        project.specialize(pins=shadowed.pins)


@COMPILERS
@pytest.mark.parametrize("flags", [[], ["-MMD"], ["-MD", "-MF", "own.d"]])
def test_a_header_that_only_the_toolkit_has_fails_and_leaves_no_object(project, shadowed, compiler, flags):
    shadowed.wrap(compiler)
    write(shadowed.main, "#include <pto/only_theirs.h>")
    stale = write(project.root / "main.o", "stale")
    result = shadowed.cc("-c", "main.cpp", "-o", "main.o", *flags)
    assert result.returncode == 1
    assert re.search(refusal(shadowed, "only_theirs.h", shadowed.theirs), result.stderr)
    assert not stale.exists()


@pytest.mark.parametrize("name", ["top.h", "unique.h"])
def test_a_copy_beside_the_source_is_caught(project, shadowed, name):
    write(project.root / "pto" / name, "")
    write(shadowed.main, f'#include "pto/{name}"')
    assert re.search(refusal(shadowed, name, project.root), shadowed.cc("-c", "main.cpp").stderr)
    assert not (project.root / "main.o").exists()


@pytest.mark.parametrize("flags", [[], ["-include", "all.h"]])
def test_gcc_does_not_use_a_header_precompiled_from_the_toolkit(project, shadowed, flags):
    write(project.root / "all.h", "#pragma once\n#include <pto/top.h>\n")
    write(shadowed.main, f'#include "all.h"\nstatic_assert(EXTRA == {PINNED});\n')
    subprocess.run([shadowed.compiler, "-w", "all.h"], cwd=project.root, check=True)
    result = shadowed.cc("-c", "main.cpp", "-o", "main.o", *flags)
    assert (result.returncode, result.stderr) == (0, "")


def test_clang_refuses_a_header_precompiled_from_the_toolkit(project, shadowed):
    shadowed.wrap("clang++")
    write(project.root / "all.hpp", "#include <pto/angled.h>\n")
    write(shadowed.main, "int value = ANGLED;\n")
    subprocess.run([shadowed.compiler, "all.hpp", "-o", "all.pch"], cwd=project.root, check=True)
    assert shadowed.cc("-include-pch", "all.pch", "-c", "main.cpp", "-o", "main.o").returncode == 1
    assert not (project.root / "main.o").exists()


def test_a_project_may_itself_lie_in_a_folder_named_like_the_prefix(project, shadowed):
    write(project.root / "pto/project/own.h", "")
    source = write(project.root / "pto/project/main.cpp", '#include "own.h"\n' + shadowed.main.read_text())
    assert shadowed.cc("-c", source, "-o", "main.o").returncode == 0


@COMPILERS
@pytest.mark.parametrize("flags", ["-MD -MP -MT custom -MF main.d", "-MMD", "-Wp,-MMD,main.d"])
def test_the_callers_dependency_file_is_what_the_compiler_writes(project, shadowed, compiler, flags):
    shadowed.wrap(compiler)
    words = ["-std=c++17", "-c", "main.cpp", "-o", "main.o", *flags.split()]
    subprocess.run([compiler, f"-I{shadowed.ours}", *words], cwd=project.root, check=True)
    expected = (project.root / "main.d").read_text()
    (project.root / "main.d").unlink()
    result = shadowed.cc(*words)
    assert (result.returncode, result.stderr) == (0, "")
    assert (project.root / "main.d").read_text() == expected


def test_cc_passes_on_streams_and_exit_code(project, shadowed):
    assert "Free Software" in shadowed.cc("--version").stdout
    write(project.root / "flags", "-E main.cpp")
    assert "2000" in shadowed.cc("@flags").stdout
    project.tool("bisheng", "echo refused >&2; exit 7")
    result = shadowed.cc("-c", "main.cpp", "-o", "main.o")
    note = f"tilestitch: {shadowed.compiler} failed\npin in force: pto={shadowed.ours}\n"
    assert (result.returncode, result.stderr) == (7, "refused\n" + note)


def test_a_compiler_that_reports_nothing_proves_nothing(project, shadowed):
    project.tool("bisheng", "true")
    assert "cannot prove the pins" in shadowed.cc("-c", "main.cpp", "-o", "main.o").stderr


def test_cc_is_a_cmake_launcher(project, shadowed):
    write(shadowed.main, '#include <pto/top.h>\nextern "C" int value() { return EXTRA; }')
    lists = "cmake_minimum_required(VERSION 3.16)\nproject(p CXX)\nadd_library(p SHARED main.cpp)"
    write(project.root / "CMakeLists.txt", lists)
    build = project.root / "build"
    launcher = f"-DCMAKE_CXX_COMPILER_LAUNCHER={TILESTITCH};cc;--pin;pto={shadowed.ours};--"
    compiler = f"-DCMAKE_CXX_COMPILER={shadowed.compiler}"
    subprocess.run(["cmake", "-GNinja", "-S", project.root, "-B", build, compiler, launcher], check=True)
    subprocess.run(["cmake", "--build", build], check=True)
    assert project.value("value", build / "libp.so") == PINNED
    write(shadowed.ours / "pto/angled.h", "#define ANGLED 5")
    subprocess.run(["cmake", "--build", build], check=True)
    assert project.value("value", build / "libp.so") == 2522


def test_two_pins_each_win_although_one_folder_has_both_prefixes(project, shadowed):
    write(write_headers(project.root / "both", 3) / "acl/acl.h", "")
    write(project.source, "#include <acl/acl.h>\n" + project.source.read_text())
    assert project.extra(pins={"acl": project.root / "both"} | shadowed.pins) == PINNED


def test_a_pin_does_not_hide_the_users_other_headers(project, shadowed):
    write(shadowed.ours / "baked.h", "#error the wrong one")
    assert project.extra(pins=shadowed.pins) == PINNED


def test_a_digest_refuses_one_changed_byte_even_in_an_unread_file(project, shadowed):
    unread = write(shadowed.ours / "pto/unread.h", "a")
    pin = f"{shadowed.ours}@{ts.pin_digest('pto', shadowed.ours)}"
    assert tilestitch("cc", "--pin", f"pto={shadowed.ours}", "--digest").stdout == f"pto={pin}\n"
    assert project.extra(pins={"pto": pin}) == PINNED
    unread.write_text("b")
    with pytest.raises(ts.CompileError, match="is not what was pinned"):
        project.specialize(pins={"pto": pin})


def test_a_digest_stays_the_same_from_release_to_release(tmp_path):
    write(tmp_path / "pto/a.h", "#define V 1\n")
    assert ts.pin_digest("pto", tmp_path) == "xxh128:7dd55051322628de517bc984e52a176e"


def test_a_bad_pin_is_explained(project, shadowed):
    with pytest.raises(ts.ArgumentError, match=f"which is {shadowed.ours}$"):
        project.specialize(pins={"pto": shadowed.ours / "pto"})
    with pytest.raises(ts.ArgumentError, match="a prefix is"):
        project.specialize(pins={"..": shadowed.ours})
    assert tilestitch("cc", "--pin", "pto", "--", "g++").returncode == 2


def test_doctor_says_when_the_toolkit_would_shadow(shadowed):
    assert re.search(rf"{shadowed.theirs}\s[^!]*shadow\syours", tilestitch("doctor").stdout)
    shadowed.wrap("g++", "-isystem {theirs}")
    assert "shadow yours" not in tilestitch("doctor").stdout


def digest_refusal(project, folder, digest):
    with pytest.raises(ts.CompileError, match="is not what was pinned") as caught:
        project.specialize(pins={"pto": f"{folder}@{digest}"})
    return str(caught.value)


def test_a_refused_digest_names_what_was_changed_added_and_removed(project, shadowed):
    digest = ts.pin_digest("pto", shadowed.ours)
    write(shadowed.ours / "pto/sub/relative.h", "")
    (shadowed.ours / "pto/quoted.h").unlink()
    for index in range(7):
        write(shadowed.ours / f"pto/{index}.h", "")
    assert digest_refusal(project, shadowed.ours, digest).splitlines()[1:] == [
        "  added: pto/0.h, pto/1.h, pto/2.h, pto/3.h, pto/4.h and 2 more",
        "  changed: pto/sub/relative.h",
        "  removed: pto/quoted.h",
    ]


def test_a_digest_from_elsewhere_names_files_once_it_has_been_accepted(project, shadowed):
    digest = ts.pin_digest("pto", shadowed.ours)
    tilestitch("cache", "--clear")
    added = write(shadowed.ours / "pto/new.h", "")
    assert "Which files differ is not known" in digest_refusal(project, shadowed.ours, digest)
    added.unlink()
    project.specialize(pins={"pto": f"{shadowed.ours}@{digest}"})
    added.touch()
    assert "added: pto/new.h" in digest_refusal(project, shadowed.ours, digest)


def test_a_digest_needs_no_cache(shadowed, monkeypatch):
    digest = ts.pin_digest("pto", shadowed.ours)
    monkeypatch.setenv("TILESTITCH_CACHE", str(shadowed.main))
    assert ts.pin_digest("pto", shadowed.ours) == digest


def test_a_failed_specialize_or_cc_names_every_pin(project, shadowed):
    other = write(project.root / "other/lib/a.h", "").parents[1]
    write(project.source, "int a = undeclared;")
    with pytest.raises(ts.CompileError, match="undeclared") as caught:
        project.specialize(pins=shadowed.pins | {"lib": other})
    assert str(caught.value).endswith(f"pin in force: lib={other}\npin in force: pto={shadowed.ours}")
    done = shadowed.cc("-c", project.source, "-o", "k.o")
    assert done.returncode == 1
    assert "undeclared" in done.stderr
    assert done.stderr.endswith(f"pin in force: pto={shadowed.ours}\n")
    assert shadowed.cc("-c", shadowed.main, "-o", "k.o").stderr == ""


@pytest.mark.parametrize("device", ["cpu", "a2a3"])
def test_a_failed_build_names_the_pin(tmp_path, device):
    pinned = write(tmp_path / "old/lib/a.h", "").parents[1]
    folder = make_folder(tmp_path / "program", "newer();", headers=["lib/a.h"])
    with pytest.raises(ts.CompileError, match="newer") as caught:
        ts.build(folder, pins={"lib": pinned}, device=device, emulate=device != "cpu")
    assert str(caught.value).endswith(f"pin in force: lib={pinned}")

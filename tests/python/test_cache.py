"""The compile cache: what it serves, what it notices, and what it survives."""

import os
import subprocess

import pytest
from folders import script, write
from manifests import ARGUMENTS, SOURCE, VALUE, quote, tilestitch

COMPILERS = pytest.mark.parametrize("compiler", ["g++", "clang++"])


def begin_source(project, text):
    write(project.source, text + SOURCE)


def edit_unseen(path, old, new):
    """Keeps the file's size, modification time and inode."""
    before = path.stat()
    path.write_text(path.read_text().replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_a_hit_starts_nothing_whatever_else_has_changed(project, monkeypatch):
    project.specialize()
    project.specialize(ARGUMENTS | {3: b"\x08"})
    assert project.started() == ["bisheng", "ld.lld"] * 2
    project.source.touch()
    write(project.folder / "res/unread.h", "")
    monkeypatch.setenv("UNRELATED", "1")
    assert project.specialize().cached
    assert project.value() == VALUE
    assert project.started() == []


@pytest.mark.parametrize("place", ["my café/res/inc", "system"])
def test_an_edit_that_keeps_size_and_time_is_noticed(project, capsys, place):
    header = write(project.root / place / "extra.h", "#define EXTRA 1")
    project.flags += ["-isystem", str(project.root / "system")]
    begin_source(project, "#include <extra.h>")
    assert project.extra() == 1
    edit_unseen(header, "1", "2")
    assert project.extra(verbose=True) == 2
    assert f"compiling scale: {header} changed\n" in capsys.readouterr().err
    edit_unseen(header, "2", "1")
    assert project.specialize().cached


@COMPILERS
@pytest.mark.parametrize(
    ("directive", "new_header"),
    [
        ("#include <sub/extra.h>", "early/sub/extra.h"),
        ("#include <sub/extra.h>", "absent/sub/extra.h"),
        ("#include <sub/extra.h>", "my café/res/inc/sub/extra.h"),
        ('#include "sub/extra.h"', "my café/res/sub/extra.h"),
        ('#define WHICH "sub/extra.h"\n#include WHICH', "my café/res/sub/extra.h"),
        ("#include <next.h>", "between/next.h"),
        ("#if __has_include(<new.h>)\n#include <new.h>\n#else\n#define EXTRA 1\n#endif", "late/new.h"),
        ("#define N <new.h>\n#if __has_include(N)\n#include N\n#else\n#define EXTRA 1\n#endif", "late/new.h"),
    ],
    ids=["earlier", "new folder", "empty folder", "beside", "computed", "next", "tested", "tested by macro"],
)
def test_a_header_that_appears_is_noticed(project, compiler, directive, new_header):
    project.tool("bisheng", f'exec {compiler} "$@"')
    project.flags += [f"-I{project.root / name}" for name in ("absent", "early", "between", "late")]
    write(project.root / "early/next.h", "#include_next <next.h>")
    (project.root / "between").mkdir()
    (project.folder / "res/inc/sub").mkdir()
    for name in ("sub/extra.h", "next.h"):
        write(project.root / "late" / name, "#define EXTRA 1")
    begin_source(project, directive)
    assert project.extra() == 1
    assert project.specialize().cached
    write(project.root / new_header, "#define EXTRA 2")
    assert project.extra() == 2


def test_a_header_that_appears_is_noticed_with_bare_carriage_returns(project):
    write(project.folder / "res/inc/extra.h", "#define EXTRA 1")
    project.source.write_text('// A comment.\n#include "extra.h"' + SOURCE, newline="\r")
    assert project.extra() == 1
    write(project.folder / "res/extra.h", "#define EXTRA 2")
    assert project.extra() == 2


def test_a_link_that_is_pointed_elsewhere_is_noticed(project):
    link = project.root / "a rather long name"
    project.flags += ["-isystem", str(link)]  # GCC reports a system header by its shortest path.
    begin_source(project, "#include <extra.h>")
    for version in (1, 2):
        link.unlink(missing_ok=True)
        link.symlink_to(write(project.root / f"v{version}/extra.h", f"#define EXTRA {version}").parent)
        assert project.extra() == version


def test_the_compiler_behind_a_wrapper_counts(project):
    inner = script(project.root / "inner", 'exec g++ -DEXTRA=1 "$@"')
    project.tool("bisheng", f'exec {inner} "$@"')
    assert project.extra() == 1
    edit_unseen(inner, "EXTRA=1", "EXTRA=2")
    assert project.extra() == 2


def test_a_variable_that_a_wrapper_passes_on_counts(project, monkeypatch):
    project.tool("bisheng", 'echo "$@" >> "${NOTES:-/dev/null}"\nexec g++ ${MORE_FLAGS} "$@"')
    assert project.extra() == 0
    monkeypatch.setenv("NOTES", str(project.root / "notes"))
    assert project.specialize().cached
    monkeypatch.setenv("MORE_FLAGS", "-DEXTRA=3")
    assert project.extra() == 3


def test_the_environment_and_response_files_count(project, monkeypatch):
    flags = write(project.root / "flags", "-DBASE=0")
    project.flags.append(f"@{flags}")
    begin_source(project, "#include <extra.h>")
    for version in (1, 2):
        header = write(project.root / f"v{version}/extra.h", f"#define EXTRA BASE + {version}")
        monkeypatch.setenv("CPATH", str(header.parent))
        assert project.extra() == version
    edit_unseen(flags, "0", "5")
    assert project.extra() == 7


def test_a_header_edited_during_the_compile_is_not_trusted(project):
    header = write(project.root / "extra.h", "#define EXTRA 1")
    begin_source(project, f'#include "{header}"')
    project.tool("bisheng", f'g++ "$@" && sed -i s/1/2/ {quote(header)}')
    assert project.extra() == 1
    assert project.extra() == 2


def test_what_the_assembler_reads_is_never_stale(project):
    data = write(project.root / "data", "first text")
    begin_source(project, f'asm(".incbin \\"{data}\\"");')
    project.specialize()
    edit_unseen(data, "first", "other")
    project.specialize()
    assert b"other text" in project.out.read_bytes()


def test_a_precompiled_header_is_never_stale(project):
    header = project.root / "extra.h"
    begin_source(project, f'#include "{header}"')
    for version in (1, 2):
        write(header, f"#define EXTRA {version}")
        subprocess.run(["g++", "-fPIC", header], check=True)
        assert project.extra() == version


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:99] + b"\xa5\x5a" + data[101:],
    ],
    ids=["emptied", "truncated", "altered"],
)
def test_any_damaged_file_is_survived(project, damage):
    project.specialize()
    good = project.out.read_bytes()
    for file in [path for path in project.cache.rglob("*") if path.is_file()]:
        file.write_bytes(damage(file.read_bytes()))
        project.specialize()
        assert project.out.read_bytes() == good
    assert project.specialize().cached


def test_many_processes_on_a_cold_cache_compile_once(project):
    project.tool("bisheng", 'sleep 0.3; exec g++ "$@"')
    outs = [project.root / f"{index}.elf" for index in range(4)]
    lines = [project.command_line(out) for out in outs]
    assert [process.wait() for process in list(map(subprocess.Popen, lines))] == [0] * 4
    assert project.started() == ["bisheng", "ld.lld"]
    assert {project.value(out=out) for out in outs} == {VALUE}


def test_the_cache_stays_within_its_limit(project, monkeypatch):
    monkeypatch.setenv("TILESTITCH_CACHE_SIZE", "60K")
    for gain in range(6):
        project.specialize(ARGUMENTS | {3: bytes([gain])})
    assert sum(path.stat().st_size for path in project.cache.rglob("*") if path.is_file()) <= 60 * 1024
    assert project.specialize(ARGUMENTS | {3: bytes([5])}).cached
    assert not project.specialize(ARGUMENTS | {3: bytes([0])}).cached


def test_an_unwritable_cache_is_a_warning(project):
    project.cache.write_text("a file is in the way")
    with pytest.warns(RuntimeWarning, match="cache is not writable"):
        project.specialize()
    assert project.value() == VALUE


def test_the_cache_command(project):
    project.specialize()
    shown = tilestitch("cache", "--trim").stdout
    assert str(project.cache) in shown
    assert "in 3 files" in shown
    assert tilestitch("cache", "--trim", "lots").returncode == 2
    assert "0 bytes in 0 files" in tilestitch("cache", "--clear").stdout
    assert not project.specialize().cached

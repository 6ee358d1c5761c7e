"""`build --out`: one file that runs where there is no compiler."""

import ctypes
import json
import os
import random
import shutil
import zipfile

import pytest
from folders import COLUMN_SUMS, command, make_folder, python
from hosted import DEVICES, open_device

import tilestitch as ts

FILL = """#include <tilestitch/kernel.h>
#include <gain/gain.h>
#include "../../common/three.h"
#include "two.h"
#define LAST "last.h"
#include LAST
TILESTITCH_CONSTANT(int, scale, 1);
TILESTITCH_KERNEL(ts::Out<float> y) { y.data()[0] = scale * kTwo * kThree * kFive * kSeven; }
"""
FILES = {
    "program/vector/fill.cpp": FILL,
    "program/last.h": "constexpr int kSeven = 7;",
    "program/notes.txt": "a secret",
    "common/three.h": "constexpr int kThree = 3;",
    "lib/two.h": "constexpr int kTwo = 2;",
    "lib/cube/mark.cpp": "#include <tilestitch/kernel.h>\n"
    "TILESTITCH_KERNEL(ts::Out<float> y) { *y.data() = 1; }",
    "lib/vector/private.cpp": "a secret",
    "pinned/gain/gain.h": "constexpr int kFive = 5;",
}
PROGRAM = 'g.kernel("fill")(g.output<float>("y", {1}));\ng.kernel("mark")(g.output<float>("z", {1}));'


def build(root, devices, out):
    make_folder(root / "program", PROGRAM)
    for name, text in FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    options = {"device": devices, "emulate": devices != ["cpu"], "include": [root / "lib"], "out": out}
    ts.build(root / "program", {"scale": 10}, {"gain": root / "pinned"}, **options)
    shutil.rmtree(root)
    return out


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    place = tmp_path_factory.mktemp("shipped")
    return build(place / "sources", DEVICES, place / "program.zip")


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    place = tmp_path_factory.mktemp("small")
    return build(place / "sources", ["cpu"], place / "small.zip")


def digest(data):
    class Digest(ctypes.Structure):
        _fields_ = (("low", ctypes.c_uint64), ("high", ctypes.c_uint64))

    xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_128bits
    xxh3.restype = Digest
    value = xxh3(data, ctypes.c_size_t(len(data)))
    return f"{value.high:016x}{value.low:016x}".encode()


def forge(file, out, change=lambda manifest: None, more=(), compression=zipfile.ZIP_STORED):
    """With a right digest, as anyone could write it."""
    with zipfile.ZipFile(file) as old, zipfile.ZipFile(out, "w", compression) as new:
        manifest = json.loads(old.read("tilestitch.json"))
        change(manifest)
        new.writestr("tilestitch.json", json.dumps(manifest))
        for name, data in [*((name, old.read(name)) for name in old.namelist()[1:]), *more]:
            new.writestr(name, data)
        new.comment = b"0" * 32
    start = out.read_bytes()[:-32]
    out.write_bytes(start + digest(start))
    return out


def test_it_runs_on_each_device_with_no_compiler_cache_or_sources(file, tmp_path, monkeypatch):
    for name, value in {"PATH": "", "CXX": "", "TILESTITCH_CACHE": "/proc/none"}.items():
        monkeypatch.setenv(name, value)
    script = f"""
import sys, tilestitch as ts
for name in {DEVICES}:
    device = ts.Device(name, emulate=name != "cpu")
    print(*(int(value[0]) for value in device.load(sys.argv[1], {{"scale": 10}})().values()))
    for path, constants in ((sys.argv[2], None), (sys.argv[1], {{"scale": 2}})):
        try:
            device.load(path, constants)
        except ts.CompileError as error:
            print("with the constant scale=2" in str(error))
"""
    result = python(script, file, COLUMN_SUMS)
    assert (result.stdout.split(), result.stderr) == (["2100", "1", "False", "True"] * 3, "")
    assert "[2100.]" in command("run", file, "--estimate").stdout


def test_the_same_inputs_give_the_same_bytes_from_any_place(file, tmp_path):
    again = build(tmp_path / "else where" / "deeper", DEVICES[::-1], tmp_path / "other.bin")
    assert again.read_bytes() == file.read_bytes()
    with zipfile.ZipFile(file) as archive:
        assert archive.testzip() is None
        sources = [name for name in archive.namelist() if name.startswith("sources/")]
    assert len(sources) == 10 and b"a secret" not in file.read_bytes()


@pytest.mark.parametrize("name", ["cpu", "a2a3"])
def test_it_is_rebuilt_from_its_sources_when_its_binaries_do_not_serve(file, tmp_path, name):
    def move_abi(manifest):
        for each in manifest["builds"]:
            each["target"]["abi"], each["binaries"] = "0", "laid out in some other way"

    assert open_device(name).load(forge(file, tmp_path / "old.zip", move_abi))()["y"] == 2100
    assert open_device(name, check=True).load(file, {"scale": 1})()["y"] == 210


def fill(value, header=""):
    kernel = f"TILESTITCH_KERNEL(ts::Out<int> y) {{ *y.data() = {value}; }}"
    return f"#include <tilestitch/kernel.h>\n{header}\n{kernel}"


def test_other_constants_never_get_another_kernel(tmp_path):
    choice = 'TILESTITCH_CONSTANT(int, way);\ng.kernel(way == 0 ? "a/k" : way == 1 ? "b/k" : "k")'
    folder = make_folder(tmp_path / "p", choice + '(g.output<int>("y", {}));')
    for value, place in enumerate(["p/vector/a", "p/vector/b", "lib"]):
        (tmp_path / place).mkdir()
        (tmp_path / place / "k.cpp").write_text(fill(value))
    ts.build(folder, {"way": 0}, include=[tmp_path / "lib"], out=tmp_path / "p.zip")
    assert ts.Device().load(tmp_path / "p.zip", {"way": 1})()["y"] == 1
    with pytest.raises(ts.CompileError, match="left out of the file"):
        ts.Device().load(tmp_path / "p.zip", {"way": 2})


def test_headers_are_those_that_the_compiler_found_through_links(tmp_path):
    (tmp_path / "shared/vector").mkdir(parents=True)
    (tmp_path / "shared/vector/k.cpp").write_text(fill("kSize", '#include "../sizes.h"'))
    (tmp_path / "p").mkdir()
    (tmp_path / "p/vector").symlink_to("../shared/vector")
    for size, place in enumerate(["shared", "p"], 1):
        (tmp_path / place / "sizes.h").write_text(f"constexpr int kSize = {size};")
    source = 'g.kernel("k")(g.output<int>("y", {}));'
    ts.build(make_folder(tmp_path / "p", source), out=tmp_path / "p.zip")
    assert ts.Device().load(tmp_path / "p.zip")()["y"] == 1
    with pytest.raises(ts.ArgumentError, match="would both be"):
        ts.build(make_folder(tmp_path / "p", source, headers=["sizes.h"]), out=tmp_path / "p.zip")


def test_errors_name_the_sources_lines(tmp_path):
    source = 'auto y = g.output<float>("y", {1});\ny.slice(0, 0, 2);'
    assert command("build", make_folder(tmp_path / "p", source), "--out", tmp_path / "p.zip").returncode == 0
    assert "program.cpp:2" in command("run", tmp_path / "p.zip").stderr


def refusal(file, name="cpu"):
    with pytest.raises(ts.ArgumentError, match=file.name) as error:
        open_device(name).load(file)
    return str(error.value)


def test_another_chip_host_or_release_is_refused_by_name(small, tmp_path):
    assert "built for cpu on" in refusal(small, "cpu-a5") and "is emulated a5" in refusal(small, "a5")
    other = forge(
        small, tmp_path / "other.zip", lambda manifest: manifest["builds"][0]["target"].update(host="s390x")
    )
    assert "built for cpu on s390x" in refusal(other)
    newer = forge(small, other, lambda manifest: manifest.update(version=2), compression=zipfile.ZIP_DEFLATED)
    assert "newer release, in version 2" in refusal(newer)
    with pytest.raises(ts.ArgumentError, match="holds its own headers"):
        ts.Device().load(small, include=[tmp_path])


def test_any_cut_or_changed_byte_is_refused(small, tmp_path):
    whole, damaged, chance = small.read_bytes(), tmp_path / "damaged.zip", random.Random(17)
    places = [*range(2, 40), *range(len(whole) - 120, len(whole)), *chance.sample(range(2, len(whole)), 100)]
    for place in [0, 1, *places]:
        damaged.write_bytes(whole[:place])
        assert "truncated" in refusal(damaged)
    for place in places:
        damaged.write_bytes(
            whole[:place] + bytes([whole[place] ^ 1 << chance.randrange(8)]) + whole[place + 1 :]
        )
        assert "altered" in refusal(damaged)


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_a_hostile_file_writes_nothing(small, tmp_path, monkeypatch):
    place = tmp_path / "a" / "b"
    (place / "tmp").mkdir(parents=True)
    monkeypatch.setenv("TILESTITCH_CACHE", str(place / "cache"))
    monkeypatch.setenv("TMPDIR", str(place / "tmp"))
    hostile = tmp_path / "hostile.zip"
    assert ts.Device().load(forge(small, hostile))()["y"] == 2100
    for name in (
        "../evil",
        "sources/../../../../evil",
        str(tmp_path / "evil"),
        "sources//evil",
        "tilestitch.json",
    ):
        assert "leads outside it, or comes twice" in refusal(forge(small, hostile, more=[(name, "x")]))
    bomb = [("sources/0/zeros", bytes(50 << 20))]
    assert "larger than the file" in refusal(
        forge(small, hostile, more=bomb, compression=zipfile.ZIP_DEFLATED)
    )
    for change in (
        lambda manifest: manifest["sources"].update(folder="../.."),
        lambda manifest: manifest["builds"][0]["binaries"].update(program="/bin/sh"),
        lambda manifest: manifest["builds"][0]["binaries"].update(program="binaries/0/absent"),
        lambda manifest: manifest["builds"][0]["binaries"]["kernels"][0].update(kind="cube"),
        lambda manifest: manifest["builds"][0]["binaries"].update(kernels=5),
        lambda manifest: manifest.pop("builds"),
    ):
        assert "copy it again" in refusal(forge(small, hostile, change))
    os.truncate(hostile, 2 << 30)
    assert "at most 1 GiB" in refusal(hostile)
    assert [path for path in tmp_path.rglob("*") if path.is_file() and "cache" not in path.parts] == [hostile]


def test_a_build_that_fails_leaves_the_old_file(tmp_path):
    out = tmp_path / "program.zip"
    out.write_text("old")
    folder = make_folder(tmp_path / "program", "no_such_name;")
    with pytest.raises(ts.CompileError, match=f"(?s){folder}.*no_such_name"):
        ts.build(folder, out=out)
    assert out.read_text() == "old"
    for wrong in (tmp_path, tmp_path / "absent" / "p.zip", folder / "program.cpp"):
        with pytest.raises(ts.ArgumentError, match="cannot write"):
            ts.build(folder, out=wrong)

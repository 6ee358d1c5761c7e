"""Specializing a kernel from its manifest, in Python and on the command line."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from folders import EXAMPLES, script, write
from manifests import ARGUMENTS, BISHENG, HEADER, VALUE, compile_object, quote, tilestitch
from processes import has_ended, wait_until

import tilestitch as ts


def test_arguments_are_baked_into_a_private_copy(project):
    assert not project.specialize().cached
    assert project.value() == VALUE
    with pytest.warns(RuntimeWarning, match="argument 2 has 8 bytes, but .* 'shape' takes only the first 4"):
        project.specialize({2: np.array([5, 9], np.int32), 3: bytearray([1])})
    assert project.value() == 1005
    assert project.header.read_text() == HEADER
    assert not list(project.temporary.iterdir())


def test_the_plan_is_as_documented_and_touches_nothing(project):
    project.kernel["objects"] += [compile_object("fused", "sk"), {"object_type": "future"}]
    project.command["stage"] = 7
    project.save()
    before = set(project.root.rglob("*"))
    plan = project.plan(options=["-g", "${x} y"], super_kernel=True, sk_options=["-O1"])
    assert set(project.root.rglob("*")) == before
    assert project.started() == []

    output = str(Path(plan["output"]).parent)
    resource = plan["patches"][0]["file"].removesuffix("/res/inc/baked.h")
    vec, fused, link = plan["commands"]
    assert (vec["label"], vec["stage"], fused["label"], link["label"]) == (
        "vec/compile[0]",
        7,
        "fused/compile[0]",
        "link",
    )
    flags = ["-c", "-fPIC", f"-I{resource}/res/inc", "-DNAME=vec", f"{resource}/res/k.cpp"]
    assert vec["arguments"] == [
        f"{project.toolkit}/bin/bisheng",
        *flags,
        "-g",
        "${x} y",
        "-o",
        f"{output}/vec.o",
    ]
    assert fused["arguments"][-4:-1] == [f"{resource}/res/k.cpp", "-O1", "-o"]
    assert link["arguments"][:2] == [f"{project.toolkit}/bin/ld.lld", "-shared"]
    assert link["arguments"][2:] == [
        f"{output}/vec.o",
        f"{output}/fused.o",
        "-o",
        f"{output}/linked_kernel.elf",
    ]
    assert [patch["replacement"] for patch in plan["patches"]] == ["{0x2c, 0x01, 0x00, 0x00}", "{0x07}"]
    assert (plan["version"], plan["directories"]) == (1, [output])


def test_super_kernel_objects_are_built_only_on_request(project):
    fused = compile_object("fused", "sk")
    for name in ("split1", "split2"):
        rename = [
            "${env:OBJCOPY}",
            f"--redefine-sym=fused={name}",
            "${output}/fused.o",
            f"${{output}}/{name}.o",
        ]
        fused["commands"].append({"type": "objcopy", "cmd": rename})
        fused["outputs"].append(rename[-1])
    project.kernel["objects"].append(fused)
    with pytest.warns(RuntimeWarning, match="super-kernel options are ignored"):
        project.specialize(sk_options=["-DEXTRA=2"])
    assert b"fused" not in project.out.read_bytes()

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OBJCOPY", str(project.tool("objcopy", 'exec objcopy "$@"')))
        project.specialize(options=["-DEXTRA=1"], super_kernel=True, sk_options=["-DEXTRA=2"])
    assert (project.value("vec"), project.value("split2")) == (VALUE + 100000, VALUE + 200000)


def test_a_misspelt_object_type_is_skipped_with_a_warning(project):
    misspelt = ["Basic", "BASIC", "basci", "SK", "sk "]
    project.kernel["objects"] += [compile_object("cube", kind) for kind in (*misspelt, "future")]
    with pytest.warns(RuntimeWarning, match="so that object is skipped") as caught:
        project.specialize()
    assert [re.findall(r"is '(.*)', so", str(warning.message))[0] for warning in caught] == misspelt
    assert [re.findall(r"is '(.*)', so", warning)[0] for warning in project.plan()["warnings"]] == misspelt
    assert project.started() == ["bisheng", "ld.lld"]


def test_independent_compiles_overlap(project):
    project.kernel["objects"].append(compile_object("cube"))
    log = quote(project.log)
    project.tool("bisheng", f'until [ $(wc -l < {log}) -ge 2 ]; do sleep 0.01; done; exec g++ "$@"')
    project.specialize(jobs=2, timeout=30)
    assert project.value("cube") == VALUE


def test_a_generated_header_is_waited_for(project):
    slow = script(project.root / "generate", 'sleep 0.1; echo "#define EXTRA 4" > "$2"')
    generate = {"type": "compile", "cmd": [str(slow), "-o", "${output}/made.h"]}
    first = {"object_name": "header", "object_type": "basic", "outputs": [], "commands": [generate]}
    project.kernel["objects"].insert(0, first)
    project.flags += ["-I${output}", "-include", "made.h"]
    assert project.extra(jobs=2) == 4


def test_templates_do_not_corrupt_each_other(project):
    project.shape["template"], project.gain["template"] = "0x", "0x_GAIN"
    write(project.header, HEADER.replace("%SHAPE%", "0x").replace("%GAIN%", "0x_GAIN"))
    project.specialize()
    assert project.value() == VALUE


def test_the_form_on_disk_as_windows_saves_it(project):
    del project.top["schema_version"]
    project.top["source_file"] = "k.cpp"
    project.command["cmd"][3] = "${source_file_path}/k.cpp"
    project.gain["template"] = "%GAIN\n%"
    project.header.write_text(HEADER.replace("%GAIN%", "%GAIN\n%"), "utf-8-sig", newline="\r\n")
    manifest = project.save()
    manifest.write_text(manifest.read_text(), "utf-8-sig", newline="\r\n")
    ts.specialize(manifest, "scale", ARGUMENTS, project.out)
    assert project.value() == VALUE


def test_a_header_in_utf16_is_named(project):
    project.header.write_text(HEADER, "utf-16")
    with pytest.raises(ts.ArgumentError, match=r"cannot patch res/inc/baked\.h: it is in UTF-16"):
        project.specialize()


@pytest.mark.parametrize("how", [{"jobs": 0}, {"jobs": 1.5}, {"timeout": "1"}])
def test_a_bad_setting_is_named(project, how):
    with pytest.raises(ts.ArgumentError, match=f"^{next(iter(how))} must be"):
        project.specialize(**how)


def test_a_linked_resource_is_not_written_through(project):
    outside = project.root / "outside"
    project.header.parent.rename(outside)
    project.header.parent.symlink_to(outside)
    del project.top["resource_path"]
    project.specialize()
    assert project.value() == VALUE
    assert project.header.read_text() == HEADER


ABSENT = object()
OBJCOPY_OUTSIDE = {
    "type": "objcopy",
    "cmd": ["/usr/bin/objcopy", "${output}/vec.o", "${env:TILESTITCH_CACHE}.o"],
}


@pytest.mark.parametrize(
    ("part", "key", "value", "message"),
    [
        ("top", "schema_version", "2.0", 'schema_version must be "1.0"'),
        ("top", "resource_id", ABSENT, 'lacks the key "resource_id"'),
        ("top", "resource_path", "../x", "resource_path must be a relative path"),
        ("top", "resource_path", "absent", "resource_path is 'absent'"),
        ("top", "source_file", "a/b.cpp", "source_file must be a bare file name"),
        ("top", "options", {"bass": []}, "no list 'base'; did you mean 'bass'"),
        ("top", "options", {"base": ["${options:base}"]}, "options.base[0] has ${options:base}"),
        ("top", "options", {"base": [1]}, "options.base[0] must be a string, not 1"),
        ("kernel", "kernel_name", "scales", "no kernel 'scale'; did you mean 'scales'"),
        ("kernel", "constant_infos", [], "constant_infos is empty"),
        ("kernel", "link_options", ["${env:}"], "link: kernels[0].link_options[0] has ${env:} at byte 0"),
        ("object", "object_type", "sk", 'no object whose object_type is "basic"'),
        ("object", "commands", [], "commands is empty"),
        ("object", "commands", [OBJCOPY_OUTSIDE], "vec/objcopy[0]: the output is"),
        ("object", "outputs", ["${output}/../../a.o"], "outputs[0] is '${output}/../../a.o', outside"),
        ("command", "type", "link", 'type must be "compile" or "objcopy"'),
        ("command", "stage", 2**32, "stage must be an integer from 0 to 4294967295"),
        ("command", "cmd", ["g++", "-o", "${output}/a.o"], "vec/compile[0]: 'g++' is not an absolute path"),
        ("command", "cmd", ["/usr", "-o", "${output}/a.o"], "'/usr' is not an executable file"),
        ("command", "cmd", [BISHENG, "-o${output}/a.o"], 'vec/compile[0]: a compile needs "-o"'),
        ("command", "cmd", [BISHENG, "-o", "a.o"], "the output is 'a.o', outside"),
        ("command", "cmd", [BISHENG, "-I${foo}"], "${foo} at byte 2: it is an unknown placeholder"),
        ("command", "cmd", [BISHENG, "${env:NOT_SET"], "no closing }"),
        ("command", "cmd", [BISHENG, "${env:NOT_SET}"], "NOT_SET is not set"),
        ("command", "cmd", [BISHENG, "${source_file_path}"], 'has no "source_file"'),
        ("command", "cmd", [BISHENG, "a\0"], "NUL"),
        ("shape", "byte_size", ABSENT, "('shape') lacks the key \"byte_size\""),
        ("shape", "byte_size", 5, "'shape' takes argument 2, which is too short"),
        ("shape", "parameter_index", -1, "parameter_index must be an integer"),
        ("shape", "parameter_index", 9, "'shape' takes argument 9, which was not given"),
        ("shape", "templat", "x", "unknown key \"templat\"; did you mean 'template'"),
        ("shape", "template", "%GAIN%", "the same file and the same template"),
        ("shape", "template", "%SHAP%", "'%SHAP%' of the constant 'shape' is not in it"),
        ("shape", "file", "${resource}/../x.h", "'shape': its file is '${resource}/../x.h', outside"),
        ("shape", "file", "${resource}/res/x.h", "cannot patch res/x.h"),
        ("gain", "byte_size", 1, "('gain').byte_size is not allowed for a struct"),
    ],
)
def test_a_refusal_names_what_is_at_fault(project, part, key, value, message):
    if value is ABSENT:
        del getattr(project, part)[key]
    else:
        getattr(project, part)[key] = value
    with pytest.raises(ts.ArgumentError, match=re.escape(message)):
        project.specialize()
    assert project.started() == []
    assert not list(project.temporary.iterdir())


@pytest.mark.parametrize(
    "options",
    [
        [""],
        ["@file"],
        ["-o"],
        ["-ofile"],
        ["--output=x"],
        ["-Da\n"],
        ["-Da\0"],
        ["-g"] * 4097,
        ["x" * 2**20] * 5,
    ],
    ids=range(9),
)
def test_bad_options_are_refused(project, options):
    with pytest.raises(ts.ArgumentError, match="option"):
        project.plan(options=options)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{\n "a": 1,\n}', "line 3, column 1"),
        (b"", "empty"),
        (b"[]", "must be an object"),
        ("{}".encode("utf-16"), "UTF-16"),
        (b'{"a": "caf\xe9"}', "UTF-8"),
        (b"[" * 100_000, "limit of 64 levels"),
        (b" " * 2**23 + b"{}", "over the limit"),
    ],
    ids=range(7),
)
def test_a_malformed_manifest_is_explained(project, content, message):
    manifest = project.save()
    manifest.write_bytes(content)
    with pytest.raises(ts.ArgumentError, match=f"scale_manifest.json.*{message}"):
        ts.plan_specialization(manifest, "scale", ARGUMENTS)


def test_an_empty_toolkit_path_does_not_choose_the_hosts_linker(project, monkeypatch):
    project.command["cmd"][0] = f"{project.toolkit}/bin/bisheng"
    monkeypatch.setenv("ASCEND_HOME_PATH", "")
    with pytest.raises(ts.ArgumentError, match="ASCEND_HOME_PATH"):
        project.plan()


def test_a_bad_output_path_is_refused_before_compiling(project):
    for out in (project.root / "absent/a.elf", project.root, project.header, project.source, project.save()):
        with pytest.raises(ts.ArgumentError, match="cannot write"):
            ts.specialize(project.save(), "scale", ARGUMENTS, out)
    assert project.started() == []


def test_a_failure_shows_the_command_and_stops_the_rest(project):
    pid = project.root / "pid"
    stuck = script(project.root / "stuck", f"sleep 600 & echo $! > {quote(pid)}; wait")
    project.tool("bisheng", f'until [ -s {quote(pid)} ]; do sleep 0.01; done; exec g++ "$@"')
    project.kernel["objects"].append(compile_object("cube"))
    project.kernel["objects"][1]["commands"][0]["cmd"][0] = str(stuck)
    project.out.write_text("earlier")
    with pytest.raises(ts.CompileError, match=r"(?s)vec/compile\[0\].*-DEXTRA=oops.*café/res/k.cpp:6"):
        project.specialize(options=["-DEXTRA=oops"], jobs=2)
    wait_until(lambda: has_ended(pid.read_text()))
    assert project.started() == ["bisheng"]
    assert project.out.read_text() == "earlier"
    assert not list(project.temporary.iterdir())


def test_a_command_times_out(project):
    project.tool("bisheng", "sleep 600")
    with pytest.raises(ts.CompileError, match=r"timed out after 0\.1 s"):
        project.specialize(timeout=0.1)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_no_child_outlives_the_command_and_nothing_is_left_half_done(project, how):
    pid = project.root / "pid"
    hang = f'if [ ! -e {quote(pid)} ]; then echo half > "$4"; sleep 600 & echo $! > {quote(pid)}; wait; fi'
    project.tool("ld.lld", f'{hang}; exec ld "$@"')
    with subprocess.Popen(project.command_line(), stderr=subprocess.PIPE, text=True) as process:
        wait_until(lambda: pid.exists() and pid.read_text())
        process.send_signal(how)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode != 0
    wait_until(lambda: has_ended(pid.read_text()))
    assert not project.out.exists()
    assert how == signal.SIGKILL or not list(project.temporary.iterdir())
    assert not project.specialize().cached
    assert project.value() == VALUE


def test_the_command_line(project):
    words = project.command_line()[1:]
    assert json.loads(tilestitch(*words, "--plan", "--option=-g").stdout) == project.plan(options=["-g"])
    assert not project.out.exists()
    assert tilestitch(*words, "--option=-DEXTRA=3").returncode == 0
    assert project.value() == VALUE + 300000
    assert tilestitch(*words, "--option=-DEXTRA=oops").returncode == 1
    refused = tilestitch(*words, "--arg", "4=absent.bin")
    assert (refused.returncode, refused.stderr.count("\n")) == (2, 1)
    assert "absent.bin" in refused.stderr
    np.save(project.root / "shape.npy", np.int32(300))
    assert "tofile" in tilestitch(*words, "--arg", f"4={project.root}/shape.npy").stderr


def test_the_example_checks_both_kernels_against_numpy(tmp_path):
    example = EXAMPLES / "specialize/run.py"
    environment = os.environ | {"TILESTITCH_CACHE": str(tmp_path)}
    printed = subprocess.check_output([sys.executable, example], text=True, env=environment)
    errors = re.findall(r"(generic|specialized) .* error (\S+)", printed)
    assert [name for name, error in errors if float(error) < 1e-5] == ["generic", "specialized"]

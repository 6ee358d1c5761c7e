"""`tilestitch doctor` for an NPU: on a sound emulated toolkit, and on one with faults."""

import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from folders import ROOT, command

ASSUMPTIONS = [
    "position",
    "vector lanes",
    "caches",
    "new memory",
    "two programs",
    "accumulation",
    "PTO-ISA",
    "tile kernel",
    "flags",
    "streams",
    "watchdog",
    "late kernel",
    "cancel",
]

FAULTS = """#define TILESTITCH_KEEP_HARDWARE_LANE
#define ATOMIC_F32 ATOMIC_S32
#define get_sys_cnt() (100 * get_sys_cnt())
#pragma GCC poison TAXPY
"""


def doctor(*arguments, **variables):
    return command("doctor", "--device", *arguments, env=os.environ | variables)


def verdicts(text):
    return {
        subject.strip(): verdict for verdict, subject in re.findall(r"(?m)^(ok|warn|FAIL) +(.{12}) ", text)
    }


@pytest.mark.parametrize(
    ("hidden", "path"), [("", "rts"), ("rts", "acl"), ("rts,aclrt,rtGetSocSpec", "legacy")]
)
def test_doctor_walks_the_stages_on_what_the_toolkit_exports(hidden, path):
    done = doctor("a5", "--emulate", TILESTITCH_EMULATOR_HIDE=hidden)
    assert done.returncode == 0, done.stdout
    assert re.search(
        rf"(?s)open.*bootstrap.*register +launch path {path}.*36 cube.*ok +one kernel", done.stdout
    )


def test_doctor_says_where_it_stops():
    done = doctor("a2a3", "--emulate", TILESTITCH_EMULATOR_HIDE="rts", TILESTITCH_LAUNCH="rts")
    assert done.returncode == 1
    assert re.search("FAIL register .*does not export", done.stdout)
    assert "one kernel" not in done.stdout


@pytest.mark.alone
@pytest.mark.parametrize("chip", ["a2a3", "a5"])
def test_every_assumption_is_tried_and_saved(tmp_path, chip):
    report = tmp_path / "report.txt"
    done = doctor(
        chip, "--emulate", "--watchdog", "0.6", "--out", report, TILESTITCH_EMULATOR_WATCHDOG_MS="400"
    )
    assert done.returncode == 0, done.stdout
    assert [verdicts(done.stdout)[stage] for stage in ASSUMPTIONS] == ["ok"] * len(ASSUMPTIONS)
    assert "at an address that the other had" in done.stdout
    saved = report.read_text()
    assert saved.endswith(done.stdout)
    assert re.match(
        rf"(?s)tilestitch \d.*device {chip}, emulated.*WATCHDOG_MS=400.*CANN 9.1.0.*driver 25", saved
    )


@pytest.mark.alone
def test_the_report_keeps_canns_first_error(tmp_path):
    report = tmp_path / "report.txt"
    done = doctor(
        *("a2a3", "--emulate", "--watchdog", "2", "--out", report),
        TILESTITCH_EMULATOR_WATCHDOG_MS="1000",
        TILESTITCH_EMULATOR_HIDE="rtSetOpExecuteTimeOut",
    )
    assert done.returncode == 1
    assert verdicts(done.stdout)["watchdog"] == "FAIL"
    assert "late kernel" not in done.stdout
    assert re.search(r"first error .*507017.*\nCANN says: tilestitch_run outlived", report.read_text())


def test_one_wrong_assumption_hides_no_other(tmp_path):
    sound = Path(re.search(r"CANN .* in (.*), driver", doctor("a2a3", "--emulate").stdout)[1])
    (tmp_path / "faults.h").write_text(FAULTS)
    (tmp_path / "lib64").symlink_to(sound / "lib64")
    tools = {
        "bin/ccec": ["-include", tmp_path / "faults.h"],
        "bin/ld.lld": [],
        "tools/hcc/bin/aarch64-target-linux-gnu-g++": [],
    }
    for name, flags in tools.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f'#!/bin/sh\nexec {shlex.join(map(str, [sound / name, *flags]))} "$@"\n')
        (tmp_path / name).chmod(0o755)
    done = doctor("a2a3", "--watchdog", "5", ASCEND_HOME_PATH=str(tmp_path))
    assert done.returncode == 1
    assert {stage: verdict for stage, verdict in verdicts(done.stdout).items() if verdict != "ok"} == {
        "vector lanes": "FAIL",
        "accumulation": "FAIL",
        "PTO-ISA": "warn",
        "watchdog": "FAIL",
        "late kernel": "FAIL",
        "cancel": "FAIL",
    }
    assert "--pin pto=DIR" in done.stdout


@pytest.mark.parametrize(("chip", "verdict"), [("a2a3", "ok"), ("a5", "FAIL")])
def test_each_chip_needs_its_own_version(chip, verdict):
    variables = {"TILESTITCH_EMULATOR_CANN": "8.5.0", "TILESTITCH_EMULATOR_FAIL": "rtSetDevice"}
    assert verdicts(doctor(chip, "--emulate", **variables).stdout)["versions"] == verdict


def test_the_needs_of_every_example_are_given():
    (line,) = re.findall(r"(?m)^ok +examples .*", doctor("cpu").stdout)
    manual = (ROOT / "docs/ascend.md").read_text()
    for program in ROOT.glob("examples/*/program.cpp"):
        assert program.parent.name in line
        assert f"`{program.parent.name}`" in manual


def test_ctrl_c_ends_a_stage_and_the_report_has_those_before(tmp_path):
    words = ["doctor", "--device", "a2a3", "--emulate", "--watchdog", "--out", tmp_path / "report.txt"]
    with subprocess.Popen(
        [sys.executable, "-m", "tilestitch", *words], stdout=subprocess.PIPE, text=True
    ) as child:
        assert any(line.startswith("ok   flags") for line in child.stdout)
        child.send_signal(signal.SIGINT)
        assert child.wait(60) == 130
    assert list(verdicts((tmp_path / "report.txt").read_text()))[-1] == "flags"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["cpu", "--watchdog"], "has no watchdog"),
        (["a5", "--emulate", "--watchdog", "nan"], "from 0 to 86400 seconds"),
        (["a5", "--emulate", "--out", "/absent/report.txt"], "cannot write /absent/report.txt"),
    ],
)
def test_bad_flags_are_refused(words, message):
    done = doctor(*words)
    assert (done.returncode, message in done.stderr) == (2, True)

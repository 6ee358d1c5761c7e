"""`tilestitch run`, `build` and `doctor`, and the files that they read and write."""

import json
import os
import pickle
import pty
import resource
import shlex
import shutil
import signal
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from zipfile import ZipFile

import ml_dtypes
import numpy as np
import pytest
from folders import COLUMN_SUMS, UPDATE, command, make_folder
from safetensors.numpy import load_file, save_file

from tilestitch._cli import main

X = np.arange(520, dtype=np.float32).reshape(130, 4)
SUMS = ["run", str(COLUMN_SUMS), "--constant", "columns=4"]


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", X)


def test_the_first_example_with_spaces_and_accents_in_every_path():
    shutil.copytree(COLUMN_SUMS, "mes données/sommes à faire")
    np.save("mes données/é = x.npy", np.asfortranarray(X.astype(">f4")))
    words = [
        "x=mes données/é = x.npy",
        "--constant",
        "columns=4",
        "scale=2e0",
        "--out",
        "mes données/ré su.npz",
    ]
    done = command("run", "mes données/sommes à faire", *words)
    assert (done.returncode, done.stdout) == (0, "")
    assert done.stderr.startswith("3 tasks, 0 edges, ")
    assert done.stderr.count("\n") == 1
    np.testing.assert_array_equal(np.load("mes données/ré su.npz")["total"], 2 * X.sum(0))


@pytest.mark.parametrize("suffix", [".npz", ".safetensors"])
def test_a_whole_file_gives_its_arguments_and_names_override_it(suffix, capsys):
    tensors = {"x": X, "scale": np.array(3.0), "unused": X}
    np.savez("all.npz", **tensors)
    save_file(tensors, "all.safetensors")
    assert main([*SUMS, f"all{suffix}", "--out", "out.safetensors"]) == 0
    np.testing.assert_array_equal(load_file("out.safetensors")["total"], 3 * X.sum(0))
    assert main([*SUMS, f"all{suffix}", "scale=-0"]) == 0
    assert capsys.readouterr().out == "total: float32 (4,)\n[0. 0. 0. 0.]\n"


def test_what_no_kernel_takes_may_lie_unused_in_a_file(capsys):
    np.savez("labelled.npz", x=X, note="trial 3", phases=np.ones(2, np.complex64))
    assert main([*SUMS, "labelled.npz", "scale=0"]) == 0
    assert capsys.readouterr().out == "total: float32 (4,)\n[0. 0. 0. 0.]\n"


def assert_matters_only_when_asked_for(file, kind, capsys):
    """The file's `scale` is of that kind."""
    assert main([*SUMS, file, "x=x.npy", "scale=0"]) == 0
    assert capsys.readouterr().out == "total: float32 (4,)\n[0. 0. 0. 0.]\n"
    for word in (file, f"scale={file}"):
        assert main([*SUMS, word, "x=x.npy"]) == 2
        (line,) = capsys.readouterr().err.splitlines()
        assert f"argument 'scale' holds {kind}" in line


@pytest.mark.parametrize(
    ("kind", "size"),
    [
        *((f"F8_{name}", 4) for name in ("E4M3FNUZ", "E5M2FNUZ")),
        *(("F6_E2M3", 3), ("F6_E3M2", 3), ("C64", 32)),
    ],
)
def test_safetensors_may_hold_types_that_no_kernel_takes(kind, size, capsys):
    header = json.dumps({"scale": {"dtype": kind, "shape": [4], "data_offsets": [0, size]}}).encode()
    Path("odd.safetensors").write_bytes(len(header).to_bytes(8, "little") + header + bytes(size))
    assert_matters_only_when_asked_for("odd.safetensors", kind, capsys)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize(
    ("dtype", "kind"),
    [
        (ml_dtypes.float8_e5m2, "float8_e5m2"),
        (ml_dtypes.float8_e4m3fn, "|V1"),
        (ml_dtypes.float4_e2m1fn, "|V1"),
        (np.complex128, "complex128"),
        ("datetime64[s]", "datetime64[s]"),
        (object, "pickled Python objects"),
        ([("label", object)], "[('label', '|O')]"),
    ],
)
def test_npz_may_hold_types_that_no_kernel_takes(save, dtype, kind, capsys):
    save("odd.npz", scale=np.zeros(4, dtype), double=np.zeros(4))
    assert_matters_only_when_asked_for("odd.npz", kind, capsys)


@pytest.mark.parametrize("suffix", [".npz", ".safetensors"])
def test_bfloat16_and_in_outs_go_through_files(tmp_path, suffix):
    program = 'g.kernel("update")(g.input<bfloat16_t>("x"), g.inout<bfloat16_t>("file"));'
    folder = make_folder(tmp_path / "update", program, update=UPDATE.replace("ELEMENT", "bfloat16_t"))
    np.save("ones.npy", np.ones((2, 3), ml_dtypes.bfloat16, order="F"))
    assert main(["run", str(folder), "x=ones.npy", "file=ones.npy", "--out", f"state{suffix}"]) == 0
    assert main(["run", str(folder), "x=ones.npy", f"state{suffix}", "--out", "end.safetensors"]) == 0
    assert load_file("end.safetensors")["file"].astype(int).tolist() == [[5] * 3] * 2


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["x=x.npy"], "missing argument 'scale'"),
        (["x=x.npy", "scale=2,0"], "'2,0' is not a number; write a decimal point"),
        (["x=x.npy", "scale=two"], "'two' is neither a number nor a file"),
        (["x=x.npy", "scale=" + "two" * 100], "is neither a number nor a file"),
        (["x=x.npy", "=1"], "has no name"),
        (["x=x.npy", "scale=1e999"], "out of range"),
        (["x=x.npy", "scale=1", "scale=2"], "given twice"),
        (["x.npy", "scale=1"], "write NAME=FILE.npy"),
        (["x=absent.npy", "scale=1"], "cannot read absent.npy: No such file"),
        (["x=double.npy", "scale=1"], "must hold float32, but it holds float64"),
        (["complex.npz", "scale=1"], "'x' holds complex64"),
        (["x=weights.pt", "scale=1"], "an archive without NumPy arrays"),
        (["x=objects.npy", "scale=1"], "pickled"),
        (["x=pickle.npy", "scale=1"], "pickle"),
        (["x=short.npy", "scale=1"], "truncated"),
        (["x=empty.npy", "scale=1"], "truncated"),
        (["short.npz", "scale=1"], "truncated"),
        (["short.safetensors", "scale=1"], "truncated"),
        (["x.npz", "x.safetensors", "scale=1"], "'x' is in both"),
        (["x=x.npy", "scale=1", "--out", "out.txt"], ".npz or .safetensors"),
        (["x=x.npy", "scale=1", "--out", "absent/out.npz"], "there is no folder"),
        (["x=x.npy", "scale=1", "--trace", "x.npz"], "--trace takes the file to write"),
        (["x=x.npy", "scale=1", "--graph", "absent/graph.json"], "there is no folder"),
        (["x=x.npy", "scale=1", "--constant", "colums=4"], "did you mean 'columns'"),
    ],
)
def test_bad_input_gives_one_line_and_exit_code_2(tmp_path, capsys, words, message):
    np.save("double.npy", X.astype(np.float64))
    np.save("objects.npy", np.array([{}]))
    np.savez("x.npz", x=X)
    np.savez("complex.npz", x=X.astype(np.complex64))
    with ZipFile("weights.pt", "w") as archive:
        archive.writestr("weights/version", "3")
    save_file({"x": X}, "x.safetensors")
    (tmp_path / "pickle.npy").write_bytes(pickle.dumps(X))
    (tmp_path / "empty.npy").touch()
    for suffix in ("npy", "npz", "safetensors"):
        (tmp_path / f"short.{suffix}").write_bytes((tmp_path / f"x.{suffix}").read_bytes()[:1000])
    assert main([*SUMS, *words]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_a_reader_that_leaves_causes_no_traceback():
    reader, writer = os.pipe()
    os.close(reader)
    words = [sys.executable, "-m", "tilestitch", *SUMS, "x=x.npy", "scale=1"]
    done = subprocess.run(words, stdout=writer, stderr=subprocess.PIPE, text=True, timeout=300)
    os.close(writer)
    assert done.returncode == 1
    assert "Error" not in done.stderr


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("tilestitch cache > /dev/full", 1, "No space left"),
        ("tilestitch cache >&-", 0, ""),
        ("TILESTITCH_CACHE=$(printf 'caf\\351') PYTHONIOENCODING=utf-8 tilestitch cache > shown", 0, ""),
        ("mkdir gone; cd gone; rmdir ../gone; TILESTITCH_CACHE=here tilestitch cache", 1, "No such file"),
    ],
    ids=["full disk", "closed output", "Latin-1 path", "removed folder"],
)
def test_odd_surroundings_cause_no_traceback(line, code, message):
    line = line.replace("tilestitch", f"{shlex.quote(sys.executable)} -m tilestitch")
    done = subprocess.run(line, shell=True, capture_output=True, text=True, timeout=300)
    assert (done.returncode, len(done.stderr.splitlines())) == (code, code)
    assert message in done.stderr


def test_other_failures_give_exit_code_1_and_no_traceback(tmp_path):
    broken = command("build", make_folder(tmp_path / "broken", "undeclared();"))
    no_compiler = command(*SUMS, "x=x.npy", "scale=1", env=os.environ | {"CXX": "no-such-compiler"})
    no_kernel = command("run", make_folder(tmp_path / "lacking", 'g.kernel("add");'))
    for done, message in [(broken, "undeclared"), (no_compiler, "no-such-compiler"), (no_kernel, "'add'")]:
        assert done.returncode == 1
        assert message in done.stderr
        assert "Traceback" not in done.stderr


@pytest.mark.parametrize("suffix", [".npz", ".safetensors"])
@pytest.mark.parametrize("ending", ["SIG_IGN", "SIG_DFL"], ids=["full disk", "killed"])
def test_the_old_output_survives(tmp_path, suffix, ending):
    folder = make_folder(tmp_path / "large", 'g.output<float>("large", {1 << 22});')
    assert main(["build", str(folder)]) == 0
    (tmp_path / "out").mkdir()
    out = tmp_path / "out" / f"old{suffix}"
    out.write_text("old")
    # Past the limit a write fails, or the signal ends the process in the middle of it.
    source = f"import signal as s, tilestitch._cli as c; s.signal(s.SIGXFSZ, s.{ending}); exit(c.main())"
    done = subprocess.run(
        [sys.executable, "-c", source, "run", folder, "--out", out],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 22, 1 << 22)),
        capture_output=True,
        text=True,
    )
    assert out.read_text() == "old"
    if ending == "SIG_IGN":
        assert (done.returncode, os.listdir(out.parent)) == (1, [out.name])
        assert "File too large" in done.stderr
    else:
        assert done.returncode == -signal.SIGXFSZ


def test_a_long_run_shows_progress_on_a_terminal_only(tmp_path):
    folder = make_folder(tmp_path / "slow", "usleep(2000000);", headers=["unistd.h"])
    assert "Running" not in command("run", folder).stderr
    ours, theirs = pty.openpty()
    words = [sys.executable, "-m", "tilestitch", "run", folder]
    subprocess.run(words, stderr=theirs, check=True, env=os.environ | {"TERM": "xterm"})
    shown = os.read(ours, 1 << 16)
    os.close(ours)
    os.close(theirs)
    assert b"Running" in shown


def test_doctor_says_what_is_missing_and_what_to_do():
    well = command("doctor")
    assert well.returncode == 0
    assert "compiler" in well.stdout
    ill = command("doctor", env=os.environ | {"CXX": "no-such-compiler"})
    assert ill.returncode == 1
    assert "no-such-compiler" in ill.stdout
    assert "remedy" in ill.stdout


@pytest.mark.parametrize(
    ("name", "flag"), [("run", "--out"), ("build", "--constant"), ("doctor", "--device")]
)
def test_help(name, flag, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([name, "--help"])
    assert flag in capsys.readouterr().out


def test_the_version_is_the_packages(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"tilestitch {version('tilestitch')}\n"


def test_a_flag_cannot_be_abbreviated(capsys):
    with pytest.raises(SystemExit, match="2"):
        main([*SUMS, "x=x.npy", "scale=1", "--det"])
    assert "unrecognized arguments: --det" in capsys.readouterr().err

"""Compiling: commands in parallel, hits against misses, one tile kernel, and the start of a process."""

import itertools
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from unittest import mock

import numpy as np
from figures import EXAMPLES, Figure, best_seconds

import tilestitch as ts

FIRST_RESULT = """
import sys, numpy as np, tilestitch as ts
program = ts.Device("cpu").load(sys.argv[1], constants={"columns": 128})
assert (program(x=np.ones((256, 128), np.float32), scale=0.5)["total"] == 128).all()
"""


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:.3g} ms"


def specialization(scratch: Path) -> Iterable[Figure]:
    manifest = EXAMPLES / "specialize/pool_manifest.json"

    def request(out: str, cached: bool, jobs: int = 2) -> None:
        tiling = np.array([256, 256, 5], np.int32)
        assert ts.specialize(manifest, "pool", {3: tiling}, scratch / out, jobs=jobs).cached == cached

    def cold(out: str, jobs: int) -> None:
        os.environ["TILESTITCH_CACHE"] = tempfile.mkdtemp(dir=scratch)
        request(out, cached=False, jobs=jobs)

    parallel, in_order = best_seconds(
        lambda: cold("parallel.elf", 2), lambda: cold("in_order.elf", 1), rounds=20
    )
    assert (scratch / "parallel.elf").read_bytes() == (scratch / "in_order.elf").read_bytes()
    peer = f"one command at a time, {milliseconds(in_order)}"
    yield Figure("Two-object manifest, cold", milliseconds(parallel), peer, in_order / parallel, 1.7)

    names = (f"warm{index}.elf" for index in itertools.count())
    [warm] = best_seconds(lambda: request(next(names), cached=True), rounds=50)
    assert (scratch / "warm0.elf").read_bytes() == (scratch / "parallel.elf").read_bytes()
    yield Figure("The same, warm", milliseconds(warm), f"cold, {milliseconds(parallel)}", parallel / warm, 50)


def tile_kernel(scratch: Path) -> Figure:
    folder = shutil.copytree(EXAMPLES / "attention", scratch / "attention")
    kernel = max(folder.glob("*/*.cpp"), key=lambda path: path.stat().st_size)
    source = kernel.read_text()
    edits = itertools.count()
    compiled: list[int] = []

    def edit_and_build() -> None:
        kernel.write_text(f"{source}// {next(edits)}\n")
        ts.build(folder, progress=lambda done, total, file: compiled.append(total))

    edit_and_build()
    compiled.clear()
    (scratch / "peer.cpp").write_text(
        "#include <immintrin.h>\n" if os.uname().machine == "x86_64" else "#include <arm_neon.h>\n"
    )
    peer = [*shlex.split(os.environ.get("CXX") or "c++"), "-std=c++17", "-O2", "-c", "peer.cpp"]
    ours, theirs = best_seconds(
        edit_and_build, lambda: subprocess.run(peer, cwd=scratch, check=True), rounds=3
    )
    assert set(compiled) == {1}
    work = f"Compiling and linking attention's {kernel.name}"
    peer_text = f"only the intrinsics header, {milliseconds(theirs)}"
    return Figure(work, milliseconds(ours), peer_text, ours / theirs, 0.5, 0.25, lower_is_better=True)


def fresh_process() -> Figure:
    def python(*words: str) -> None:
        subprocess.run([sys.executable, "-c", *words], check=True)

    ours, numpy = best_seconds(
        lambda: python(FIRST_RESULT, str(EXAMPLES / "column_sums")), lambda: python("import numpy")
    )
    peer = f"import numpy, {milliseconds(numpy)}"
    return Figure(
        "New process to first result, warm", milliseconds(ours), peer, ours / numpy, 2, lower_is_better=True
    )


def program_file(scratch: Path, device: str) -> Figure:
    """Each side times itself, in a new process. Ours has no compiler and no cache."""
    file = scratch / f"attention-{device}.zip"
    ts.build(EXAMPLES / "attention", device=device, emulate=device != "cpu", out=file)
    bare = os.environ | {"PATH": "", "CXX": "", "TILESTITCH_CACHE": "/proc/none"}

    def seconds(work: str) -> float:
        script = f"import time; start = time.perf_counter(); {work}; print(time.perf_counter() - start)"
        words = [sys.executable, "-c", script]
        return float(subprocess.run(words, env=bare, check=True, capture_output=True).stdout)

    load = f"import tilestitch; tilestitch.Device({device!r}, emulate={device != 'cpu'}).load({str(file)!r})"
    turns = [(seconds(load), seconds("import numpy")) for _ in range(7)]
    ours, numpy = np.min(turns, axis=0).tolist()
    work = f"Import, open {device if device == 'cpu' else 'emulated ' + device}, and load attention's file"
    peer = f"import numpy, {milliseconds(numpy)}"
    return Figure(work, milliseconds(ours), peer, ours / numpy, 1, lower_is_better=True)


def measure() -> Iterable[Figure]:
    toolkit = {"ASCEND_HOME_PATH": str(EXAMPLES / "specialize/toolkit")}
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, toolkit):
        files = [program_file(Path(folder), device) for device in ("cpu", "a2a3")]
        return [*specialization(Path(folder)), tile_kernel(Path(folder)), fresh_process(), *files]

"""Small program folders, written from the bodies of their functions."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"
COLUMN_SUMS = EXAMPLES / "column_sums"

# For y = 2 x + y on any shape and strides. ELEMENT is replaced by a type.
UPDATE = """(ts::In<ELEMENT> x, ts::InOut<ELEMENT> y) {
  for (int64_t n = 0; n < y.size(); ++n) {
    int64_t from = 0, to = 0, rest = n;
    for (int axis = y.rank() - 1; axis >= 0; rest /= y.shape(axis--)) {
      from += rest % y.shape(axis) * x.stride(axis);
      to += rest % y.shape(axis) * y.stride(axis);
    }
    y.data()[to] = ELEMENT(x.data()[from] + x.data()[from] + y.data()[to]);
  }
}"""


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def script(path, body):
    write(path, f"#!/bin/sh\n{body}\n").chmod(0o755)
    return path


def make_folder(folder, program, *, headers=(), **kernels):
    """Each kernel is its parameters and body. Line n of `program` is line n of program.cpp."""
    (folder / "vector").mkdir(parents=True, exist_ok=True)
    (folder / "common.h").write_text("".join(f"#include <{name}>\n" for name in headers))
    (folder / "entry.h").write_text('#include <tilestitch/program.h>\n#include "common.h"\n')
    source = f'#include "entry.h"\nTILESTITCH_PROGRAM(ts::Graph& g) {{\n#line 1\n{program}\n}}\n'
    (folder / "program.cpp").write_text(source)
    for name, text in kernels.items():
        kernel = f'#include <tilestitch/kernel.h>\n#include "common.h"\nTILESTITCH_KERNEL{text}\n'
        (folder / "vector" / f"{name}.cpp").write_text(kernel)
    return folder


def line_of(program, text):
    """Such as "program.cpp:7", for the one line that holds the text."""
    (number,) = [number for number, line in enumerate(program.split("\n"), 1) if text in line]
    return f"program.cpp:{number}"


def place_in(folder, file, text):
    """Such as "vector/types.cpp:8", for the one line of that file that holds the text."""
    return line_of((folder / file).read_text(), text).replace("program.cpp", file)


def command(*words, **how):
    words = [sys.executable, "-m", "tilestitch", *map(str, words)]
    return subprocess.run(words, capture_output=True, text=True, timeout=300, **how)


def python(source, *words):
    words = [sys.executable, "-c", source, *map(str, words)]
    return subprocess.run(words, capture_output=True, text=True, timeout=300)

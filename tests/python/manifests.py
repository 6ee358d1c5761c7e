"""A stand-in toolkit over the host compiler, and a small manifest whose ELF can be loaded and asked."""

import ctypes
import json
import os
import shlex
import shutil
import struct
import subprocess
import sys
from pathlib import Path

from folders import script, write

import tilestitch as ts

TILESTITCH = str(Path(sys.executable).with_name("tilestitch"))
BISHENG = "${env:ASCEND_HOME_PATH}/bin/bisheng"

HEADER = "constexpr unsigned char shape[] = %SHAPE%;\nconstexpr unsigned char gain[] = %GAIN%;\n"
SOURCE = """
#include <baked.h>
#ifndef EXTRA
#define EXTRA 0
#endif
extern "C" int NAME() { return shape[0] + 256 * shape[1] + 1000 * gain[0] + 100000 * (EXTRA); }
"""
ARGUMENTS = {2: struct.pack("<i", 300), 3: b"\x07"}
VALUE = 7300


def quote(path):
    return shlex.quote(str(path))


def tilestitch(*words, **how):
    return subprocess.run([TILESTITCH, *map(str, words)], capture_output=True, text=True, check=False, **how)


def compile_object(name, kind="basic"):
    output = f"${{output}}/{name}.o"
    cmd = [BISHENG, "${options:base}", f"-DNAME={name}", "${resource}/res/k.cpp", "-o", output]
    commands = [{"type": "compile", "cmd": cmd}]
    return {"object_name": name, "object_type": kind, "outputs": [output], "commands": commands}


class Project:
    def __init__(self, root):
        self.root = root
        self.folder = root / "my café"
        self.toolkit = root / "toolkit"
        self.cache = root / "cache"
        self.temporary = root / "tmp ${output} #1"
        self.temporary.mkdir()
        self.log = write(root / "log", "")
        self.out = root / "out.elf"
        self.header = write(self.folder / "res/inc/baked.h", HEADER)
        self.source = write(self.folder / "res/k.cpp", SOURCE)
        self.tool("bisheng", 'exec g++ "$@"')
        self.tool("ld.lld", 'exec ld "$@"')
        baked = "${resource}/res/inc/baked.h"
        self.shape = {"name": "shape", "parameter_index": 2, "arg_type": "pointer", "byte_size": 4}
        self.shape |= {"file": baked, "template": "%SHAPE%"}
        self.gain = {"name": "gain", "parameter_index": 3, "file": baked, "template": "%GAIN%"}
        self.object = compile_object("vec")
        self.command = self.object["commands"][0]
        self.kernel = {"kernel_name": "scale", "constant_infos": [self.shape, self.gain]}
        self.kernel |= {"link_options": ["-shared"], "objects": [self.object]}
        self.flags = ["-c", "-fPIC", "-I${resource}/res/inc"]
        self.top = {"schema_version": "1.0", "resource_id": "demo", "resource_path": "res"}
        self.top |= {"options": {"base": self.flags}, "kernels": [self.kernel]}
        self._loads = 0

    def tool(self, name, body):
        return script(self.toolkit / "bin" / name, f"echo {name} >> {quote(self.log)}\n{body}")

    def started(self):
        """The tools that were started since the last call."""
        names = self.log.read_text().split()
        self.log.write_text("")
        return names

    def save(self):
        return write(self.folder / "scale_manifest.json", json.dumps(self.top, indent=1))

    def plan(self, arguments=ARGUMENTS, **how):
        return ts.plan_specialization(self.save(), "scale", arguments, **how)

    def specialize(self, arguments=ARGUMENTS, **how):
        return ts.specialize(self.save(), "scale", arguments, self.out, **how)

    def command_line(self, out=None):
        words = [TILESTITCH, "specialize", self.save(), "--kernel", "scale", "--out", out or self.out]
        for index, value in ARGUMENTS.items():
            (self.root / f"{index}.bin").write_bytes(value)
            words += ["--arg", f"{index}={self.root}/{index}.bin"]
        return words

    def value(self, name="vec", out=None):
        self._loads += 1
        copy = shutil.copy(out or self.out, self.root / f"loaded{self._loads}.so")
        return getattr(ctypes.CDLL(os.fspath(copy)), name)()

    def extra(self, **how):
        """What the macro EXTRA comes to."""
        self.specialize(**how)
        return self.value() // 100000

"""Runs clang-tidy on the C++ files that are named. It needs the build tree of `make build`.

Most of clang-tidy's time goes into the libraries' headers, so the files of one target are checked together,
as one unit that includes them all. Headers are checked where they are included.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build" / "release"
SHARE = BUILD / "share" / "tilestitch"
GIVEN = "::tilestitch::detail::GivenValue"

Check = tuple[Path, list[str]]


def built_files() -> dict[Path, tuple[str, list[str]]]:
    """The target and the flags of each file that CMake compiles."""
    found = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        target = re.findall(r"CMakeFiles/([^/]+)\.dir/", entry["command"])[0]
        flags = words[1 : words.index("-o")]
        file = Path(entry["file"])
        sources = re.findall(r'#include "(.+)"', file.read_text()) if file.parent.name == "Unity" else [file]
        found |= {ROOT / source: (target, flags) for source in sources}
    return found


def flags_of_shipped(file: Path) -> list[str]:
    """For the files that are compiled on users' machines: kernels, programs and device code."""
    is_kernel = file.parent.name in ("vector", "cube", "mixed")
    folder = file.parent.parent if is_kernel else file.parent
    includes = [folder, folder.parent / "include", BUILD / "include", ROOT / "src", SHARE / "cpu"]
    flags = ["-std=c++17", "-D__CPU_SIM", "-DPTO_NPU_ARCH_A2A3", *(f"-I{path}" for path in includes)]
    flags.append("-D__DAV_CUBE__" if file.parent.name == "cube" else "-D__DAV_VEC__")
    sources = [path.read_text() for path in (file, *folder.glob("*.h"))]
    for name in set(re.findall(r"TILESTITCH_CONSTANT\(int\w*, (\w+)\)", "".join(sources))):
        flags.append(f"-DTILESTITCH_DETAIL_VALUE_{name}=~,({GIVEN}{{{GIVEN}::Whole, false, 64}})")
    # What only one folder needs is in clangd's file, where an editor finds it too.
    own_flags = folder / "compile_flags.txt"
    own = own_flags.read_text().split() if own_flags.exists() else []
    return [f"-working-directory={folder}", *own, *flags]


def plan(files: list[Path]) -> list[Check]:
    built = built_files()
    units = defaultdict(list)
    checks = []
    for file in files:
        if file in built:
            units[built[file][0]].append(file)
        else:
            checks.append((file, flags_of_shipped(file)))
    (BUILD / "tidy").mkdir(exist_ok=True)
    for target, members in sorted(units.items(), key=lambda unit: len(unit[1])):
        unit = BUILD / "tidy" / f"{target}.cpp"
        unit.write_text(
            "".join(f'#include "{file}"  // NOLINT(bugprone-suspicious-include)\n' for file in members)
        )
        checks.insert(0, (unit, built[members[0]][1]))
    return checks


def passes(check: Check) -> bool:
    file, flags = check
    command = [
        "clang-tidy",
        "--quiet",
        f"--config-file={ROOT / '.clang-tidy'}",
        str(file),
        "--",
        *flags,
        "-w",
    ]
    done = subprocess.run(command, cwd=BUILD, capture_output=True, text=True)
    if done.returncode != 0:
        print(done.stdout, done.stderr, sep="", flush=True)
    return done.returncode == 0


def main() -> int:
    files = [Path(name).resolve() for name in sys.argv[1:] if name.endswith(".cpp")]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(passes, plan(files)))
    print(f"clang-tidy: {len(files)} files, {results.count(False)} of {len(results)} units with findings")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())

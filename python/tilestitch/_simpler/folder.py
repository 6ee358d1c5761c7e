"""Makes an ordinary program folder of a callable, for the compile engine to build or load.

Each file in it is one macro call. Its flags bring in the user's source, so no path is pasted into code.
"""

import json
import os
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeVar

from .._build import build_options
from .._native import BuildOptions, CompileError
from .callables import HEADERS, ROOT, SUBFOLDERS, ChipCallable, Source
from .failures import CompileFailed, NotOffered
from .names import identifier
from .settings import is_sim, settings

_CLOCK_HZ = {"a2a3": 50_000_000, "a5": 1_000_000_000}

Result = TypeVar("Result")


class _File(NamedTuple):
    text: str
    flags: list[str]


def _cores_are_simulated(platform: str) -> bool:
    return is_sim(platform) or settings.emulate


def _include(header: str) -> list[str]:
    return ["-include", str(HEADERS / "tilestitch_simpler" / header)]


def _source_flags(source: Source, prelude: str) -> list[str]:
    # simpler's own compiles are as lenient, and as silent.
    flags = ["-w", "-fno-strict-aliasing", *(f"-I{each}" for each in (HEADERS, *source.include_dirs))]
    # A later simpler has this name for ChipTensor. An earlier source may have its own use for it.
    if not source.mentions("ChipTensor"):
        flags.append("-DTILESTITCH_SIMPLER_PLAIN_TENSOR")
    return [*flags, *_include(prelude), "-include", source.path]


def _program(chip: ChipCallable, platform: str) -> _File:
    if chip.orchestration is None:
        return _File("", [])
    path = Path(chip.orchestration.path)
    flags = [
        f"-DTILESTITCH_SIMPLER_ENTRY={chip.func_name}",
        f"-DTILESTITCH_SIMPLER_CONFIG={chip.config_name}",
        f"-DTILESTITCH_SIMPLER_SOURCE={json.dumps(path.name, ensure_ascii=False)}",
        f"-fmacro-prefix-map={path.parent}/=",
    ]
    if is_sim(platform):
        # Whole, because it comes before the source that needs it.
        flags += [
            f"-L{ROOT / 'lib'}",
            "-Wl,--whole-archive",
            "-ltilestitch_simpler",
            "-Wl,--no-whole-archive",
        ]
    else:
        flags += ["-include", str(HEADERS.parent / "runtime/calls.cpp")]
    return _File("TILESTITCH_SIMPLER_PROGRAM\n", flags + _source_flags(chip.orchestration, "program.h"))


def _kernel(source: Source, platform: str) -> _File:
    flags = []
    if _cores_are_simulated(platform):
        flags += ["-fpermissive", "-DNDEBUG"]
        may_spin = source.mentions("volatile") and source.mentions("while")
        if may_spin and "pto" not in settings.pins:  # Taking turns needs our own tile headers.
            flags += ["-fsanitize-coverage=trace-pc", *_include("take_turns.h")]
    if platform == "a2a3" and settings.emulate:
        flags.append("-DTILESTITCH_SIMPLER_HIDE_LANE")
    return _File("TILESTITCH_SIMPLER_KERNEL\n", flags + _source_flags(source, "kernel.h"))


def _options(files: dict[str, _File], common: list[str]) -> BuildOptions:
    options = build_options(pins=settings.pins, verbose=settings.verbose)
    for name, file in files.items():
        options.set_flags(name, [os.fsencode(flag) for flag in (*common, *file.flags)])
    return options


def _compile(files: dict[str, _File], platform: str, use: Callable[[BuildOptions], Result]) -> Result:
    common = [f"-DTILESTITCH_SIMPLER_CLOCK_HZ={_CLOCK_HZ[platform.removesuffix('sim')]}"]
    try:
        return use(_options(files, common))
    except CompileError as error:
        if refusal := re.search(r'"tilestitch does not offer (.+)"', str(error)):
            raise NotOffered(refusal[1]) from None
        if "error:" not in str(error):  # The compiler itself is at fault, not a source.
            raise
    # simpler's headers bring in much of the standard library, and its simulator compiles a later C++.
    # Both are slow to compile and few sources need either, so they get them at a second attempt.
    common.append("-DTILESTITCH_SIMPLER_STANDARD_HEADERS")
    if _cores_are_simulated(platform):
        common.append("-std=gnu++20")
    return use(_options(files, common))


def with_folder(chip: ChipCallable, platform: str, use: Callable[[Path, BuildOptions], Result]) -> Result:
    """The folder lasts only while `use` runs."""
    files = {"program.cpp": _program(chip, platform)}
    for incore in chip.incores:
        subfolder = SUBFOLDERS[str(incore.source.core_type)]
        files[f"{subfolder}/{incore.name}.cpp"] = _kernel(incore.source, platform)

    title = "_" if chip.orchestration is None else identifier(Path(chip.orchestration.path).stem)
    with tempfile.TemporaryDirectory(prefix="tilestitch-scene-") as parent:
        folder = Path(parent, title)
        for name, file in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(file.text)
        try:
            return _compile(files, platform, lambda options: use(folder, options))
        except CompileError as error:
            raise CompileFailed(str(error)) from None

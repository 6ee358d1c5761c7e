"""Orchestrations and incores, and the program folder that is made of them.

What simpler's interface calls a binary is here a recipe that names a source. The compile engine builds and
caches the real binaries when a worker first needs them.
"""

import json
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self, TypeVar

from .. import _native
from .._build import StrPath, build_options
from .._native import CompileError
from .failures import NotOffered
from .settings import device_name, settings
from .tensors import ArgDirection

ROOT = Path(_native.__file__).parent
HEADERS = ROOT / "share/tilestitch/scenes/include"
_RECIPE = b"tilestitch recipe 1\n"
_SUBFOLDERS = {"aic": "cube", "aiv": "vector"}
_ENTRY = "aicpu_orchestration_entry"
_CONFIG = "aicpu_orchestration_config"
_MAX_FUNC_ID = 1023

Result = TypeVar("Result")


@dataclass(frozen=True)
class Source:
    path: str
    core_type: str | None  # None for an orchestration.
    include_dirs: Sequence[str] = ()

    @classmethod
    def find(
        cls, path: StrPath, core_type: str | None, include_dirs: Iterable[StrPath] | None = None
    ) -> Self:
        if not os.path.isfile(path):
            raise FileNotFoundError(f"the source {path} does not exist")
        if core_type is not None and core_type not in _SUBFOLDERS:
            raise ValueError(f"the core_type of {path} is {core_type!r}, but must be 'aic' or 'aiv'")
        folders = [os.path.abspath(folder) for folder in include_dirs or () if Path(folder) != HEADERS]
        return cls(os.path.realpath(path), core_type, folders)

    @classmethod
    def from_recipe(cls, binary: bytes) -> Self:
        if not bytes(binary).startswith(_RECIPE):
            raise NotOffered("loading a binary that another compiler made; get it from KernelCompiler")
        return cls(**json.loads(bytes(binary).removeprefix(_RECIPE)))

    def recipe(self) -> bytes:
        return _RECIPE + json.dumps(asdict(self)).encode()

    def mentions(self, *words: bytes) -> bool:
        text = Path(self.path).read_bytes()
        return any(word in text for word in words)

    def flags(self, prelude: str) -> list[str]:
        # simpler's own compiles are as lenient, and as silent.
        flags = ["-w", "-fno-strict-aliasing", f"-I{HEADERS}", *(f"-I{each}" for each in self.include_dirs)]
        # A later simpler has this name for ChipTensor. An earlier source may have its own use for it.
        if not self.mentions(b"ChipTensor"):
            flags.append("-DTILESTITCH_SIMPLER_PLAIN_TENSOR")
        return [*flags, "-include", str(HEADERS / "tilestitch_simpler" / prelude), "-include", self.path]


def identifier(text: str) -> str:
    """Fit to name a file, and short enough for the records of call.h."""
    return re.sub(r"\W", "_", text, flags=re.ASCII)[:48]


def unique(name: str, taken: set[str]) -> str:
    free = next(
        each for n in range(len(taken) + 1) if (each := f"{name}_{n + 1}" if n else name) not in taken
    )
    taken.add(free)
    return free


@dataclass
class CoreCallable:
    source: Source
    name: str | None = None

    @classmethod
    def build(cls, signature: Sequence[ArgDirection], binary: bytes) -> Self:
        source = Source.from_recipe(binary)
        if source.core_type is None:
            raise ValueError(f"{source.path} was compiled as an orchestration; use compile_incore")
        return cls(source)


@dataclass(frozen=True)
class Incore:
    func_id: int
    name: str
    source: Source


@dataclass
class ChipCallable:
    orchestration: Source | None  # None only to compile an incore alone.
    signature: Sequence[ArgDirection] = ()
    func_name: str = _ENTRY
    config_name: str = _CONFIG
    incores: list[Incore] = field(default_factory=list)

    @classmethod
    def build(
        cls,
        signature: Sequence[ArgDirection],
        func_name: str,
        binary: bytes,
        children: Iterable[tuple[int, CoreCallable]] = (),
        config_name: str = "",
    ) -> Self:
        chip = cls(Source.from_recipe(binary), list(signature), func_name or _ENTRY, config_name or _CONFIG)
        for name in (chip.func_name, chip.config_name):
            if not (name.isascii() and name.isidentifier()):
                raise ValueError(f"{name!r} cannot be the name of a C function")
        taken: set[str] = set()
        for func_id, core in children:
            if not 0 <= func_id <= _MAX_FUNC_ID or any(each.func_id == func_id for each in chip.incores):
                raise ValueError(
                    f"func_id {func_id} must be from 0 to {_MAX_FUNC_ID}, and be given only once"
                )
            name = unique(identifier(core.name or Path(core.source.path).stem), taken)
            chip.incores.append(Incore(func_id, name, core.source))
        return chip

    @property
    def binary_size(self) -> int:
        """Of the sources."""
        sources = [self.orchestration, *(incore.source for incore in self.incores)]
        return sum(os.path.getsize(source.path) for source in sources if source is not None)

    def _files(self, platform: str) -> dict[str, tuple[str, list[str]]]:
        """The text and the flags of each file. The flags bring in the user's source, so no path is pasted."""
        files: dict[str, tuple[str, list[str]]] = {"program.cpp": ("", [])}
        if self.orchestration is not None:
            path = Path(self.orchestration.path)
            flags = [
                f"-DTILESTITCH_SIMPLER_ENTRY={self.func_name}",
                f"-DTILESTITCH_SIMPLER_CONFIG={self.config_name}",
                f"-DTILESTITCH_SIMPLER_SOURCE={json.dumps(path.name)}",
                f"-fmacro-prefix-map={path.parent}/=",
            ]
            if platform.endswith("sim"):
                # Whole, because it comes before the source that needs it.
                flags += [
                    f"-L{ROOT / 'lib'}",
                    "-Wl,--whole-archive",
                    "-ltilestitch_simpler",
                    "-Wl,--no-whole-archive",
                ]
            else:
                flags += ["-include", str(HEADERS.parent / "runtime/calls.cpp")]
            files["program.cpp"] = (
                "TILESTITCH_SIMPLER_PROGRAM\n",
                flags + self.orchestration.flags("program.h"),
            )
        simulated = ["-fpermissive", "-DNDEBUG"] if platform.endswith("sim") or settings.emulate else []
        if platform == "a2a3" and settings.emulate:
            simulated.append("-DTILESTITCH_SIMPLER_HIDE_LANE")
        for incore in self.incores:
            file = f"{_SUBFOLDERS[str(incore.source.core_type)]}/{incore.name}.cpp"
            files[file] = ("TILESTITCH_SIMPLER_KERNEL\n", simulated + incore.source.flags("kernel.h"))
        return files

    def with_folder(self, platform: str, use: Callable[[Path, _native.BuildOptions], Result]) -> Result:
        """Writes the program folder, for `use` to build or load."""
        files = self._files(platform)
        clock = f"-DTILESTITCH_SIMPLER_CLOCK_HZ={10**9 if platform.startswith('a5') else 50 * 10**6}"

        def attempt(folder: Path, *more: str) -> Result:
            options = build_options(pins=settings.pins, verbose=settings.verbose)
            for file, (_, flags) in files.items():
                options.set_flags(file, [os.fsencode(flag) for flag in (clock, *more, *flags)])
            return use(folder, options)

        with tempfile.TemporaryDirectory(prefix="tilestitch-scene-") as parent:
            folder = Path(
                parent, identifier(Path(self.orchestration.path).stem) if self.orchestration else "_"
            )
            for file, (text, _) in files.items():
                (folder / file).parent.mkdir(exist_ok=True)
                (folder / file).write_text(text)
            # simpler's headers bring in much of the standard library, and its simulator compiles a later C++.
            # Both are slow to compile and few sources need either, so they get them at a second attempt.
            generous = ["-DTILESTITCH_SIMPLER_STANDARD_HEADERS"]
            if platform.endswith("sim") or settings.emulate:
                generous.append("-std=gnu++20")
            try:
                return attempt(folder)
            except CompileError as error:
                if refusal := re.search(r'"tilestitch does not offer (.+)"', str(error)):
                    raise NotOffered(refusal[1]) from None
                if "error:" not in str(error):
                    raise
            return attempt(folder, *generous)


class CompileFailed(CompileError, RuntimeError):
    """simpler raises RuntimeError."""


class KernelCompiler:
    project_root = HEADERS

    def __init__(self, platform: str = "a2a3") -> None:
        self._device = device_name(platform)
        self.platform = platform

    def compile_incore(
        self,
        source_path: StrPath,
        core_type: str = "aiv",
        pto_isa_root: StrPath | None = None,
        extra_include_dirs: Iterable[StrPath] | None = None,
        build_dir: StrPath | None = None,
    ) -> bytes:
        """The tile headers are the device's own, unless --pin names others."""
        source = Source.find(source_path, core_type, extra_include_dirs)
        self._build(ChipCallable(None, incores=[Incore(0, identifier(Path(source.path).stem), source)]))
        return source.recipe()

    def compile_orchestration(
        self,
        runtime_name: str,
        source_path: StrPath,
        extra_include_dirs: Iterable[StrPath] | None = None,
        build_dir: StrPath | None = None,
    ) -> bytes:
        source = Source.find(source_path, None, extra_include_dirs)
        self._build(ChipCallable(source))
        return source.recipe()

    def get_orchestration_include_dirs(self, runtime_name: str) -> list[str]:
        return [str(HEADERS)]

    def get_incore_include_dirs(self) -> list[str]:
        return [str(HEADERS)]

    def _build(self, chip: ChipCallable) -> None:
        """Fills the cache now, so that a mistake is reported by the call that simpler reports it from."""
        emulate = settings.emulate and not self.platform.endswith("sim")
        try:
            chip.with_folder(
                self.platform, lambda folder, how: _native.build(folder, how, self._device, emulate)
            )
        except CompileError as error:
            raise CompileFailed(str(error)) from None


def ensure_pto_isa_root(*_: object, **__: object) -> str:
    """Nothing is fetched: a device brings its own tile headers."""
    return settings.pins.get("pto", str(ROOT / "share/tilestitch/cpu"))


def extract_text_section(binary: bytes) -> bytes:
    """The Ascend back end does this when it loads the kernel."""
    return Source.from_recipe(binary).recipe()

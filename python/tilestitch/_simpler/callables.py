"""Orchestrations and incores, and the callables that are made of them.

What simpler's interface calls a binary is here a recipe that names a source. The compile engine builds and
caches the real binaries when a worker first needs them.
"""

import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from .. import _native
from .._build import StrPath
from .failures import NotOffered
from .names import claim
from .tensors import ArgDirection

ROOT = Path(_native.__file__).parent
HEADERS = ROOT / "share/tilestitch/scenes/include"
SUBFOLDERS = {"aic": "cube", "aiv": "vector"}  # By core_type.
_RECIPE = b"tilestitch recipe 1\n"
_ENTRY = "aicpu_orchestration_entry"
_CONFIG = "aicpu_orchestration_config"
_MAX_FUNC_ID = 1023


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
        if core_type is not None and core_type not in SUBFOLDERS:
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

    def mentions(self, word: str) -> bool:
        """Only the file itself is read, not what it includes."""
        return word.encode() in Path(self.path).read_bytes()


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
        source = Source.from_recipe(binary)
        if source.core_type is not None:
            raise ValueError(f"{source.path} was compiled as an incore; use compile_orchestration")
        chip = cls(source, list(signature), func_name or _ENTRY, config_name or _CONFIG)
        for name in (chip.func_name, chip.config_name):
            if not (name.isascii() and name.isidentifier()):
                raise ValueError(f"{name!r} cannot be the name of a C function")
        taken: set[str] = set()
        for func_id, core in children:
            if not 0 <= func_id <= _MAX_FUNC_ID or any(each.func_id == func_id for each in chip.incores):
                raise ValueError(
                    f"func_id {func_id} must be from 0 to {_MAX_FUNC_ID}, and be given only once"
                )
            name = claim(core.name or Path(core.source.path).stem, taken)
            chip.incores.append(Incore(func_id, name, core.source))
        return chip

    @property
    def binary_size(self) -> int:
        """Of the sources."""
        sources = [self.orchestration, *(incore.source for incore in self.incores)]
        return sum(os.path.getsize(source.path) for source in sources if source is not None)

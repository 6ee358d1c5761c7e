"""Orchestrations and incores, and the callables that are made of them.

What simpler's interface calls a binary is here a recipe that names a source. The compile engine builds and
caches the real binaries when a worker first needs them.
"""

import json
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from tilestitch import PREFIX
from tilestitch._build import StrPath

from . import _native
from .errors import NotOffered
from .tensors import ArgDirection

HEADERS = PREFIX / "share/tilestitch/scenes/include"
_RECIPE = b"tilestitch recipe 1\n"
_ENTRY = "aicpu_orchestration_entry"
_CONFIG = "aicpu_orchestration_config"
_MAX_FUNC_ID = 1023


def unique_names(texts: Iterable[str]) -> list[str]:
    """Distinct identifiers, short enough for the entries of runtime/invocation.h."""
    names: list[str] = []
    for text in texts:
        name = stem = re.sub(r"\W", "_", text, flags=re.ASCII)[:48]
        number = 1
        while name in names:
            number += 1
            name = f"{stem}_{number}"
        names.append(name)
    return names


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
        if core_type not in (None, "aic", "aiv"):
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

    def native(self) -> _native.SourceFile:
        return _native.SourceFile(self.path, self.include_dirs)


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


@dataclass
class ChipCallable:
    orchestration: Source | None  # None only to compile an incore alone.
    signature: Sequence[ArgDirection] = ()
    func_name: str = _ENTRY
    config_name: str = _CONFIG
    incores: dict[int, CoreCallable] = field(default_factory=dict)  # By func_id.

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
        for func_id, core in children:
            if not 0 <= func_id <= _MAX_FUNC_ID or func_id in chip.incores:
                raise ValueError(f"func_id {func_id} must be from 0 to {_MAX_FUNC_ID}, and be given once")
            chip.incores[func_id] = core
        return chip

    def native(self) -> _native.Callable:
        names = unique_names(core.name or Path(core.source.path).stem for core in self.incores.values())
        incores = [
            _native.Incore(func_id, name, core.source.core_type == "aiv", core.source.native())
            for name, (func_id, core) in zip(names, self.incores.items(), strict=True)
        ]
        source = None if self.orchestration is None else self.orchestration.native()
        return _native.Callable(source, self.func_name, self.config_name, incores)

    def sources(self) -> list[Source]:
        sources = [self.orchestration, *(incore.source for incore in self.incores.values())]
        return [source for source in sources if source is not None]

    @property
    def binary_size(self) -> int:
        """Of the sources."""
        return sum(os.path.getsize(source.path) for source in self.sources())

"""simpler's KernelCompiler and its helpers, over the compile engine."""

from collections.abc import Iterable
from pathlib import Path

from .. import _native
from .._build import StrPath
from .callables import HEADERS, ROOT, ChipCallable, Incore, Source
from .folder import with_folder
from .names import identifier
from .settings import device_name, is_sim, settings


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
        emulate = settings.emulate and not is_sim(self.platform)
        with_folder(
            chip, self.platform, lambda folder, how: _native.build(folder, how, self._device, emulate)
        )


def ensure_pto_isa_root(*_: object, **__: object) -> str:
    """Nothing is fetched: a device brings its own tile headers."""
    return settings.pins.get("pto", str(ROOT / "share/tilestitch/cpu"))


def extract_text_section(binary: bytes) -> bytes:
    """The Ascend back end does this when it loads the kernel."""
    return Source.from_recipe(binary).recipe()

"""simpler's KernelCompiler and its helpers, over the compile engine."""

from collections.abc import Iterable

from tilestitch import PREFIX
from tilestitch._build import StrPath

from . import _native
from .callables import HEADERS, ChipCallable, CoreCallable, Source
from .errors import as_simpler_raises
from .settings import native_platform, settings


class KernelCompiler:
    project_root = HEADERS

    def __init__(self, platform: str = "a2a3") -> None:
        self._platform = native_platform(platform)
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
        self._build(ChipCallable(None, incores={0: CoreCallable(source)}))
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
        with as_simpler_raises():
            _native.ProgramFolder(chip.native(), self._platform, settings.build_options())


def ensure_pto_isa_root(*_: object, **__: object) -> str:
    """Nothing is fetched: a device brings its own tile headers."""
    return settings.pins.get("pto", str(PREFIX / "share/tilestitch/cpu"))


def extract_text_section(binary: bytes) -> bytes:
    """The Ascend back end does this when it loads the kernel."""
    return Source.from_recipe(binary).recipe()

"""What a run or a worker is configured with. Ring, pool and thread counts are accepted and ignored."""

from dataclasses import dataclass, field, fields
from pathlib import Path

from tilestitch import PREFIX

from .errors import NotOffered
from .settings import parse_platform

RUNTIMES = ("tensormap_and_ringbuffer", "host_build_graph")


@dataclass(slots=True)
class RuntimeEnv:
    ring_task_window: int | list[int] = 0
    ring_heap: int | list[int] = 0
    ring_dep_pool: int | list[int] = 0


@dataclass(slots=True)
class CallConfig:
    aicpu_thread_num: int = 0
    runtime_env: RuntimeEnv = field(default_factory=RuntimeEnv)
    enable_chip_swimlane: int = 0
    enable_dump_args: int = 0
    enable_pmu: int = 0
    enable_dep_gen: bool = False
    enable_scope_stats: bool = False
    output_prefix: str = ""

    def validate(self) -> None:
        for each in fields(self):
            if each.name.startswith("enable_") and getattr(self, each.name):
                raise NotOffered(f"simpler's diagnostics ({each.name}); use --graph, --trace or --report")


@dataclass
class RuntimeBinaries:
    """Only a dispatcher is loaded from here. The rest of the runtime is tilestitch's own."""

    host_path: Path
    aicpu_path: Path
    aicore_path: Path
    sim_context_path: Path | None = None
    dispatcher_path: Path | None = None
    sdma_warmup_path: Path | None = None
    platform: str | None = None  # By default, the command's.


class RuntimeBuilder:
    def __init__(self, platform: str = "a2a3") -> None:
        parse_platform(platform)
        self.platform = platform

    def list_runtimes(self) -> list[str]:
        return list(RUNTIMES)

    def get_binaries(self, name: str, build: bool = False) -> RuntimeBinaries:
        """The device's parts are shipped as sources. With no dispatcher_path, ours is built and used."""
        if name not in RUNTIMES:
            raise ValueError(f"unknown runtime {name!r}; the choices are {', '.join(RUNTIMES)}")
        sources = PREFIX / "share/tilestitch/src/ascend"
        host = PREFIX / "lib/libtilestitch.so"
        return RuntimeBinaries(host, sources / "aicpu", sources / "aicore", platform=self.platform)

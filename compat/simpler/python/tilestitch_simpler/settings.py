"""What the command or the plugin was asked for. Scenes make their own workers, which find it here."""

import argparse
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tilestitch import PREFIX, ArgumentError
from tilestitch._build import build_options
from tilestitch._cli.compile_options import parse_pins
from tilestitch._native import BuildOptions, RunOptions, run_options

from ._native import Platform
from .flags import LOG_LEVELS, PLATFORMS

_NPU_TIMEOUT = 45  # Seconds, as simpler gives one operation.


@dataclass
class Settings:
    platform: str | None = None
    check: bool = False
    keep_going: bool = False
    serial: bool = False
    emulate: bool = False
    verbose: bool = False
    threads: int | None = None
    timeout: float | None = None
    log_level: int = LOG_LEVELS["timing"]
    pins: dict[str, str] = field(default_factory=dict)
    files: dict[str, Path] = field(default_factory=dict)  # By run_options' keyword.
    runs: int = 0
    is_taken: bool = False

    def take(self, args: argparse.Namespace) -> None:
        """From the platform and flags.OURS."""
        on_cpu = args.platform is not None and is_sim(args.platform)
        if args.emulate and on_cpu:
            raise ArgumentError("--emulate stands in for an NPU; use it with the platform a2a3 or a5")
        if (args.keep_going or args.findings) and not args.check:
            raise ArgumentError("--keep-going and --findings are for the findings of --check; add it")
        self.is_taken = True
        self.platform, self.threads = args.platform, args.threads
        self.check, self.keep_going = args.check, args.keep_going
        self.serial, self.emulate = args.serial, args.emulate
        # Absolute, since a script may change the current folder.
        self.pins = {prefix: os.path.abspath(folder) for prefix, folder in parse_pins(args.pin).items()}
        self.files = {
            key: path.absolute() for key in ("graph", "report", "findings") if (path := getattr(args, key))
        }

    def build_options(self) -> BuildOptions:
        return build_options(pins=self.pins, verbose=self.verbose)

    def count_run(self) -> int:
        self.runs += 1
        return self.runs

    def options_of_run(self, number: int) -> RunOptions:
        """The first run writes g.json, the second g.2.json, and so on."""
        infix = "" if number == 1 else f".{number}"
        return run_options(**{key: path.with_stem(path.stem + infix) for key, path in self.files.items()})

    def task_timeout(self, on_cpu: bool) -> float:
        """0 for none."""
        if self.timeout is not None:
            return self.timeout
        text = os.environ.get("SIMPLER_SCHEDULER_TIMEOUT_MS")
        if not text:
            return 0 if on_cpu else _NPU_TIMEOUT
        if not text.isdecimal():
            raise ArgumentError(f"SIMPLER_SCHEDULER_TIMEOUT_MS is {text!r}, but must be a whole number")
        return int(text) / 1000


settings = Settings()


def is_sim(platform: str) -> bool:
    return platform.endswith("sim")


def choose_devices(given: Sequence[int], count: int, platform: str) -> list[int]:
    """Simulated and emulated chips are nobody else's, so more are added if need be."""
    missing = count - len(given)
    if missing > 0 and not (is_sim(platform) or settings.emulate):
        raise ArgumentError(f"{count} devices are needed, but --device names {len(given)}; give more ids")
    return [*given[:count], *range(max(given) + 1, max(given) + 1 + missing)]


def parse_platform(platform: str) -> tuple[str, str]:
    if platform not in PLATFORMS:
        raise ValueError(f"unknown platform {platform!r}; the choices are {', '.join(PLATFORMS)}")
    return platform.removesuffix("sim"), "sim" if is_sim(platform) else "onboard"


def native_platform(platform: str) -> Platform:
    chip, kind = parse_platform(platform)
    return Platform(PREFIX, chip, kind == "sim", settings.emulate and kind != "sim")


def configure_logging(log_level: str = "timing") -> None:
    if log_level.lower() not in LOG_LEVELS:
        raise ValueError(f"unknown log level {log_level!r}; the choices are {', '.join(LOG_LEVELS)}")
    settings.log_level = LOG_LEVELS[log_level.lower()]

"""The flags that the command, a scene's own parser and the pytest plugin share. It imports nothing slow."""

import argparse
from pathlib import Path
from typing import Any

PLATFORMS = ("a2a3sim", "a5sim", "a2a3", "a5")
LOG_LEVELS = {"debug": 10, "info": 20, "timing": 25, "warn": 30, "error": 40, "null": 60}

Flags = dict[str, dict[str, Any]]


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _device_ids(text: str) -> list[int]:
    ids: list[int] = []
    for part in text.split(","):
        first, dash, last = (word.strip() for word in part.partition("-"))
        last = last if dash else first
        if not (first.isdecimal() and last.isdecimal() and int(first) <= int(last) < 4096):
            raise argparse.ArgumentTypeError(f"{text!r} is not a list of device ids such as 0, 4-7 or 0,2,5")
        ids += range(int(first), int(last) + 1)
    return ids


# simpler's, by their long names.
SELECTION: Flags = {
    "--platform": {"choices": PLATFORMS, "help": "a sim platform runs on the CPU device"},
    "--device": {"type": _device_ids, "default": [0], "metavar": "IDS", "help": "NPUs, as in 0 or 4-7"},
    "--case": {"action": "append", "metavar": "NAME", "help": "Name, Class::Name or Class::; repeatable"},
    "--manual": {"choices": ["exclude", "include", "only"], "default": "exclude", "help": "manual cases"},
    "--rounds": {"type": _count, "default": 1, "metavar": "N", "help": "repeat each run from its start"},
    "--skip-golden": {"action": "store_true", "help": "do not compare the outputs"},
    "--runtime": {"metavar": "NAME", "help": "only scenes that are declared for this runtime"},
    "--level": {"type": int, "metavar": "N", "help": "only scenes of this level"},
    "--max-parallel": {"metavar": "N", "help": "ignored: cases run one at a time"},
}
SHORT = {"--platform": ["-p"], "--device": ["-d"]}

OURS: Flags = {
    "--check": {"action": "store_true", "help": "report hazards, and pairs that simpler leaves unordered"},
    "--keep-going": {"action": "store_true", "help": "with --check: list all findings, not just the first"},
    "--findings": {"type": Path, "metavar": "FILE.json", "help": "with --check: write all findings"},
    "--serial": {"action": "store_true", "help": "run one task at a time, in written order"},
    "--emulate": {"action": "store_true", "help": "run a2a3 or a5 on the emulated toolkit"},
    "--threads": {"type": _count, "metavar": "N", "help": "all threads (default: the usable CPUs)"},
    "--graph": {"type": Path, "metavar": "FILE.json", "help": "write the tasks, and each edge's cause"},
    "--report": {"type": Path, "metavar": "FILE.html", "help": "write a page that shows where the time went"},
    "--pin": {"action": "append", "default": [], "metavar": "PREFIX=DIR", "help": "headers from DIR/PREFIX"},
}

# They ask for what is not offered, with what to use instead.
REFUSED = {
    "--enable-chip-swimlane": "use --trace or --report",
    "--enable-swimlane-overhead": "use --trace or --report",
    "--enable-dep-gen": "use --graph",
    "--enable-pmu": "use --report",
    "--enable-scope-stats": "there are no rings to size",
    "--dump-args": "use --serial and a debugger",
    "--sanitizer": "use --check",
}


def refusal(flag: str) -> str:
    return f"{flag} is one of simpler's diagnostics, which tilestitch does not offer; {REFUSED[flag]}"

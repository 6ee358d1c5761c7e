"""llama.cpp at its best, as its own llama-bench times it. scripts/install-llama-cpp installs it."""

import json
import os
import subprocess
from pathlib import Path

from figures import ROOT

RELEASED = ROOT / "build" / "llama.cpp" / "conda-forge"
# On x86-64 only the BLAS of conda-forge's build uses AVX. LLAMA_CPP_BUILD names a build for this processor.
NATIVE = Path(os.environ.get("LLAMA_CPP_BUILD", RELEASED))
NAME = "conda-forge's llama.cpp" if NATIVE == RELEASED else "llama.cpp"
PROBE_PROMPT, PROBE_GENERATED = 64, 2
RUNS = 4  # Of each build for one time: half of them with flash attention.


def run_tool(tool: Path, *arguments: object) -> str:
    if not tool.exists():
        raise FileNotFoundError(f"{tool} is missing: run scripts/install-llama-cpp, or mend LLAMA_CPP_BUILD")
    done = subprocess.run([tool, *map(str, arguments)], capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        raise RuntimeError(f"{tool} failed with code {done.returncode}:\n{done.stderr[-2000:]}")
    return done.stdout


class LlamaCpp:
    """Each time is the best with and without flash attention, and of the builds that are worth timing."""

    def __init__(self, model: Path, threads: int) -> None:
        self._common = ["--model", model, "--threads", threads, "--output", "json", "--no-warmup"]
        self._prefills = self._contenders(PROBE_PROMPT, 0)
        self._decodes = self._contenders(0, PROBE_GENERATED)

    def prefill_seconds(self, length: int) -> float:
        return min(self._time(build, length, 0, 0, [0, 1]) for build in self._prefills)

    def decode_seconds(self, length: int, generated: int) -> float:
        """For each token, after a prompt of that length."""
        return min(self._time(build, 0, generated, length, [0, 1]) for build in self._decodes) / generated

    def _contenders(self, prompt: int, generated: int) -> set[Path]:
        """The winner of a short trial, and always the native build, which may have lost it to noise."""
        winner = min({RELEASED, NATIVE}, key=lambda build: self._time(build, prompt, generated, 0, [0]))
        return {winner, NATIVE}

    def _time(self, build: Path, prompt: int, generated: int, depth: int, flash: list[int]) -> float:
        work = ["--n-prompt", prompt, "--n-gen", generated, "--n-depth", depth]
        trials = ["--flash-attn", ",".join(map(str, flash)), "--repetitions", RUNS // 2]
        tests = json.loads(run_tool(build / "bin" / "llama-bench", *self._common, *work, *trials))
        return min(min(test["samples_ns"]) for test in tests) * 1e-9

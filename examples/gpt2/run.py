"""Continues a text with GPT-2, choosing the likeliest token each time."""

import argparse
import itertools
import sys
import time
from pathlib import Path

from checkpoint import DEFAULT_MODEL, Checkpoint
from gpt2 import Gpt2
from tokenizers.decoders import DecodeStream

import tilestitch as ts


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompt", nargs="?", default="The history of the steam engine begins with")
    parser.add_argument("--model", default=DEFAULT_MODEL, help="a folder, or a name on the Hugging Face Hub")
    parser.add_argument("--tokens", type=int, default=64, help="the most to generate (default: 64)")
    parser.add_argument("--device", default="cpu", help="cpu, cpu-a5, a2a3[:id] or a5[:id]")
    parser.add_argument("--threads", type=int, help="default: the CPUs that this process may use")
    parser.add_argument("--check", action="store_true", help="report the hazards that hardware would hide")
    parser.add_argument("--emulate", action="store_true", help="run a2a3 or a5 on the emulated toolkit")
    parser.add_argument("--trace", type=Path, metavar="FILE.json", help="write the prompt's run for Perfetto")
    parser.add_argument("--report", type=Path, metavar="FILE.html", help="write the prompt's run as a page")
    arguments = parser.parse_args()
    if arguments.tokens < 1:
        parser.error("--tokens must be at least 1")
    return arguments


def report_speed(work: str, tokens: int, seconds: float) -> None:
    if tokens:
        print(f"{work}: {tokens} tokens, {tokens / seconds:.1f} tokens/s", file=sys.stderr)


def main(arguments: argparse.Namespace) -> None:
    device = ts.Device(
        arguments.device, threads=arguments.threads, check=arguments.check, emulate=arguments.emulate
    )
    checkpoint = Checkpoint.open(arguments.model)
    tokenizer = checkpoint.tokenizer()
    prompt = tokenizer.encode(arguments.prompt).ids
    tokens = Gpt2(checkpoint, device).generate(prompt, trace=arguments.trace, report=arguments.report)

    print(arguments.prompt, end="", flush=True)
    text = DecodeStream(skip_special_tokens=True)  # Holds back a character that is spread over tokens.
    times = [time.perf_counter()]
    for token in itertools.islice(tokens, arguments.tokens):
        times.append(time.perf_counter())
        if token == checkpoint.config.get("eos_token_id"):
            break
        print(text.step(tokenizer, token) or "", end="", flush=True)
    print(flush=True)

    report_speed("Prefill", len(prompt), times[1] - times[0])
    report_speed("Decode", len(times) - 2, times[-1] - times[1])


if __name__ == "__main__":
    try:
        main(parse_arguments())
    except (ts.Error, ValueError, OSError) as error:
        sys.exit(f"error: {error}")

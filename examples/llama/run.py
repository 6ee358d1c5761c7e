"""Continues texts with a Llama- or Qwen-style model, as one batch, choosing the likeliest token each time."""

import argparse
import atexit
import itertools
import sys
import time
from pathlib import Path

from decoder import DEFAULT_CONTEXT, Llama
from tokenizers.decoders import DecodeStream
from weights import DEFAULT_MODEL, Checkpoint

import tilestitch as ts


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompts", nargs="*", default=["The history of the steam engine begins with"])
    model = parser.add_argument_group("the model")
    model.add_argument("--model", default=DEFAULT_MODEL, help="a folder, or a name on the Hugging Face Hub")
    model.add_argument("--int8", action="store_true", help="quantize the weights of the linear layers")
    model.add_argument("--tokens", type=int, default=64, help="the most to add to each text (default: 64)")
    model.add_argument("--context", type=int, help=f"the most tokens in a text (default: {DEFAULT_CONTEXT})")
    device = parser.add_argument_group("the device, as for `tilestitch run`")
    device.add_argument("--device", default="cpu")
    device.add_argument(
        "--group", choices=["mpi", "torch"], help="share the model among the launcher's ranks"
    )
    device.add_argument("--threads", type=int)
    device.add_argument("--check", action="store_true")
    device.add_argument("--emulate", action="store_true")
    device.add_argument("--estimate", action="store_true", help="for the trace and the report")
    device.add_argument("--trace", type=Path, metavar="FILE.json", help="of the run that reads the prompts")
    device.add_argument("--report", type=Path, metavar="FILE.html", help="of the same run")
    arguments = parser.parse_args()
    if arguments.tokens < 1:
        parser.error("--tokens must be at least 1")
    return arguments


def join_group(engine: str | None) -> object:
    """Imports only the engine that is asked for, so neither need be installed."""
    if engine == "mpi":
        from mpi4py import MPI

        return MPI.COMM_WORLD
    if engine == "torch":
        import torch.distributed as dist

        dist.init_process_group("gloo")
        atexit.register(dist.destroy_process_group)
        return dist.group.WORLD
    return None


def open_device(arguments: argparse.Namespace) -> ts.Device:
    options = {name: getattr(arguments, name) for name in ("threads", "check", "emulate", "estimate")}
    return ts.Device(arguments.device, group=join_group(arguments.group), **options)


def report_speed(work: str, tokens: int, seconds: float) -> None:
    if tokens:
        print(f"{work}: {tokens} tokens, {tokens / seconds:.1f} tokens/s", file=sys.stderr)


def main(arguments: argparse.Namespace) -> None:
    device = open_device(arguments)
    checkpoint = Checkpoint.open(arguments.model)
    tokenizer, stops = checkpoint.tokenizer(), checkpoint.stop_tokens()
    prompts = [tokenizer.encode(text).ids for text in arguments.prompts]
    model = Llama(checkpoint, device, int8=arguments.int8, sequences=len(prompts), context=arguments.context)
    steps = model.generate(prompts, stops, trace=arguments.trace, report=arguments.report)
    if device.rank > 0:  # It chooses the same tokens, and the first rank prints them.
        for _ in itertools.islice(steps, arguments.tokens):
            pass
        return

    # A stream holds back a character that is spread over tokens, and knows if a word needs a space before it.
    streams = [DecodeStream(prompt, skip_special_tokens=True) for prompt in prompts]
    unprinted = list(arguments.prompts)
    times, generated = [time.perf_counter()], 0
    for step in itertools.islice(steps, arguments.tokens):
        times.append(time.perf_counter())
        generated += len(step)
        for number, token in step.items():
            if token not in stops:
                unprinted[number] += streams[number].step(tokenizer, token) or ""
        print(unprinted[0], end="", flush=True)  # The first text appears as it grows.
        unprinted[0] = ""
    print(*unprinted, sep="\n\n", flush=True)

    report_speed("Prefill", sum(map(len, prompts)), times[1] - times[0])
    report_speed("Decode", generated - len(prompts), times[-1] - times[1])


if __name__ == "__main__":
    try:
        main(parse_arguments())
    except (ts.Error, ValueError, OSError, MemoryError) as error:
        sys.exit(f"error: {error}")

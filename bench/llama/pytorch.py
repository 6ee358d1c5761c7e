"""transformers on PyTorch: the judge of the tokens, and a peer for prefill."""

from functools import partial

import torch
import transformers
from figures import best_seconds
from weights import Checkpoint

PROBE_PROMPT = [0] * 32
# Logits from 16 to 32, as the best usually are, lie this far apart in bfloat16.
TIE = 0.125


class PyTorch:
    def __init__(self, checkpoint: Checkpoint, threads: int) -> None:
        torch.set_num_threads(threads)
        transformers.logging.disable_progress_bar()
        load = partial(transformers.AutoModelForCausalLM.from_pretrained, checkpoint.folder)
        # With use_kernels, transformers may fetch code from the Hub.
        models = [load(dtype=dtype, use_kernels=False) for dtype in (torch.float32, torch.bfloat16)]
        times = best_seconds(*(partial(_prefill, model, PROBE_PROMPT) for model in models), rounds=1)
        self._exact, self._fastest = models[0], models[times.index(min(times))]

    def prefill(self, prompt: list[int]) -> None:
        """In the faster of float32 and bfloat16."""
        _prefill(self._fastest, prompt)

    @torch.inference_mode()
    def check_greedy(self, prompt: list[int], generated: list[int]) -> None:
        """Holds each token to the greedy choice in float32 after those before it, or to a tie with that."""
        logits = self._exact(torch.tensor([prompt + generated[:-1]])).logits[0, len(prompt) - 1 :]
        shortfalls = logits.max(dim=1).values - logits[range(len(generated)), generated]
        assert shortfalls.max() <= TIE, f"token {shortfalls.argmax()} is {shortfalls.max()} short of the best"


@torch.inference_mode()
def _prefill(model: transformers.PreTrainedModel, prompt: list[int]) -> None:
    model(torch.tensor([prompt]), logits_to_keep=1).logits.argmax()

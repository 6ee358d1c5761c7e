"""Swaps the MLP of one layer of a `transformers` model for a tile program, and compares the tokens."""

import argparse
import sys
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, PreTrainedModel

import tilestitch as ts
import tilestitch.torch

HERE = Path(__file__).parent
# As llama/element.h numbers them.
PRECISIONS = {torch.bfloat16: 0, torch.float16: 1, torch.float32: 2}


class TileMlp(torch.nn.Module):
    """Uses the original's weights where they lie."""

    def __init__(self, original: torch.nn.Module, device: ts.Device) -> None:
        super().__init__()
        if original.config.hidden_act != "silu" or original.gate_proj.bias is not None:
            raise ValueError("the program is an MLP with SiLU and no biases, as Llama has")
        self.gate, self.up = original.gate_proj.weight, original.up_proj.weight
        self.down = original.down_proj.weight
        inner, width = self.gate.shape
        constants = {"width": width, "inner": inner, "precision": PRECISIONS[self.gate.dtype]}
        self.program = device.load(HERE, constants, include=[HERE.parent / "llama"])
        self.mlp = ts.torch.operator(self.program)

    def forward(self, hidden: torch.Tensor) -> torch.Tensor:
        y = self.mlp(x=hidden.flatten(0, -2), gate=self.gate, up=self.up, down=self.down)["y"]
        return y.view_as(hidden).to(hidden.dtype)


def swap(model: PreTrainedModel, layer: int, device: ts.Device) -> None:
    block = model.model.layers[layer]
    block.mlp = TileMlp(block.mlp, device)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompt", nargs="?", default="The history of the steam engine begins with")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="of Llama's family")
    parser.add_argument("--layer", type=int, default=0)
    parser.add_argument("--tokens", type=int, default=32)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--emulate", action="store_true")
    arguments = parser.parse_args()

    tokenizer = AutoTokenizer.from_pretrained(arguments.model)
    model = AutoModelForCausalLM.from_pretrained(arguments.model, dtype=torch.float32)
    request = {**tokenizer(arguments.prompt, return_tensors="pt"), "max_new_tokens": arguments.tokens}
    before = model.generate(**request, do_sample=False)
    swap(model, arguments.layer, ts.Device(arguments.device, emulate=arguments.emulate))
    after = model.generate(**request, do_sample=False)

    print(tokenizer.decode(after[0]))
    if not torch.equal(before, after):
        sys.exit(f"The tokens differ from PyTorch's own:\n{tokenizer.decode(before[0])}")
    print(f"All {after.shape[1]} tokens equal PyTorch's own.", file=sys.stderr)


if __name__ == "__main__":
    main()

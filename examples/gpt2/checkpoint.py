"""Reads a GPT-2 checkpoint, and lays its weights out as the kernels want them."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401 (Lets NumPy hold the weights of a bfloat16 checkpoint.)
import numpy as np
from huggingface_hub import snapshot_download
from numpy.typing import NDArray
from safetensors.numpy import load_file
from tokenizers import ByteLevelBPETokenizer, Tokenizer

DEFAULT_MODEL = "distilbert/distilgpt2"
PANEL = 128  # As in sizes.h.

Array = NDArray[np.float32]


@dataclass(frozen=True)
class Checkpoint:
    folder: Path
    config: dict[str, Any]
    weights: dict[str, Array]

    @classmethod
    def open(cls, model: str | Path = DEFAULT_MODEL) -> "Checkpoint":
        """`model` is a folder, or a name on the Hugging Face Hub."""
        folder = Path(model)
        if not folder.is_dir():
            if folder.exists() or str(model).startswith((".", "/")):
                raise ValueError(f"{model} is not a folder: give the one that holds config.json")
            files = ["config.json", "model*.safetensors", "tokenizer.json", "vocab.json", "merges.txt"]
            folder = Path(snapshot_download(str(model), allow_patterns=files))
        config = json.loads((folder / "config.json").read_bytes())
        if config.get("model_type", "gpt2") != "gpt2":
            raise ValueError(f"{model} is a {config['model_type']} model, not GPT-2")
        activation = config.get("activation_function", "gelu_new")
        if activation not in ("gelu_new", "gelu_fast", "gelu_pytorch_tanh"):
            raise ValueError(f"{model} uses the activation {activation}, and the kernels have only gelu_new")
        weights = {
            name.removeprefix("transformer."): tensor.astype(np.float32, copy=False)
            for file in folder.glob("model*.safetensors")
            for name, tensor in load_file(file).items()
        }
        if not weights:
            raise ValueError(f"{model} has no model.safetensors: save it again with save_pretrained")
        return cls(folder, config, weights)

    def tokenizer(self) -> Tokenizer:
        whole, vocabulary = self.folder / "tokenizer.json", self.folder / "vocab.json"
        if whole.exists():
            return Tokenizer.from_file(str(whole))
        if not vocabulary.exists():
            raise ValueError(f"{self.folder} has neither tokenizer.json nor vocab.json and merges.txt")
        return Tokenizer.from_str(
            ByteLevelBPETokenizer(str(vocabulary), str(self.folder / "merges.txt")).to_str()
        )

    def constants(self, layers: int) -> dict[str, float]:
        vocabulary, width = self.weights["wte.weight"].shape
        return {
            "layers": layers,
            "vocabulary": vocabulary,
            "width": width,
            "inner": len(self.weights["h.0.mlp.c_fc.bias"]),
            "heads": self.config["n_head"],
            "context": len(self.weights["wpe.weight"]),
            "epsilon": self.config.get("layer_norm_epsilon", 1e-5),
        }

    def arguments(self, layers: int) -> dict[str, Array]:
        """The program's weights, with those of the first `layers` layers stacked."""
        each = [self._layer(n) for n in range(layers)]
        words = self.weights["wte.weight"]
        head = self.weights.get("lm_head.weight", words)
        return {name: np.stack([layer[name] for layer in each]) for name in each[0]} | {
            "words": words,
            "positions": self.weights["wpe.weight"],
            "final_norm": self._with_bias("ln_f"),
            "head": _panels(np.pad(head.T, ((0, 1), (0, 0)))),  # With a bias of zeros.
        }

    def _layer(self, n: int) -> dict[str, Array]:
        qkv = self._with_bias(f"h.{n}.attn.c_attn")
        width = qkv.shape[1] // 3
        # Scaling the queries' weights once spares every token a pass over its scores.
        scale = (width / self.config["n_head"]) ** -0.5 if self.config.get("scale_attn_weights", True) else 1
        if self.config.get("scale_attn_by_inverse_layer_idx"):
            scale /= n + 1
        return {
            "attention_norm": self._with_bias(f"h.{n}.ln_1"),
            "query": _panels(qkv[:, :width] * scale),
            "key_value": _panels(qkv[:, width:]),
            "attention_out": _panels(self._with_bias(f"h.{n}.attn.c_proj")),
            "mlp_norm": self._with_bias(f"h.{n}.ln_2"),
            "mlp_in": _panels(self._with_bias(f"h.{n}.mlp.c_fc")),
            "mlp_out": _panels(self._with_bias(f"h.{n}.mlp.c_proj")),
        }

    def _with_bias(self, name: str) -> Array:
        return np.vstack([self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]])


def _panels(matrix: Array) -> Array:
    """Cuts a matrix into panels of columns, so that a core reads its weights as one stretch of memory."""
    padded = np.pad(matrix, ((0, 0), (0, -matrix.shape[1] % PANEL)))
    return np.ascontiguousarray(padded.reshape(len(matrix), -1, PANEL).transpose(1, 0, 2))

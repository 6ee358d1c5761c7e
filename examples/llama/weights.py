"""Finds a checkpoint's tensors, checks them against its config.json, and reads them one at a time."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from architecture import Architecture, longest_context
from huggingface_hub import snapshot_download
from numpy.typing import NDArray
from rope import Rope
from safetensors import SafetensorError, safe_open
from tokenizers import Tokenizer

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
EMBEDDING, HEAD = "model.embed_tokens.weight", "lm_head.weight"
# In the order of element.h's Precision.
DTYPES = {"BF16": np.dtype(ml_dtypes.bfloat16), "F16": np.dtype(np.float16), "F32": np.dtype(np.float32)}


@dataclass(frozen=True)
class Stored:
    """Where a tensor lies."""

    file: Path
    name: str
    dtype: str
    shape: tuple[int, ...]


@dataclass(frozen=True)
class Checkpoint:
    folder: Path
    config: dict[str, Any]
    architecture: Architecture
    rope: Rope
    longest_context: int
    tensors: dict[str, Stored]  # A tied head is the embedding, under another name.

    @classmethod
    def open(cls, model: str | Path = DEFAULT_MODEL) -> "Checkpoint":
        """`model` is a folder, or a name on the Hugging Face Hub."""
        try:
            # The weights are not fetched until their model is known to be supported.
            config = json.loads((_folder(model, ["config.json"]) / "config.json").read_bytes())
            architecture = Architecture.from_config(config)
            rope = Rope.from_config(config, architecture.head_size)
            folder = _folder(model, ["model*.safetensors*", "tokenizer.json", "generation_config.json"])
            tensors = _find_tensors(folder)
            if config.get("tie_word_embeddings") and EMBEDDING in tensors:
                tensors[HEAD] = tensors[EMBEDDING]
            _check_tensors(tensors, architecture.shapes())
            return cls(folder, config, architecture, rope, longest_context(config), tensors)
        except ValueError as error:
            raise ValueError(f"cannot load {model}: {error}") from None

    @property
    def dtype(self) -> np.dtype[Any]:
        return DTYPES[self.tensors[EMBEDDING].dtype]

    def read(self, name: str) -> NDArray[Any]:
        """The tensor as it lies in its file. Only one of another type than the embedding is converted."""
        stored = self.tensors[name]
        with safe_open(stored.file, "numpy") as file:
            return file.get_tensor(stored.name).astype(self.dtype, copy=False)

    def tokenizer(self) -> Tokenizer:
        file = self.folder / "tokenizer.json"
        if not file.exists():
            raise ValueError(f"{self.folder} has no tokenizer.json: save its tokenizer with save_pretrained")
        return Tokenizer.from_file(str(file))

    def stop_tokens(self) -> set[int]:
        file = self.folder / "generation_config.json"
        settings = self.config | (json.loads(file.read_bytes()) if file.exists() else {})
        stops = settings.get("eos_token_id")
        return {stops} if isinstance(stops, int) else set(stops or ())


def quantize(matrix: NDArray[Any]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Whole numbers, and for each row the scale that brings them nearest to the matrix."""
    wide = matrix.astype(np.float32)
    scales = np.maximum(np.abs(wide).max(axis=1) / 127, np.finfo(np.float32).tiny)
    wide /= scales[:, None]
    return np.rint(wide, out=wide).astype(np.int8), scales


def _folder(model: str | Path, files: list[str]) -> Path:
    folder = Path(model)
    if folder.is_dir():
        return folder
    if folder.exists() or str(model).startswith((".", "/")):
        raise ValueError("it is not a folder: give the one that holds config.json")
    return Path(snapshot_download(str(model), allow_patterns=files))


def _find_tensors(folder: Path) -> dict[str, Stored]:
    index = folder / "model.safetensors.index.json"
    files = ["model.safetensors"]
    if index.exists():
        files = sorted(set(json.loads(index.read_bytes()).get("weight_map", {}).values()))
    tensors = {}
    for path in (folder / name for name in files):
        if not path.exists():
            raise ValueError(f"it has no {path.name}: save it again with save_pretrained")
        try:
            with safe_open(path, "numpy") as file:
                for name in file.offset_keys():
                    part = file.get_slice(name)
                    tensors[name] = Stored(path, name, part.get_dtype(), tuple(part.get_shape()))
        except SafetensorError as error:
            raise ValueError(f"{path.name} is damaged ({error}): fetch it again") from None
    # Some older checkpoints store RoPE's frequencies, which config.json decides anyway.
    return {name: stored for name, stored in tensors.items() if not name.endswith("rotary_emb.inv_freq")}


def _check_tensors(tensors: dict[str, Stored], shapes: dict[str, tuple[int, ...]]) -> None:
    for name, shape in shapes.items():
        if name not in tensors:
            raise ValueError(f"it lacks {name}, which config.json calls for")
        if tensors[name].shape != shape:
            raise ValueError(f"{name} has the shape {tensors[name].shape}, but config.json calls for {shape}")
        if tensors[name].dtype not in DTYPES:
            raise ValueError(f"{name} holds {tensors[name].dtype}, and the kernels take {', '.join(DTYPES)}")
    if unknown := sorted(tensors.keys() - shapes.keys()):
        raise ValueError(f"it has {unknown[0]}, for which a model like its config.json has no place")

"""Converts SmolLM2's checkpoint to llama.cpp's format, once."""

import json
from pathlib import Path

import gguf
import numpy as np
from figures import ROOT
from weights import EMBEDDING, HEAD, Checkpoint

FOLDER = ROOT / "build" / "llama.cpp" / "models"


def converted(checkpoint: Checkpoint, kind: str) -> Path:
    """A file whose matrices are of that kind: BF16 or Q8_0."""
    file = FOLDER / f"{checkpoint.folder.name}-{kind}.gguf"  # The folder is named after the revision.
    if file.exists():
        return file
    FOLDER.mkdir(parents=True, exist_ok=True)
    partial = file.with_suffix(".partial")
    writer = gguf.GGUFWriter(partial, "llama")
    _add_sizes(writer, checkpoint)
    _add_tokenizer(writer, checkpoint)
    _add_tensors(writer, checkpoint, gguf.GGMLQuantizationType[kind])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return partial.rename(file)


def _add_sizes(writer: gguf.GGUFWriter, checkpoint: Checkpoint) -> None:
    sizes = checkpoint.architecture
    writer.add_block_count(sizes.layers)
    writer.add_context_length(checkpoint.longest_context)
    writer.add_embedding_length(sizes.width)
    writer.add_feed_forward_length(sizes.inner)
    writer.add_head_count(sizes.heads)
    writer.add_head_count_kv(sizes.kv_heads)
    writer.add_layer_norm_rms_eps(sizes.epsilon)
    writer.add_rope_freq_base(checkpoint.config["rope_theta"])


def _add_tokenizer(writer: gguf.GGUFWriter, checkpoint: Checkpoint) -> None:
    model = json.loads(checkpoint.tokenizer().to_str())["model"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(model["vocab"], key=model["vocab"].get))
    writer.add_token_merges([" ".join(pair) for pair in model["merges"]])
    writer.add_bos_token_id(checkpoint.config["bos_token_id"])
    writer.add_eos_token_id(checkpoint.config["eos_token_id"])
    writer.add_add_bos_token(False)


def _add_tensors(writer: gguf.GGUFWriter, checkpoint: Checkpoint, kind: gguf.GGMLQuantizationType) -> None:
    sizes = checkpoint.architecture
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, sizes.layers)
    for name, stored in checkpoint.tensors.items():
        if name == HEAD and stored.name == EMBEDDING:
            continue
        tensor = checkpoint.read(name).astype(np.float32)
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # llama.cpp's RoPE pairs neighbours, so the halves of each head are interleaved.
            pairs = np.arange(sizes.head_size).reshape(2, -1).T.ravel()
            tensor = tensor.reshape(-1, sizes.head_size, sizes.width)[:, pairs].reshape(tensor.shape)
        new_name = names.get_name(name, try_suffixes=[".weight"])
        if tensor.ndim == 1:
            writer.add_tensor(new_name, tensor)
        else:
            writer.add_tensor(new_name, gguf.quantize(tensor, kind), raw_dtype=kind)

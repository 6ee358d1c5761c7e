"""What a config.json says about a Llama- or Qwen-style model, if the kernels can run it."""

from dataclasses import dataclass
from typing import Any

MODEL_TYPES = ("llama", "mistral", "qwen2", "qwen3")

# As in sizes.h.
PAGE = 128
MOST_HEAD_SIZE = 128
MOST_WIDTH = 8192
MOST_STRIDE = 65535


@dataclass(frozen=True)
class Architecture:
    layers: int
    vocabulary: int
    width: int
    inner: int
    heads: int
    kv_heads: int
    head_size: int
    epsilon: float
    qkv_bias: bool
    output_bias: bool
    mlp_bias: bool
    head_norms: bool

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Architecture":
        _refuse_other_models(config)
        kind, heads = config["model_type"], _size(config, "num_attention_heads")
        width = _size(config, "hidden_size", most=MOST_WIDTH)
        head_size = _size(config, "head_dim", 128 if kind == "qwen3" else width // heads, MOST_HEAD_SIZE)
        kv_heads = _size(config, "num_key_value_heads", heads)
        if head_size % 2:
            raise ValueError(f"its heads have {head_size} elements, and RoPE needs an even number")
        if heads % kv_heads or heads > PAGE * kv_heads:
            raise ValueError(f"its {heads} heads must be 1 to {PAGE} times its {kv_heads} key-value heads")
        attention_bias = bool(config.get("attention_bias"))
        return cls(
            layers=_size(config, "num_hidden_layers"),
            vocabulary=_size(config, "vocab_size"),
            width=width,
            inner=_size(config, "intermediate_size", most=MOST_STRIDE),
            heads=heads,
            kv_heads=kv_heads,
            head_size=head_size,
            epsilon=config.get("rms_norm_eps", 1e-6),
            qkv_bias=attention_bias or kind == "qwen2",
            output_bias=attention_bias and kind != "qwen2",
            mlp_bias=bool(config.get("mlp_bias")),
            head_norms=kind == "qwen3",
        )

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Each weight's name and shape."""
        queries, keys = self.heads * self.head_size, self.kv_heads * self.head_size
        linears = {
            "self_attn.q_proj": (queries, self.width, self.qkv_bias),
            "self_attn.k_proj": (keys, self.width, self.qkv_bias),
            "self_attn.v_proj": (keys, self.width, self.qkv_bias),
            "self_attn.o_proj": (self.width, queries, self.output_bias),
            "mlp.gate_proj": (self.inner, self.width, self.mlp_bias),
            "mlp.up_proj": (self.inner, self.width, self.mlp_bias),
            "mlp.down_proj": (self.width, self.inner, self.mlp_bias),
        }
        norms = {"input_layernorm": self.width, "post_attention_layernorm": self.width}
        if self.head_norms:
            norms |= {"self_attn.q_norm": self.head_size, "self_attn.k_norm": self.head_size}
        layer: dict[str, tuple[int, ...]] = {f"{name}.weight": (size,) for name, size in norms.items()}
        for name, (outputs, inputs, has_bias) in linears.items():
            layer[f"{name}.weight"] = (outputs, inputs)
            if has_bias:
                layer[f"{name}.bias"] = (outputs,)

        shapes: dict[str, tuple[int, ...]] = {"model.embed_tokens.weight": (self.vocabulary, self.width)}
        for n in range(self.layers):
            shapes |= {f"model.layers.{n}.{name}": shape for name, shape in layer.items()}
        return shapes | {"model.norm.weight": (self.width,), "lm_head.weight": (self.vocabulary, self.width)}


def longest_context(config: dict[str, Any]) -> int:
    """The most tokens in a sequence. Within a sliding window, attention is as if there were none."""
    limits = [_size(config, "max_position_embeddings", 2048), MOST_STRIDE // PAGE * PAGE]
    if config.get("sliding_window") and config.get("use_sliding_window", config["model_type"] == "mistral"):
        limits.append(_size(config, "sliding_window"))
    return min(limits)


def _refuse_other_models(config: dict[str, Any]) -> None:
    if (kind := config.get("model_type")) not in MODEL_TYPES:
        raise ValueError(f"its model_type is {kind}: choose a model of type {', '.join(MODEL_TYPES)}")
    if (activation := config.get("hidden_act", "silu")) not in ("silu", "swish"):
        raise ValueError(f"its hidden_act is {activation}, and the kernels have only silu")
    if config.get("quantization_config"):
        raise ValueError("it is quantized already: choose the original, and ask for int8 weights")


def _size(config: dict[str, Any], key: str, default: int | None = None, most: int = 2**31 - 1) -> int:
    size = default if config.get(key) is None else config[key]
    if not isinstance(size, int) or not 0 < size <= most:
        raise ValueError(f"its {key} is {size}, and the kernels need a whole number from 1 to {most}")
    return size

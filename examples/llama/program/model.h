// The model's sizes and features, by default SmolLM2-135M's, and its weights under the checkpoint's names.
#pragma once

#include <optional>
#include <string>

#include <tilestitch/program.h>

#include "element.h"
#include "program/share.h"
#include "sizes.h"
#include "tiling.h"

TILESTITCH_CONSTANT(int, layers, 30);
TILESTITCH_CONSTANT(int, vocabulary, 49152);
TILESTITCH_CONSTANT(int, heads, 9);
TILESTITCH_CONSTANT(int, kv_heads, 3);
TILESTITCH_CONSTANT(int, head_size, 64);
TILESTITCH_CONSTANT(bool, qkv_bias, false);
TILESTITCH_CONSTANT(bool, output_bias, false);
TILESTITCH_CONSTANT(bool, mlp_bias, false);
TILESTITCH_CONSTANT(bool, head_norms, false);
TILESTITCH_CONSTANT(bool, int8, false);

static_assert(width <= kMostWidth, "width must be at most 8192");
static_assert(inner <= kMostStride && heads * head_size <= kMostStride, "a layer has at most 65535 inputs");
static_assert(heads % kv_heads == 0 && heads / kv_heads <= kPage, "heads must be 1 to 128 times kv_heads");
static_assert(head_size % 2 == 0 && head_size <= kMostHeadSize, "head_size must be even, and at most 128");

using Weight = std::conditional_t<int8, int8_t, Element>;

// Kernels trust their shapes, so every argument is held to one.
template <class T>
void require_shape(ts::Graph& g, const std::string& name, const ts::Tensor<T>& tensor,
                   std::initializer_list<int64_t> shape) {
  bool fits = tensor.rank() == static_cast<int>(shape.size());
  int axis = 0;
  for (const int64_t extent : shape) fits = fits && tensor.shape(axis++) == extent;
  if (fits) return;
  std::string wanted;
  for (const int64_t extent : shape) wanted += (wanted.empty() ? "" : " x ") + std::to_string(extent);
  g.require(false, name + " must have the shape " + wanted);
}

template <class T>
ts::Tensor<T> shaped(ts::Graph& g, const std::string& name, std::initializer_list<int64_t> shape) {
  auto tensor = g.input<T>(name);
  require_shape(g, name, tensor, shape);
  return tensor;
}

// The heads that share their keys stay on one rank.
inline Share share_of_queries(ts::Graph& g) {
  return {g, kv_heads, int64_t{heads} / kv_heads * head_size};
}

inline int64_t own_kv_heads(ts::Graph& g) {
  return Share{g, kv_heads}.size();
}

// This rank's outputs of a linear layer. Its scales and its bias have one row.
struct Linear {
  Linear(ts::Graph& g, const std::string& name, int64_t outputs, int64_t inputs, bool has_bias)
      : weights(shaped<Weight>(g, name + ".weight", {outputs, inputs})) {
    if (int8) scales = shaped<float>(g, name + ".scale", {outputs}).reshape({1, outputs});
    if (has_bias) bias = shaped<Element>(g, name + ".bias", {outputs}).reshape({1, outputs});
  }

  ts::Tensor<Weight> weights;
  ts::Tensor<float> scales;  // Only of int8 weights.
  std::optional<ts::Tensor<Element>> bias;
};

struct Layer {
  Layer(ts::Graph& g, const std::string& name)
      : attention_norm(shaped<Element>(g, name + ".input_layernorm.weight", {width})),
        mlp_norm(shaped<Element>(g, name + ".post_attention_layernorm.weight", {width})),
        query(g, name + ".self_attn.q_proj", share_of_queries(g).size(), width, qkv_bias),
        key(g, name + ".self_attn.k_proj", own_kv_heads(g) * head_size, width, qkv_bias),
        value(g, name + ".self_attn.v_proj", own_kv_heads(g) * head_size, width, qkv_bias),
        output(g, name + ".self_attn.o_proj", Share{g, width}.size(), heads * head_size, output_bias),
        gate(g, name + ".mlp.gate_proj", Share{g, inner}.size(), width, mlp_bias),
        up(g, name + ".mlp.up_proj", Share{g, inner}.size(), width, mlp_bias),
        down(g, name + ".mlp.down_proj", Share{g, width}.size(), inner, mlp_bias) {
    if (!head_norms) return;
    query_norm = shaped<Element>(g, name + ".self_attn.q_norm.weight", {head_size});
    key_norm = shaped<Element>(g, name + ".self_attn.k_norm.weight", {head_size});
  }

  ts::Tensor<Element> attention_norm, mlp_norm, query_norm, key_norm;
  Linear query, key, value, output, gate, up, down;
};

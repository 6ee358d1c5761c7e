// A Llama-family decoder: appends tokens to a batch of sequences, and scores what may come next in each.
#include "program/attention.h"
#include "program/projector.h"

using Floats = ts::Tensor<float>;
using Elements = ts::Tensor<Element>;

static void normalize(ts::Graph& g, const Floats& x, const Elements& gain, const Elements& y) {
  on_vectors(g, "norm_tokens", pieces(x.shape(0), kNormBand))(x, gain, y);
}

static Elements normalized(ts::Graph& g, const Floats& x, const Elements& gain) {
  auto y = g.temp<Element>({x.shape(0), width});
  normalize(g, x, gain, y);
  return y;
}

static void normalize_heads(ts::Graph& g, const Floats& x, const Elements& gain) {
  const int64_t rows = x.size() / head_size;
  on_vectors(g, "norm_heads", pieces(rows, kNormBand))(x.reshape({rows, head_size}), gain);
}

// x += a linear layer of the inputs.
static void add_layer(ts::Graph& g, const Elements& inputs, const Linear& layer, const Floats& x) {
  const Share share{g, width};
  Projector(g, inputs).add(layer, share.of(x));
  share.gather(x);
}

// x += the attention of its norm.
static void add_attention(ts::Graph& g, const Layer& layer, const Batch& batch, const Floats& turns,
                          const Cache& cache, const Floats& x) {
  const auto label = g.label("attention");
  const int64_t rows = x.shape(0);
  const Share share = share_of_queries(g);
  const ts::Shape by_head = {rows, share.size() / head_size, head_size};
  const ts::Shape by_kv_head = {rows, own_kv_heads(g), head_size};
  const Projector project(g, normalized(g, x, layer.attention_norm));
  auto q = project(layer.query).reshape(by_head);
  auto k = project(layer.key).reshape(by_kv_head);
  auto v = project(layer.value).reshape(by_kv_head);
  if (head_norms) {
    normalize_heads(g, q, layer.query_norm);
    normalize_heads(g, k, layer.key_norm);
  }

  auto queries = g.temp<Element>(by_head);
  auto mixed = g.temp<Element>({rows, heads * head_size});
  on_vectors(g, "rotate", rows)(q, k, v, turns, batch.positions, batch.slots, queries, cache.keys,
                                cache.values);
  attend(g, batch, queries, cache, share.of(mixed).reshape(by_head));
  share.gather(mixed);
  add_layer(g, mixed, layer.output, x);
}

// x += the MLP of its norm.
static void add_mlp(ts::Graph& g, const Layer& layer, const Floats& x) {
  const auto label = g.label("mlp");
  const Projector project(g, normalized(g, x, layer.mlp_norm));
  auto gate = project(layer.gate);
  auto up = project(layer.up);
  auto gated = g.temp<Element>({x.shape(0), inner});
  const Share share{g, inner};
  on_vectors(g, "swiglu", pieces_of(gate))(gate, up, share.of(gated));
  share.gather(gated);
  add_layer(g, gated, layer.down, x);
}

// The norm of each sequence's last token.
static Elements normalized_last(ts::Graph& g, const Batch& batch, const Floats& x, const Elements& gain) {
  if (batch.decodes()) return normalized(g, x, gain);
  auto last = g.temp<Element>({batch.counts.size(), width});
  for (int64_t sequence = 0; sequence < last.shape(0); ++sequence) {
    const int64_t row = batch.last_rows[sequence];
    normalize(g, x.slice(0, row, row + 1), gain, last.slice(0, sequence, sequence + 1));
  }
  return last;
}

static Elements cache_of_all_layers(ts::Graph& g, const std::string& name) {
  auto cache = g.inout<Element>(name);
  const int64_t pages = cache.rank() > 1 ? cache.shape(1) : 1;
  require_shape(g, name, cache, {layers, pages, own_kv_heads(g), kPage, head_size});
  return cache;
}

TILESTITCH_PROGRAM(ts::Graph& g) {
  const Batch batch(g);
  auto keys = cache_of_all_layers(g, "keys");
  auto values = cache_of_all_layers(g, "values");
  g.require(keys.shape(1) == values.shape(1), "keys and values must have the same number of pages");
  // For each position, the cosines and then the sines by which it turns a head.
  auto turns = shaped<float>(g, "turns", {batch.pages.shape(1) * kPage, head_size});
  auto words = shaped<Element>(g, "model.embed_tokens.weight", {vocabulary, width});
  auto final_norm = shaped<Element>(g, "model.norm.weight", {width});
  const Share scored{g, vocabulary};
  const Linear head(g, "lm_head", scored.size(), width, /*has_bias=*/false);
  std::vector<Layer> stack;
  stack.reserve(layers);
  for (int n = 0; n < layers; ++n) stack.emplace_back(g, "model.layers." + std::to_string(n));

  auto x = g.temp<float>({batch.tokens.size(), width});
  on_vectors(g, "embed", bands_of(x))(words, batch.tokens, x);
  for (int n = 0; n < layers; ++n) {
    const auto label = g.label("layer " + std::to_string(n));
    add_attention(g, stack[n], batch, turns, {keys[n], values[n]}, x);
    add_mlp(g, stack[n], x);
  }
  const auto label = g.label("head");
  auto logits = g.output<float>("logits", {batch.counts.size(), vocabulary});
  Projector(g, normalized_last(g, batch, x, final_norm)).store(head, scored.of(logits));
  scored.gather(logits);
}

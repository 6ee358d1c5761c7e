// GPT-2: appends `tokens` to a sequence that has `start` tokens in the cache, and scores what may come next.
#include <string>

#include <tilestitch/program.h>

#include "sizes.h"

TILESTITCH_CONSTANT(int, layers, 6);
TILESTITCH_CONSTANT(int, vocabulary, 50257);

using Tensor = ts::Tensor<float>;

static int64_t pieces(int64_t total, int64_t each) {
  return (total + each - 1) / each;
}

static Tensor layer_norm(ts::Graph& g, const Tensor& x, const Tensor& norm) {
  auto y = g.temp<float>({x.shape(0), width});
  g.kernel("layer_norm").blocks(pieces(x.shape(0), kBand))(x, norm, y);
  return y;
}

static void linear(ts::Kernel kernel, const Tensor& x, const Tensor& panels, const Tensor& y) {
  kernel.blocks(panels.shape(0))(x, panels, y);
}

// One layer, for tokens that all go to page `page` of the cache and make their sequence `length` long.
// Each weight is a parameter of its own, since g.call records only tensors, numbers and kernels.
static void layer(ts::Graph& g, const Tensor& x, const Tensor& cache, const ts::Tensor<int32_t>& pages,
                  int64_t page, int64_t length, const Tensor& attention_norm, const Tensor& query,
                  const Tensor& key_value, const Tensor& attention_out, const Tensor& mlp_norm,
                  const Tensor& mlp_in, const Tensor& mlp_out) {
  const auto store = g.kernel("linear"), add = g.kernel("linear_add");
  const int64_t rows = x.shape(0), slot = (length - rows) % kPage;

  auto normed = layer_norm(g, x, attention_norm);
  auto queries = g.temp<float>({rows, width});
  linear(store, normed, query, queries);
  linear(store, normed, key_value, cache[page].slice(0, slot, slot + rows));

  auto scores = g.temp<float>({heads, rows, length});
  auto mixed = g.temp<float>({rows, width});
  g.kernel("score").blocks(heads)(queries, cache.slice(2, 0, width), pages, scores);
  g.kernel("softmax").blocks(heads * pieces(rows, kBand))(scores);
  g.kernel("weigh").blocks(heads)(scores, cache.slice(2, width, 2 * width), pages, mixed);
  linear(add, mixed, attention_out, x);

  auto activations = g.temp<float>({rows, inner});
  linear(store, layer_norm(g, x, mlp_norm), mlp_in, activations);
  g.kernel("gelu").blocks(rows)(activations);
  linear(add, activations, mlp_out, x);
}

// Kernels trust their shapes, so every argument is held to one here.
static Tensor shaped(ts::Graph& g, const std::string& name, std::initializer_list<int64_t> shape) {
  auto tensor = g.input<float>(name);
  bool fits = tensor.rank() == static_cast<int>(shape.size());
  int axis = 0;
  for (const int64_t extent : shape) fits = fits && tensor.shape(axis++) == extent;
  g.require(fits, name + " does not have the shape that the model's sizes call for");
  return tensor;
}

TILESTITCH_PROGRAM(ts::Graph& g) {
  auto words = shaped(g, "words", {vocabulary, width});
  auto positions = shaped(g, "positions", {context, width});
  auto attention_norm = shaped(g, "attention_norm", {layers, 2, width});
  auto query = shaped(g, "query", {layers, pieces(width, kPanel), width + 1, kPanel});
  auto key_value = shaped(g, "key_value", {layers, pieces(2 * width, kPanel), width + 1, kPanel});
  auto attention_out = shaped(g, "attention_out", {layers, pieces(width, kPanel), width + 1, kPanel});
  auto mlp_norm = shaped(g, "mlp_norm", {layers, 2, width});
  auto mlp_in = shaped(g, "mlp_in", {layers, pieces(inner, kPanel), width + 1, kPanel});
  auto mlp_out = shaped(g, "mlp_out", {layers, pieces(width, kPanel), inner + 1, kPanel});
  auto final_norm = shaped(g, "final_norm", {2, width});
  auto head = shaped(g, "head", {pieces(vocabulary, kPanel), width + 1, kPanel});

  // A row of a page holds a token's keys and then its values. `pages` lists this sequence's pages in order.
  auto cache = g.inout<float>("cache");
  auto pages = g.input<int32_t>("pages");
  auto tokens = g.input<int32_t>("tokens");
  const int64_t start = g.scalar<int32_t>("start"), end = start + tokens.size();
  g.require(
      cache.rank() == 4 && cache.shape(0) == layers && cache.shape(2) == kPage && cache.shape(3) == 2 * width,
      "cache must be layers x pages x 128 x (2 width)");
  g.require(tokens.rank() == 1 && start >= 0 && start < end && end <= context,
            "tokens must be a list of one or more that fits the context from start on");
  g.require(pages.rank() == 1 && pages.size() >= pieces(end, kPage),
            "pages must list a page for every token");
  for (int64_t i = 0; i < pieces(end, kPage); ++i) {
    const int32_t page = g.read(pages[i]);
    g.require(page >= 0 && page < cache.shape(1), "pages names a page that the cache does not have");
  }

  auto hidden = g.output<float>("hidden", {tokens.size(), width});
  for (int64_t i = 0; i < tokens.size(); ++i) {
    const int32_t token = g.read(tokens[i]);
    g.require(token >= 0 && token < vocabulary, "a token is not in the vocabulary");
    g.kernel("embed")(words[token], positions[start + i], hidden[i]);
  }

  for (int64_t n = 0; n < layers; ++n) {
    for (int64_t page = start / kPage; page * kPage < end; ++page) {
      const int64_t first = std::max(start, page * kPage), length = std::min(end, (page + 1) * kPage);
      g.call(layer, hidden.slice(0, first - start, length - start), cache[n], pages, g.read(pages[page]),
             length, attention_norm[n], query[n], key_value[n], attention_out[n], mlp_norm[n], mlp_in[n],
             mlp_out[n]);
    }
  }

  auto last = layer_norm(g, hidden.slice(0, tokens.size() - 1, tokens.size()), final_norm);
  linear(g.kernel("linear"), last, head, g.output<float>("logits", {vocabulary}).reshape({1, vocabulary}));
}

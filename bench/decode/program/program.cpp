// The tasks of one step of a Llama-style decoder, as a first port would write them.
#include <tilestitch/program.h>

using Tensor = ts::Tensor<uint32_t>;

enum Way { kDirectly, kLayersCalled };

constexpr int64_t kPanel = 192;
constexpr int64_t kGroup = 3;  // Query heads for each head of the cache.

static Tensor norm(ts::Graph& g, const Tensor& x, const Tensor& weights) {
  Tensor y = g.temp<uint32_t>({1, x.shape(1)});
  g.kernel("combine")(x, weights, y, 0);
  return y;
}

// A task for each panel of the result.
static Tensor linear(ts::Graph& g, const Tensor& x, const Tensor& weights, int64_t width) {
  const auto combine = g.kernel("combine");
  Tensor y = g.temp<uint32_t>({1, width});
  for (int64_t at = 0; at < width; at += kPanel) combine(x, weights, y.slice(1, at, at + kPanel), 0);
  return y;
}

// `cache` is keys or values x heads x positions x the width of a head.
static void attention(ts::Graph& g, const Tensor& x, const Tensor& cache, const Tensor& weights,
                      int32_t start) {
  const auto combine = g.kernel("combine");
  const int64_t width = x.shape(1);
  const int64_t head_width = cache.shape(3);
  const Tensor normed = norm(g, x, weights);
  const Tensor queries = linear(g, normed, weights, width);
  for (int64_t half = 0; half < 2; ++half) {
    combine(linear(g, normed, weights, kPanel), weights, cache[half].slice(1, start, start + 1), start);
  }
  const Tensor mixed = g.temp<uint32_t>({1, width});
  for (int64_t head = 0; head < cache.shape(1); ++head) {
    const int64_t begin = head * kGroup * head_width;
    const int64_t end = begin + kGroup * head_width;
    const Tensor scores = g.temp<uint32_t>({kGroup, start + 1});
    combine(queries.slice(1, begin, end), cache[0][head].slice(0, 0, start + 1), scores, start);
    combine(scores, cache[1][head].slice(0, 0, start + 1), mixed.slice(1, begin, end), 0);
  }
  combine(linear(g, mixed, weights, width), x, x, 0);
}

static void mlp(ts::Graph& g, const Tensor& x, const Tensor& weights) {
  const auto combine = g.kernel("combine");
  const Tensor normed = norm(g, x, weights);
  const Tensor gate = linear(g, normed, weights, 8 * kPanel);
  combine(linear(g, normed, weights, 8 * kPanel), gate, gate, 0);
  combine(linear(g, gate, weights, x.shape(1)), x, x, 0);
}

static void layer(ts::Graph& g, const Tensor& x, const Tensor& cache, const Tensor& weights, int32_t start) {
  attention(g, x, cache, weights, start);
  mlp(g, x, weights);
}

TILESTITCH_PROGRAM(ts::Graph& g) {
  const Tensor x = g.inout<uint32_t>("x");
  const Tensor cache = g.inout<uint32_t>("cache");
  const Tensor weights = g.input<uint32_t>("weights");
  const auto start = g.scalar<int32_t>("start");
  const auto way = g.scalar<int>("way");
  for (int64_t n = 0; n < cache.shape(0); ++n) {
    if (way == kDirectly) {
      layer(g, x, cache[n], weights[n], start);
    } else {
      g.call(layer, x, cache[n], weights[n], start);
    }
  }
}

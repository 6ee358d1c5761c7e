// Causal attention, out = softmax(q @ k.T / sqrt(size)) @ v, with an online softmax: a block of queries meets
// one block of keys at a time, so the whole matrix of scores never exists.
#include <cmath>

#include <tilestitch/program.h>

#include "sizes.h"

using Tensor = ts::Tensor<float>;

static Tensor block(const Tensor& tokens, int64_t first) {
  return tokens.slice(0, first, std::min(first + kBlock, tokens.shape(0)));
}

TILESTITCH_PROGRAM(ts::Graph& g) {
  auto q = g.input<float>("q");
  auto k = g.input<float>("k");
  auto v = g.input<float>("v");
  g.require(q.rank() == 3 && k.rank() == 3 && v.rank() == 3, "q, k and v must be heads x tokens x size");
  for (int axis = 0; axis < 3; ++axis) {
    g.require(k.shape(axis) == q.shape(axis) && v.shape(axis) == q.shape(axis), "q, k and v differ in shape");
  }
  const int64_t heads = q.shape(0), tokens = q.shape(1), size = q.shape(2);
  g.require(size >= 1 && size <= kBlock, "the size of a head must be from 1 to 128");
  auto out = g.output<float>("out", {heads, tokens, size});
  const double scale = 1 / std::sqrt(size);

  auto score = g.kernel("score");
  auto softmax = g.kernel("softmax");
  auto weigh = g.kernel("weigh");
  auto divide_rows = g.kernel("divide_rows");
  for (int64_t head = 0; head < heads; ++head) {
    for (int64_t query = 0; query < tokens; query += kBlock) {
      const Tensor queries = block(q[head], query), result = block(out[head], query);
      const int64_t rows = queries.shape(0);
      auto maximum = g.temp<float>({rows}), sum = g.temp<float>({rows}), growth = g.temp<float>({rows});
      auto scores = g.temp<float>({rows, kBlock});  // One for all the keys, so that it stays in the cache.

      // The block on the diagonal comes first, and alone needs the mask. It goes in two halves of rows, so
      // that its upper right quarter, which is all masked, is never computed.
      for (int64_t first = 0; first < rows; first += kBlock / 2) {
        const int64_t end = std::min(first + kBlock / 2, rows);
        const auto part = [&](const Tensor& whole) { return whole.slice(0, first, end); };
        const Tensor seen = part(scores).slice(1, 0, end);
        score(part(queries), k[head].slice(0, query, query + end), seen);
        softmax(seen, part(maximum), part(sum), part(growth), scale, /*on_diagonal=*/true);
        weigh(seen, v[head].slice(0, query, query + end), part(result));
      }
      for (int64_t key = query - kBlock; key >= 0; key -= kBlock) {
        score(queries, block(k[head], key), scores);
        softmax(scores, maximum, sum, growth, scale, /*on_diagonal=*/false);
        divide_rows(result, growth);
        weigh(scores, block(v[head], key), result);
      }
      divide_rows(result, sum);
    }
  }
}

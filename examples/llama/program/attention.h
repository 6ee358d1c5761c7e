// Grouped-query attention over a paged cache.
#pragma once

#include "program/batch.h"

// One layer's keys and values, each pages x kv_heads x kPage x head_size.
struct Cache {
  ts::Tensor<Element> keys, values;
};

// `queries` and `mixed` are as in paged.h. No sequence is longer than `longest`.
inline void attend_heads(ts::Graph& g, const ts::Tensor<Element>& queries, const Cache& cache,
                         const ts::Tensor<int32_t>& pages, const ts::Tensor<int32_t>& last, int64_t longest,
                         bool causal, const ts::Tensor<Element>& mixed) {
  const int64_t matrices = queries.shape(0) * queries.shape(1), rows = queries.shape(2);
  const int64_t parts = std::min(pieces(cube_cores, matrices), pieces(longest, kPage));
  auto scores = g.temp<float>({queries.shape(0), queries.shape(1), rows, longest});
  auto weights = g.temp<Element>({queries.shape(0), queries.shape(1), rows, longest});
  g.kernel("score").blocks(matrices * parts)(queries, cache.keys, pages, last, scores);
  const int64_t band = kScoresInStep / (longest <= kShortScores ? kShortScores : kLongScores);
  on_vectors(g, "softmax", matrices * pieces(rows, band))(scores, last, causal, weights);
  g.kernel("weigh").blocks(matrices)(weights, cache.values, pages, last, mixed);
}

// `queries` and `mixed` are tokens x heads x head_size, for this rank's heads.
inline void attend(ts::Graph& g, const Batch& batch, const ts::Tensor<Element>& queries, const Cache& cache,
                   const ts::Tensor<Element>& mixed) {
  if (batch.decodes()) {
    // The rows of a product are the heads that share their keys, so the cache is read once.
    const ts::Shape groups = {queries.shape(0), cache.keys.shape(1), heads / kv_heads, head_size};
    attend_heads(g, queries.reshape(groups), cache, batch.pages, batch.positions,
                 batch.pages.shape(1) * kPage, /*causal=*/false, mixed.reshape(groups));
    return;
  }
  // The rows are a span's tokens. Pages after the span are skipped.
  for (const Span& span : batch.spans) {
    const auto by_head = [&](const ts::Tensor<Element>& all) {
      const ts::Shape shape = {1, span.end - span.begin, all.shape(1), head_size};
      return all.slice(0, span.begin, span.end).reshape(shape).transpose(1, 2);
    };
    attend_heads(g, by_head(queries), cache, batch.pages.slice(0, span.sequence, span.sequence + 1),
                 batch.positions.slice(0, span.end - 1, span.end), pieces(span.length, 16) * 16,
                 /*causal=*/true, by_head(mixed));
  }
}

// The tokens of one run, which are those of each sequence in turn, and where they go in the cache.
#pragma once

#include <vector>

#include "program/blocks.h"
#include "program/model.h"

// Up to kPage tokens of one sequence: the batch's rows from `begin` to `end`, which make it `length` long.
struct Span {
  int64_t sequence, begin, end, length;
};

// The kernels trust the token ids, positions, slots and pages: reading them here would prevent replay.
struct Batch {
  explicit Batch(ts::Graph& g)
      : tokens(g.input<int32_t>("tokens")),
        positions(shaped<int32_t>(g, "positions", {tokens.size()})),
        slots(shaped<int32_t>(g, "slots", {tokens.size()})),
        counts(g.input<int32_t>("counts")),
        pages(g.input<int32_t>("pages")) {
    g.require(tokens.rank() == 1 && counts.rank() == 1 && counts.size() > 0,
              "tokens and counts must be lists, with a count for each of one or more sequences");
    g.require(pages.rank() == 2 && pages.shape(0) == counts.size() && pages.shape(1) * kPage <= kMostStride,
              "pages must have a row of at most 511 pages for each sequence");
    if (!decodes()) find_spans(g);
  }

  // Whether each sequence has one token. Then no value shapes the graph, so it can be replayed.
  bool decodes() const { return tokens.size() == counts.size(); }

  ts::Tensor<int32_t> tokens, positions;
  ts::Tensor<int32_t> slots;   // For each token, its page times kPage and its row there.
  ts::Tensor<int32_t> counts;  // For each sequence, how many of the tokens are its own.
  ts::Tensor<int32_t> pages;   // For each sequence, its pages in order.
  std::vector<Span> spans;     // Unless it decodes.
  std::vector<int64_t> last_rows;

 private:
  void find_spans(ts::Graph& g) {
    const char* const miscounted = "counts must be positive, and add up to the number of tokens";
    int64_t row = 0;
    for (int64_t sequence = 0; sequence < counts.size(); ++sequence) {
      const int64_t stop = row + g.read(counts[sequence]);
      g.require(row < stop && stop <= tokens.size(), miscounted);
      for (; row < stop; row = spans.back().end) {
        const int64_t end = std::min(row + kPage, stop), length = g.read(positions[end - 1]) + int64_t{1};
        g.require(length >= end - row && length <= pages.shape(1) * kPage,
                  "positions must count up within a sequence, and pages must list a page for each");
        spans.push_back({sequence, row, end, length});
      }
      last_rows.push_back(stop - 1);
    }
    g.require(row == tokens.size(), miscounted);
  }
};

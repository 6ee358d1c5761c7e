#include <tilestitch/program.h>

#include "patterns.h"

using Cells = ts::Tensor<uint32_t>;

enum Way { kPattern, kBodyDirectly, kBodyCalled, kScratch };

// 64 tasks: eight steps of a stencil that is eight wide.
static void body(ts::Graph& g, const Cells& cells) {
  const auto update = g.kernel("update");
  for (int64_t step = 0; step < 8; ++step) {
    const int64_t from = step % 2 * 8;
    for (int64_t i = 0; i < 8; ++i) {
      update(cells[from + (i + 7) % 8], cells[from + (i + 1) % 8], cells[8 - from + i], 0);
    }
  }
}

TILESTITCH_PROGRAM(ts::Graph& g) {
  // An in-out, so that the reads are stitched too.
  const Cells cells = g.inout<uint32_t>("cells");
  const auto way = g.scalar<int>("way");
  const auto pattern = g.scalar<int>("pattern");
  const auto tasks = g.scalar<int64_t>("tasks");
  const auto rounds = g.scalar<int32_t>("rounds");
  const auto update = g.kernel("update");

  if (way == kPattern) {
    for_each_task(pattern, tasks,
                  [&](int64_t a, int64_t b, int64_t c) { update(cells[a], cells[b], cells[c], rounds); });
  } else if (way == kScratch) {
    for (int64_t n = 0; n < tasks / 2; ++n) {
      const Cells scratch = g.zeros<uint32_t>({kCellWords});
      update(cells[0], cells[1], scratch, rounds);
      update(cells[0], scratch, cells[2 + n % 64], rounds);
    }
  } else {
    for (int64_t n = 0; n < tasks / 64; ++n) {
      const Cells part = cells.slice(0, n % 8 * 16, n % 8 * 16 + 16);
      way == kBodyCalled ? g.call(body, part) : body(g, part);
    }
  }
}

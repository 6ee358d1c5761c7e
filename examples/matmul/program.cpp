// c = a @ b, split along K: several tasks add to each part of c, in any order.
#include <tilestitch/program.h>

#include "sizes.h"

TILESTITCH_CONSTANT(int, split, 2048);  // The most of K that one task takes.
static_assert(split > 0, "split must be at least 1");

TILESTITCH_PROGRAM(ts::Graph& g) {
  auto a = g.input<float>("a");
  auto b = g.input<float>("b");
  g.require(a.rank() == 2 && b.rank() == 2 && a.shape(1) == b.shape(0), "a must be M x K and b K x N");
  const int64_t m = a.shape(0), k = a.shape(1), n = b.shape(1);
  g.require(k <= 65535 && n <= 65535, "K and N must be at most 65535, the longest stride that a2a3 loads");
  auto c = g.output<float>("c", {m, n});

  // With few rows only K can give enough tasks, and their sums are cheap to add.
  const bool has_few_rows = m <= FewRows::kRows;
  const int64_t rows = has_few_rows ? FewRows::kRows : ManyRows::kRows;
  const int64_t cols = has_few_rows ? FewRows::kCols : ManyRows::kCols;
  const int64_t depth_of_task = has_few_rows ? std::min(split, 128) : split;

  auto multiply_add = g.kernel("multiply_add");
  for (int64_t depth = 0; depth < k; depth += depth_of_task) {
    const int64_t depth_end = std::min(depth + depth_of_task, k);
    for (int64_t col = 0; col < n; col += cols) {
      const int64_t col_end = std::min(col + cols, n);
      for (int64_t row = 0; row < m; row += rows) {
        const int64_t row_end = std::min(row + rows, m);
        multiply_add(a.slice(0, row, row_end).slice(1, depth, depth_end),
                     b.slice(0, depth, depth_end).slice(1, col, col_end),
                     c.slice(0, row, row_end).slice(1, col, col_end), has_few_rows);
      }
    }
  }
}

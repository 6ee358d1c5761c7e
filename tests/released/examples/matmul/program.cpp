// c = a @ b, split along K: several tasks add to each part of c, in any order.
#include <tilestitch/program.h>

TILESTITCH_CONSTANT(int, split, 384);  // How much of K one task takes.
static_assert(split > 0 && split <= 384, "the Mat buffer holds at most 384 rows of b");

TILESTITCH_PROGRAM(ts::Graph& g) {
  auto a = g.input<float>("a");
  auto b = g.input<float>("b");
  g.require(a.rank() == 2 && b.rank() == 2 && a.shape(1) == b.shape(0), "a must be M x K and b K x N");
  const int64_t m = a.shape(0), k = a.shape(1), n = b.shape(1);
  g.require(k <= 65535 && n <= 65535, "K and N must be at most 65535, the longest stride that a2a3 loads");
  auto c = g.output<float>("c", {m, n});

  auto multiply_add = g.kernel("multiply_add");
  // Tasks that follow each other take different rows of c, so they seldom add to nearby memory at once.
  for (int64_t depth = 0; depth < k; depth += split) {
    const int64_t depth_end = std::min(depth + split, k);
    for (int64_t col = 0; col < n; col += 256) {
      const int64_t col_end = std::min(col + 256, n);
      for (int64_t row = 0; row < m; row += 768) {
        const int64_t row_end = std::min(row + 768, m);
        multiply_add(a.slice(0, row, row_end).slice(1, depth, depth_end),
                     b.slice(0, depth, depth_end).slice(1, col, col_end),
                     c.slice(0, row, row_end).slice(1, col, col_end));
      }
    }
  }
}

// c = a @ b, where each rank has some columns of a and those rows of b. A tile of c is summed over the ranks
// as soon as its product has ended, while the next tiles are multiplied.
#include <tilestitch/program.h>

#include "sizes.h"

TILESTITCH_PROGRAM(ts::Graph& g) {
  auto a = g.input<float>("a");
  auto b = g.input<float>("b");
  g.require(a.rank() == 2 && b.rank() == 2 && a.shape(1) == b.shape(0), "a must be M x K and b K x N");
  const int64_t m = a.shape(0), n = b.shape(1);
  g.require(a.shape(1) <= 65535 && n <= 65535, "K and N must be at most 65535");
  auto c = g.output<float>("c", {m, n});

  for (int64_t col = 0; col < n; col += ManyRows::kCols) {
    const int64_t col_end = std::min(col + ManyRows::kCols, n);
    for (int64_t row = 0; row < m; row += ManyRows::kRows) {
      const int64_t row_end = std::min(row + ManyRows::kRows, m);
      auto tile = c.slice(0, row, row_end).slice(1, col, col_end);
      g.kernel("multiply_add")(a.slice(0, row, row_end), b.slice(1, col, col_end), tile,
                               /*has_few_rows=*/false);
      g.all_reduce(tile);
    }
  }
}

#include <tilestitch/program.h>

TILESTITCH_CONSTANT(int, columns);

TILESTITCH_PROGRAM(ts::Graph& g) {
  auto x = g.input<float>("x");
  g.require(x.rank() == 2 && x.shape(1) == columns, "x must have as many columns as the constant says");
  auto total = g.output<float>("total", {x.shape(1)});
  auto scale = g.scalar<float>("scale");
  auto add_rows = g.kernel("add_rows");
  for (int64_t r = 0; r < x.shape(0); r += 64)
    add_rows(x.slice(0, r, std::min<int64_t>(r + 64, x.shape(0))), total, scale);
}

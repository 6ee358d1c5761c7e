#include <tilestitch/program.h>

TILESTITCH_CONSTANT(int, columns, 128);

TILESTITCH_PROGRAM(ts::Graph& g) {
  auto x = g.input<float>("x"), y = g.input<float>("y");
  const int64_t rows = x.size() / columns;
  for (const auto& term : {x, y})
    g.require(term.rank() == 2 && term.shape(0) == rows && term.shape(1) == columns && rows % 32 == 0,
              "x and y must both be (32 n) x columns");
  auto sum = g.output<float>("sum", {rows, columns});
  for (int64_t r = 0; r < rows; r += 32)
    g.kernel("add")(x.slice(0, r, r + 32), y.slice(0, r, r + 32), sum.slice(0, r, r + 32));
}

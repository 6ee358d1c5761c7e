#include <tilestitch/program.h>

TILESTITCH_CONSTANT(int, columns, 128);

TILESTITCH_PROGRAM(ts::Graph& g) {
  auto x = g.input<float>("x");
  auto y = g.input<float>("y");
  g.require(x.rank() == 2 && x.shape(0) % 32 == 0 && x.shape(1) == columns, "x must be (32 n) x columns");
  g.require(y.rank() == 2 && y.shape(0) == x.shape(0) && y.shape(1) == columns, "y must have the shape of x");
  auto sum = g.output<float>("sum", {x.shape(0), columns});
  for (int64_t row = 0; row < x.shape(0); row += 32) {
    g.kernel("add")(x.slice(0, row, row + 32), y.slice(0, row, row + 32), sum.slice(0, row, row + 32));
  }
}

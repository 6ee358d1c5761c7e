#include <tilestitch/program.h>

TILESTITCH_PROGRAM(ts::Graph& g) {
  auto a = g.inout<int32_t>("a");
  auto b = g.inout<int32_t>("b");
  g.kernel("bump")(a, 1);
  g.kernel("bump")(b, 10);
  g.require(g.read(a[0]) + g.read(b[0]) < 100, "too much");
}

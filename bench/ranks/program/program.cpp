// Sums a tensor over the ranks again and again, each time after the last has ended.
#include <tilestitch/program.h>

TILESTITCH_PROGRAM(ts::Graph& g) {
  auto x = g.inout<float>("x");
  for (int64_t left = g.scalar<int64_t>("times"); left > 0; --left) g.all_reduce(x);
}

#include <tilestitch/program.h>

// Each row gets 1 added, moves on to the next rank, and is then summed over all. The rank `absent` leaves the
// sums out.
TILESTITCH_PROGRAM(ts::Graph& g) {
  auto x = g.inout<int32_t>("x");
  const bool is_absent = g.scalar<int32_t>("absent") == g.rank();
  for (int64_t row = 0; row < x.shape(0); ++row) {
    g.kernel("bump")(x[row]);
    g.send(x[row], (g.rank() + 1) % g.ranks());
    g.receive(x[row], (g.rank() + g.ranks() - 1) % g.ranks());
    if (!is_absent) g.all_reduce(x[row]);
  }
}

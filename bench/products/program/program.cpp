// c = a @ b, or a @ b.T.
#include <tilestitch/program.h>

#include "types.h"

TILESTITCH_PROGRAM(ts::Graph& g) {
  auto a = g.input<Element>("a");
  auto b = g.input<Element>("b");
  const bool transposed = g.scalar<bool>("transposed");
  const int64_t n = b.shape(transposed ? 0 : 1);
  auto c = g.output<Sum>("c", {a.shape(0), n});
  g.kernel("product").blocks((n + kTile - 1) / kTile)(a, b, c, transposed);
}

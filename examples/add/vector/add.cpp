#include <tilestitch/kernel.h>

#include <pto/pto-inst.hpp>

using namespace pto;

TILESTITCH_CONSTANT(int, columns, 128);
using Rows = GlobalTensor<float, Shape<1, 1, 1, 32, columns>, Stride<1, 1, 1, DYNAMIC, 1>>;

TILESTITCH_KERNEL(ts::In<float> x, ts::In<float> y, ts::Out<float> sum) {
  Rows from_x(x.data(), {}, {x.stride(0)}), from_y(y.data(), {}, {y.stride(0)});
  Rows to(sum.data(), {}, {sum.stride(0)});
  Tile<TileType::Vec, float, 32, columns> a, b;  // In the core's own buffer.
  TASSIGN(a, 0);
  TASSIGN(b, 32 * columns * sizeof(float));

  TLOAD(a, from_x);
  TLOAD(b, from_y);
  pipe_barrier(PIPE_ALL);  // Loads, arithmetic and stores run on separate pipes.
  TADD(a, a, b);
  pipe_barrier(PIPE_ALL);
  TSTORE(to, a);
  pipe_barrier(PIPE_ALL);
}

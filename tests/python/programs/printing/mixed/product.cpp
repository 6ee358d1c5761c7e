// Prints each tile of a product before the flag that it would need to be read.
#include "tiles.h"

TILESTITCH_KERNEL(ts::In<half> a, ts::In<half> b, ts::Out<float> c) {
#ifdef __DAV_CUBE__
  Boxed<TileType::Mat, half, 16, 32> first;
  Boxed<TileType::Mat, half, 32, 32> second;
  TileLeft<half, 16, 32> left;
  TileRight<half, 32, 32> right;
  TileAcc<float, 16, 32> product;
  Matrix<half, 16, 32> from_a(a.data());
  Matrix<half, 32, 32> from_b(b.data());
  Matrix<float, 16, 32> to(c.data() + 512 * ts::block_index());
  TASSIGN(first, 0);
  TASSIGN(second, 1024);
  TASSIGN(left, 0);
  TASSIGN(right, 0);
  TASSIGN(product, 0);
  TLOAD(first, from_a);
  TLOAD(second, from_b);
  if (ts::block_index() == 0) TPRINT(first);
  pipe_barrier(PIPE_ALL);
  TMOV(left, first);
  TMOV(right, second);
  if (ts::block_index() == 1) {
    TPRINT(left);  // stop: operands
    TPRINT(right);
  }
  pipe_barrier(PIPE_ALL);
  TMATMUL(product, left, right);
  if (ts::block_index() == 1) {
    TPRINT(product, to);  // stop: product
  }
  pipe_barrier(PIPE_ALL);
  TSTORE(to, product);
  pipe_barrier(PIPE_ALL);
#else
  cce::printf("lane ");
  cce::printf("%d\nof block %d\n", ts::vector_lane(), ts::block_index());
#endif
}

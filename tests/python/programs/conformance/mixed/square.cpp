// y = 2 x x: the cube multiplies, and each vector core doubles half of the product.
#include <tilestitch/kernel.h>

#include <pto/pto-inst.hpp>

using namespace pto;

template <int kRows>
using Global = GlobalTensor<float, Shape<1, 1, 1, kRows, 16>, Stride<1, 1, 1, 16, 1>>;
using Pipe = TPipe<0, DIR_C2V, 16 * 16 * sizeof(float), 2>;

TILESTITCH_KERNEL(ts::In<float> x, ts::Out<float> ring, ts::Out<float> y) {
  Pipe pipe(ring.data(), 0, 0);
#ifdef __DAV_CUBE__
  Tile<TileType::Mat, float, 16, 16, BLayout::ColMajor, 16, 16, SLayout::RowMajor, 512> staged;
  TileLeft<float, 16, 16> left;
  TileRight<float, 16, 16> right;
  TileAcc<float, 16, 16> product;
  TASSIGN(staged, 0);
  TASSIGN(left, 0);
  TASSIGN(right, 0);
  TASSIGN(product, 0);
  Global<16> from(x.data());
  TLOAD(staged, from);
  pipe_barrier(PIPE_ALL);
  TMOV(left, staged);
  TMOV(right, staged);
  pipe_barrier(PIPE_ALL);
  TMATMUL(product, left, right);
  pipe_barrier(PIPE_ALL);
  TPUSH<Pipe, decltype(product), TileSplitAxis::TILE_UP_DOWN>(pipe, product);
#else
  Tile<TileType::Vec, float, 8, 16> part;
  TPOP<Pipe, decltype(part), TileSplitAxis::TILE_UP_DOWN>(pipe, part);
  pipe_barrier(PIPE_ALL);
  TADD(part, part, part);
  pipe_barrier(PIPE_ALL);
  Global<8> to(y.data() + get_subblockid() * 8 * 16);
  TSTORE(to, part);
  pipe_barrier(PIPE_ALL);
  TFREE<Pipe, TileSplitAxis::TILE_UP_DOWN>(pipe);
#endif
}

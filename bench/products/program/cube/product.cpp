// A product as it is first written: square tiles, one buffer for each, and a block for each panel of columns.
#include <tilestitch/kernel.h>

#include <pto/pto-inst.hpp>

#include "types.h"

using namespace pto;

using Extents = Shape<1, 1, 1, DYNAMIC, DYNAMIC>;
template <class T>
using ByRows = GlobalTensor<T, Extents, Stride<1, 1, 1, DYNAMIC, 1>>;
using ByColumns = GlobalTensor<Element, Extents, Stride<1, 1, 1, 1, DYNAMIC>, Layout::DN>;

template <bool kByRows>
using Staged = Tile<TileType::Mat, Element, kTile, kTile, kByRows ? BLayout::ColMajor : BLayout::RowMajor,
                    DYNAMIC, DYNAMIC, kByRows ? SLayout::RowMajor : SLayout::ColMajor>;

AICORE inline int64_t extent(int64_t first, int64_t total) {
  return total - first < kTile ? total - first : kTile;
}

template <pipe_t kEarlier, pipe_t kLater>
AICORE void order() {
  set_flag(kEarlier, kLater, EVENT_ID0);
  wait_flag(kEarlier, kLater, EVENT_ID0);
}

template <bool kTransposed>
AICORE void product(ts::In<Element> a, ts::In<Element> b, ts::Out<Sum> c) {
  const int64_t col = int64_t{ts::block_index()} * kTile, cols = extent(col, c.shape(1));
  for (int64_t row = 0; row < a.shape(0); row += kTile) {
    const int64_t rows = extent(row, a.shape(0));
    TileAccCompact<Sum, kTile, kTile, DYNAMIC, DYNAMIC> sums(rows, cols);
    TASSIGN(sums, 0);
    for (int64_t k = 0; k < a.shape(1); k += kTile) {
      const int64_t depth = extent(k, a.shape(1));
      ByRows<Element> a_part(a.data() + row * a.stride(0) + k, {rows, depth}, {a.stride(0)});
      std::conditional_t<kTransposed, ByColumns, ByRows<Element>> b_part(
          b.data() + (kTransposed ? col * b.stride(0) + k : k * b.stride(0) + col), {depth, cols},
          {b.stride(0)});
      Staged<true> a_staged(rows, depth);
      Staged<!kTransposed> b_staged(depth, cols);
      TileLeftCompact<Element, kTile, kTile, DYNAMIC, DYNAMIC> left(rows, depth);
      TileRightCompact<Element, kTile, kTile, DYNAMIC, DYNAMIC> right(depth, cols);
      TASSIGN(a_staged, 0);
      TASSIGN(b_staged, sizeof(Element) * kTile * kTile);
      TASSIGN(left, 0);
      TASSIGN(right, 0);

      TLOAD(a_staged, a_part);
      TLOAD(b_staged, b_part);
      order<PIPE_MTE2, PIPE_MTE1>();
      TMOV(left, a_staged);
      TMOV(right, b_staged);
      order<PIPE_MTE1, PIPE_MTE2>();
      order<PIPE_MTE1, PIPE_M>();
      if (k == 0) {
        TMATMUL(sums, left, right);
      } else {
        TMATMUL_ACC(sums, sums, left, right);
      }
      order<PIPE_M, PIPE_MTE1>();
    }
    order<PIPE_M, PIPE_FIX>();
    ByRows<Sum> c_part(c.data() + row * c.stride(0) + col, {rows, cols}, {c.stride(0)});
    TSTORE(c_part, sums);
    order<PIPE_FIX, PIPE_M>();
  }
  order<PIPE_FIX, PIPE_S>();
}

TILESTITCH_KERNEL(ts::In<Element> a, ts::In<Element> b, ts::Out<Sum> c, bool transposed) {
  if (transposed) {
    product<true>(a, b, c);
  } else {
    product<false>(a, b, c);
  }
}

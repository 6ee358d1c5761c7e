// Moves between tiles, with what else they write and the pitches that they use.
#include <algorithm>

#include "tiles/memory.h"

namespace conformance {
namespace {

using Acc = TileAcc<float, 32, 32, DYNAMIC, DYNAMIC>;
template <class T, int kRows = 32, CompactMode kCompact = CompactMode::Null>
using VecNZ = Tile<TileType::Vec, T, kRows, 32, BLayout::ColMajor, DYNAMIC, DYNAMIC, SLayout::RowMajor, 512,
                   PadValue::Null, kCompact>;

// What a product of the identity and `values` leaves, so that the Acc buffer knows its pitch.
Acc product_of(const Grid& values) {
  const auto a = make<TileLeft<float, 32, 32, DYNAMIC, DYNAMIC>>(0, 32, 32);
  const auto b = make<TileRight<float, 32, 32, DYNAMIC, DYNAMIC>>(0, 32, 32);
  const auto c = make<Acc>(0, 32, 32);
  TMOV(a, make<MatNZ<float, 32, 32>>(0, Grid(32, 32, [](int r, int col) { return r == col; })));
  TMOV(b, make<MatNZ<float, 32, 32>>(0, values));
  TMATMUL(c, a, b);
  return c;
}

void results() {
  const Grid C = random_grid(32, 32, -40, 40);
  Acc c = product_of(C);
  auto rows = make<Vec<float, 32, 32>>(0, 32, 32);
  TMOV<decltype(rows), Acc, AccToVecMode::SingleModeVec1, ReluPreMode::NormalRelu>(rows, c);
  expect("TMOV to a vector core, with ReLU", get(rows),
         [&](int r, int col) { return std::max(C(r, col), 0.0); });

  auto window = make<Vec<half, 32, 32>>(1, 5, 7);
  TEXTRACT(window, c, 3, 16);
  expect("TEXTRACT from Acc fills whole blocks", get(window, 5, 16),
         [&](int r, int col) { return C(3 + r, 16 + col); });
  TEXTRACT(window, c, ts::detail::bits_of(0.5F), 3, 16);
  expect("TEXTRACT with a scale", get(window), [&](int r, int col) { return C(3 + r, 16 + col) / 2; });

  auto scales = make<Tile<TileType::Scaling, uint64_t, 1, 32, BLayout::RowMajor, DYNAMIC, DYNAMIC>>(0, 1, 32);
  for (int col = 0; col < 32; ++col) scales.data()[col] = ts::detail::bits_of(static_cast<float>(col));
  TEXTRACT_FP(window, c, scales, 3, 16);
  expect("TEXTRACT_FP", get(window), [&](int r, int col) { return C(3 + r, 16 + col) * (16 + col); });
  auto mat = make<MatNZ<half, 64, 32>>(1, zeros(64, 32));
  TMOV_FP(mat, c, scales);
  expect("TMOV_FP", get(mat, 32, 32), [&](int r, int col) { return C(r, col) * col; });

  put(mat, zeros(64, 32));
  c.SetValidShape(20, 9);
  TINSERT_FP(mat, c, scales, 16, 16);
  expect("TINSERT from Acc writes all its rows, in whole boxes", get(mat), [&](int r, int col) {
    return r >= 16 && r < 48 && col >= 16 ? C(r - 16, col - 16) * (col - 16) : 0;
  });
}

void boxes() {
  const Grid X = random_grid(32, 32, -99, 99);
  auto rows = make<Vec<half, 32, 32>>(0, X);
  auto spaced = make<VecNZ<half, 33, CompactMode::RowPlusOne>>(1, 32, 32);
  TMOV(spaced, rows);
  expect("TMOV from ND to NZ, with a spare row", get(spaced), X);
  auto mat = make<MatNZ<half, 64, 32>>(0, zeros(64, 32));
  spaced.SetValidShape(5, 7);
  TINSERT(mat, spaced, 2, 16);
  expect("TINSERT into Mat moves whole boxes of columns", get(mat),
         [&](int r, int c) { return r >= 2 && r < 7 && c >= 16 ? X(r - 2, c - 16) : 0; });
  TINSERT<TInsertMode::SPLIT2>(mat, spaced, 32, 0);
  expect("and with a mode, of rows", get(mat, 64, 16),
         [&](int r, int c) { return r >= 32 && r < 48 ? X(r - 32, c) : 0; });

  auto upper = make<VecNZ<half>>(1, 32, 9), lower = make<VecNZ<half>>(2, 17, 29);
  TEXTRACT(upper, lower, rows, 0, 1, 15, 3);
  expect("TEXTRACT's first window", get(upper), [&](int r, int c) { return X(r, 1 + c); });
  expect("TEXTRACT's second window", get(lower), [&](int r, int c) { return X(15 + r, 3 + c); });

  const auto columns =
      make<Tile<TileType::Vec, half, 32, 32, BLayout::RowMajor, DYNAMIC, DYNAMIC, SLayout::ColMajor>>(1, 32,
                                                                                                      32);
  TMOV(columns, rows);
  expect("TMOV from ND to ZN", get(columns), X);

  // The boxes are as tall as the valid rows need, whatever the tile's shape.
  rows.SetValidRow(16);
  TMOV(make<VecNZ<half, 32, CompactMode::Normal>>(2, 16, 32), rows);
  VecNZ<half, 16> shorter(16, 32);
  TASSIGN(shorter, 2 << 15);
  expect("the pitch of TMOV to NZ", get(shorter), X);
}

void scales_in_boxes() {
  const Grid X = random_grid(20, 6, 1, 200);
  auto dense = make<Vec<uint8_t, 1, 256>>(0, Grid(1, 120, [&](int, int i) { return X.values[i]; }));
  using Boxed =
      Tile<TileType::Vec, uint8_t, 32, 6, BLayout::RowMajor, DYNAMIC, DYNAMIC, SLayout::RowMajor, 32>;
  auto boxed = make<Boxed>(1, 20, 6);
  auto tmp = make<Vec<uint8_t, 1, 256>>(2, 1, 256);
  TMOV(boxed, dense, tmp);
  expect("scales into ZZ, with zeros below", get(boxed, 32, 6),
         [&](int r, int c) { return r < 20 ? X(r, c) : 0; });

  const Grid Y = random_grid(6, 32, 1, 200);
  auto by_columns = make<Vec<uint8_t, 6, 32>>(0, Y);
  TMOV<0>(boxed, by_columns, tmp);
  expect("scales of columns into ZZ", get(boxed, 32, 6), [&](int r, int c) { return Y(c, r); });
}

// In a move within Vec, a 4-bit tile has as many bytes as it has columns.
void four_bits() {
  using Nibbles = Vec<float4_e2m1x2_t, 2, 32>;
  const Grid X = random_grid(2, 32, 0, 255);
  make<Vec<uint8_t, 2, 32>>(0, X);
  const auto bytes = make<Vec<uint8_t, 2, 32>>(1, 2, 32);
  Nibbles from(2, 32), to(2, 32);
  TASSIGN(from, 0);
  TASSIGN(to, 1 << 15);
  TMOV(to, from);
  expect("TMOV of 4-bit elements", get(bytes), X);
}

const Cases kMovesCases([] {
  results();
  boxes();
  scales_in_boxes();
  four_bits();
});

}  // namespace
}  // namespace conformance

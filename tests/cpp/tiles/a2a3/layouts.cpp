// Loads, stores, padding and transposition, where a2a3 differs.
#include "tiles/conv_tiles.h"

namespace conformance {
namespace {

void transfers() {
  std::vector<float> source = counting();
  const auto mat = make<Tile<TileType::Mat, float, 4, 16, BLayout::RowMajor, DYNAMIC, DYNAMIC>>(0, 3, 12);
  Global<float> ragged(source.data(), {3, 12}, {0, 0, 0, 24, 1});
  TLOAD(mat, ragged);
  expect("TLOAD moves whole blocks into Mat", grid_at(mat.data(), 3, 8),
         [](int r, int c) { return 16 * r + c; });

  const auto boxes = make<MatNZ<float, 16, 16>>(0, 2, 4);
  TLOAD(boxes, ragged);
  expect("TLOAD makes boxes of the whole tensor", get(boxes, 3, 16),
         [](int r, int c) { return c < 12 ? 24 * r + c : 0; });

  const auto filter = conv_tile<TileType::Mat, Layout::FRACTAL_Z, 3, 1, 16, 8>(0);
  Tensor<float, Layout::FRACTAL_Z> wider(source.data(), {1, 3, 2, 16, 8}, {0, 512, 128, 8, 1});
  TLOAD(filter, wider);
  expect_conv("TLOAD of FRACTAL_Z skips gaps", filter,
              [](const int* i) { return 384 * i[0] + 8 * i[2] + i[3]; });

  const Grid C = random_grid(12, 16, -99, 99);
  GlobalTensor<float, Shape<1, 2, 3, 4, 8>, Stride<0, 160, 32, 8, 1>, Layout::NC1HWC0> image(source.data());
  TSTORE(image, make<TileAcc<float, 16, 16, DYNAMIC, DYNAMIC>>(3, C));
  expect("TSTORE of Acc as NC1HWC0",
         Grid(12, 16, [&](int r, int c) { return source[c / 8 * 160 + r * 8 + c % 8]; }), C);
}

void padding() {
  using Padded = Vec<float, 32, 64, BLayout::RowMajor, PadValue::Max>;
  const Grid A = random_grid(3, 8, 1, 9);
  auto source = make<Padded>(0, A);
  source.SetValidCol(5);
  const auto padded = make<Padded>(1, 3, 64);
  TFILLPAD(padded, source);
  expect("TFILLPAD trusts a source with the same pad value", get(padded),
         [&](int r, int c) { return c < 8 ? A(r, c) : INFINITY; });

  const auto bytes = make<Vec<int8_t>>(0, 2, 3);
  TEXPANDS(bytes, 7);
  expect("TEXPANDS writes pairs of bytes", get(bytes, 2, 5), [](int, int c) { return c < 4 ? 7 : -1; });
}

void transpositions() {
  const Vec<float> tmp;
  const auto planes = conv_tile<TileType::Vec, Layout::NCHW, 2, 16, 2, 5>(1);
  TTRANS(planes, conv_tile<TileType::Vec, Layout::NC1HWC0, 2, 2, 2, 5, 8>(0), tmp);
  expect_conv("TTRANS to NCHW", planes,
              [](const int* i) { return ((i[0] * 2 + i[1] / 8) * 10 + i[2] * 5 + i[3]) * 8 + i[1] % 8; });

  const auto filter = conv_tile<TileType::Vec, Layout::FRACTAL_Z_3D, 2 * 2 * 6, 1, 4, 8>(1);
  TTRANS(filter, conv_tile<TileType::Vec, Layout::NCDHW, 3, 11, 2, 2, 3>(0), tmp);
  expect_conv("TTRANS to FRACTAL_Z_3D", filter, [](const int* i) {
    const int depth = i[0] / 12, channel = i[0] / 6 % 2 * 8 + i[3];
    return i[2] < 3 && channel < 11 ? ((i[2] * 11 + channel) * 2 + depth) * 6 + i[0] % 6 : 0;
  });
}

const Cases kLayoutsCases([] {
  transfers();
  padding();
  transpositions();
});

}  // namespace
}  // namespace conformance

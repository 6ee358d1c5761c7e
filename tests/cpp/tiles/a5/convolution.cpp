// ConvTiles and TIMG2COL.
#include "tiles/conv_tiles.h"

namespace conformance {
namespace {

constexpr TileType kMat = TileType::Mat, kVec = TileType::Vec;

void loads() {
  std::vector<float> source = counting();
  const auto image = conv_tile<kMat, Layout::NC1HWC0, 2, 2, 3, 4, 8>(0);
  Tensor<float, Layout::NC1HWC0> blocks(source.data(), {2, 2, 3, 4, 8}, {1000, 200, 40, 8, 1});
  TLOAD(image, blocks);
  expect_conv("TLOAD of NC1HWC0", image,
              [](const int* i) { return 1000 * i[0] + 200 * i[1] + 40 * i[2] + 8 * i[3] + i[4]; });

  Tensor<float, Layout::NHWC> pixels(source.data(), {1, 2, 3, 4, 11}, {0, 1000, 100, 20, 1});
  TLOAD(image, pixels);
  expect_conv("TLOAD of NHWC", image, [](const int* i) {
    const int channel = 8 * i[1] + i[4];
    return channel < 11 ? 1000 * i[0] + 100 * i[2] + 20 * i[3] + channel : 0;
  });

  const auto volume = conv_tile<kMat, Layout::NDC1HWC0, 2, 2, 2, 3, 4, 8>(0);
  Tensor<float, Layout::NCDHW> planes(source.data(), {2, 11, 2, 3, 4}, {2000, 100, 30, 5, 1});
  TLOAD(volume, planes);
  expect_conv("TLOAD of NCDHW", volume, [](const int* i) {
    const int channel = 8 * i[2] + i[5];
    return channel < 11 ? 2000 * i[0] + 100 * channel + 30 * i[1] + 5 * i[3] + i[4] : 0;
  });
  TEXPANDS(volume, 3);
  expect_conv("TEXPANDS of a ConvTile", volume, [](const int*) { return 3; });

  const auto filter = conv_tile<kMat, Layout::FRACTAL_Z, 2 * 6, 1, 16, 8>(0);
  Tensor<float, Layout::NCHW> weights(source.data(), {1, 16, 11, 2, 3}, {0, 100, 6, 3, 1});
  TLOAD(filter, weights);
  expect_conv("TLOAD of NCHW as FRACTAL_Z", filter, [](const int* i) {
    const int channel = i[0] / 6 * 8 + i[3];
    return channel < 11 ? 100 * i[2] + 6 * channel + i[0] % 6 : 0;
  });
  weights.SetShape<1>(17);
  expect_failure("17 filters", [&] { TLOAD(filter, weights); });
}

void transpositions() {
  const Vec<float> tmp;
  const auto blocked = conv_tile<kVec, Layout::NC1HWC0, 3, 2, 2, 5, 8>(1);
  TTRANS(blocked, conv_tile<kVec, Layout::NCHW, 3, 16, 2, 5>(0), tmp);
  const auto source_of = [](int n, int channel, int pixel) { return (n * 16 + channel) * 10 + pixel; };
  expect_conv("TTRANS of NCHW", blocked,
              [&](const int* i) { return source_of(i[0], 8 * i[1] + i[4], 5 * i[2] + i[3]); });

  const auto filter = conv_tile<kVec, Layout::FRACTAL_Z, 20, 1, 4, 8>(2);
  TTRANS(filter, blocked, tmp);
  expect_conv("TTRANS to FRACTAL_Z leaves the spare filters", filter, [&](const int* i) {
    return i[2] < 3 ? source_of(i[2], i[0] / 10 * 8 + i[3], i[0] % 10) : (i[0] * 4 + 3) * 8 + i[3];
  });
  TTRANS(filter, conv_tile<kVec, Layout::GNC1HWC0, 1, 3, 2, 2, 5, 8>(0), tmp);
  expect_conv("TTRANS of a group to FRACTAL_Z clears them", filter,
              [](const int* i) { return i[2] < 3 ? (i[2] * 20 + i[0]) * 8 + i[3] : 0; });
}

// A 2 x 3 filter over 16 channels of 5 x 7, in two parts along k, from its third position on.
void convolution() {
  constexpr int kFirst = 2, kRows = 11, kAcross = 4;
  auto image = conv_tile<kMat, Layout::NC1HWC0, 1, 2, 5, 7, 8>(0);
  const auto filter = conv_tile<kMat, Layout::FRACTAL_Z, 2, 2, 3, 16, 8>(1);
  for (int i = 0; i < filter.bufferSize; ++i) filter.data()[i] = static_cast<float>(i % 7 - 3);
  auto a = make<TileLeft<float, 16, 48, DYNAMIC, DYNAMIC>>(0, kRows, 48);
  auto b = make<TileRight<float, 48, 16, DYNAMIC, DYNAMIC>>(0, 48, 16);
  const auto c = make<TileAcc<float, 16, 16, DYNAMIC, DYNAMIC>>(0, kRows, 16);

  const uint8_t pads[] = {1, 2, 2, 0};
  image.SetPadListArray(pads);
  image.SetFmapH(5), image.SetFmapW(7), image.SetChannelSize(16), image.SetPadValue(-2);
  image.SetFilterH(2), image.SetFilterW(3), image.SetStrideW(2), image.SetDilationH(2), image.SetDstStride(1);
  SETFMATRIX(image), SET_IMG2COL_PADDING(image), SET_IMG2COL_RPT(image);
  auto changed = image;
  changed.SetFmapW(1), changed.SetPadValue(9);  // The registers count, and not these.
  TIMG2COL(a, changed, kFirst);
  TMOV(b, filter);
  TMATMUL(c, a, b);
  TIMG2COL<decltype(a), decltype(image), SetFmatrixMode::FMATRIX_B_AUTO>(a, image, kFirst, 48);
  TEXTRACT(b, filter, 48, 0);
  TMATMUL_ACC(c, a, b);

  expect("a convolution", get(c), [&](int r, int n) {
    double sum = 0;
    for (int channel = 0; channel < 16; ++channel) {
      for (int tap = 0; tap < 6; ++tap) {
        const int y = (kFirst + r) / kAcross + tap / 3 * 2 - 2, x = (kFirst + r) % kAcross * 2 + tap % 3 - 1;
        const bool inside = y >= 0 && y < 5 && x >= 0 && x < 7;
        const int pixel = inside ? ((channel / 8 * 5 + y) * 7 + x) * 8 + channel % 8 : -2;
        sum +=
            pixel * static_cast<double>(filter.data()[((channel / 8 * 6 + tap) * 16 + n) * 8 + channel % 8]);
      }
    }
    return sum;
  });

  changed.SetTranspose(true);
  expect_failure("SetTranspose is not supported", [&] { TIMG2COL(a, changed); });
  image.SetFilterW(11);
  expect_failure("no position", [&] { TIMG2COL(a, image); });
}

const Cases kConvolutionCases([] {
  loads();
  transpositions();
  convolution();
});

}  // namespace
}  // namespace conformance

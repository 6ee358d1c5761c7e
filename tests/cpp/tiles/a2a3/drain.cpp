// The fields of the words that scale an Acc tile on its way out.
#include <algorithm>

#include "tiles/conformance.h"

namespace conformance {
namespace {

using Acc = TileAcc<int32_t, 16, 32, DYNAMIC, DYNAMIC>;
using Words = Tile<TileType::Scaling, uint64_t, 1, 32, BLayout::RowMajor, DYNAMIC, DYNAMIC>;
template <class T>
using Mat = Tile<TileType::Mat, T, 16, 32, BLayout::ColMajor, DYNAMIC, DYNAMIC, SLayout::RowMajor>;

// A scale has 10 bits of fraction, so the last term is lost.
constexpr float kScale = 1 + 0x1p-10F + 0x1.fp-11F;
constexpr double kKept = 1 + 0x1p-10;

uint64_t word(float scale, int offset = 0, bool is_signed = false) {
  return __builtin_bit_cast(uint32_t, scale) | uint64_t(offset & 511) << 37 | uint64_t{is_signed} << 46;
}

void fields() {
  const Grid values = random_grid(16, 32, -150000, 150000);
  auto acc = make<Acc>(0, values);
  const auto words = make<Words>(0, 1, 32);

  auto halves = make<Mat<half>>(0, 16, 32);
  TMOV<Mat<half>, Acc, ReluPreMode::NormalRelu>(halves, acc, word(kScale));
  expect("a scale to half", get(halves),
         [&](int r, int c) { return as<half>(std::clamp(as<float>(values(r, c) * kKept), 0.0, 65504.0)); });

  const auto bytes = make<Mat<int8_t>>(0, 16, 32);
  for (int c = 0; c < 32; ++c) words.data()[c] = word(kScale / 256, 15 * (c - 16), c % 2 == 0);
  TMOV_FP(bytes, acc, words);
  expect("offsets and signs", get(bytes), [&](int r, int c) {
    const double scaled = std::clamp(std::nearbyint(as<float>(values(r, c) * kKept / 256)), -256.0, 255.0);
    const double low = c % 2 == 0 ? -128 : 0;
    return as<int8_t>(std::clamp(scaled + 15 * (c - 16), low, low + 255));
  });

  const auto shorts = make<Mat<int16_t>>(0, 16, 32);
  for (int c = 0; c < 32; ++c) words.data()[c] = uint64_t(c % 16) << 32;
  TMOV_FP(shorts, acc, words);
  expect("shifts", get(shorts), [&](int r, int c) {
    return std::clamp(std::floor(std::ldexp(values(r, c), -1 - c % 16)), -32768.0, 32767.0);
  });
}

const Cases kDrainCases(fields);

}  // namespace
}  // namespace conformance

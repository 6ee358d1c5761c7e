// Powers, remainders and other arithmetic.
#include "timing.h"

namespace timing {
namespace {

const Family kArithmetic([] {
  const auto a = tile_of<float>(0, [](int i) { return 0.25F * static_cast<float>(1 + i % 97); });
  const auto b = tile_of<float>(1, [](int i) { return 0.5F * static_cast<float>(1 + i % 7); });
  const auto d = tile_of<float>(2, [](int) { return 0; });
  const auto first = tile_of<int32_t>(3, [](int i) { return i; });
  const auto second = tile_of<int32_t>(4, [](int i) { return 1 + i % 7; });
  const auto integers = tile_of<int32_t>(5, [](int) { return 0; });
  const auto zeros = tile_of<float>(6, [](int) { return 0; });

  // Element 8000 of a is 11.75, and that of b is 3.5.
  measure("TPOW", d, 8000, std::pow(11.75, 3.5), [&] { TPOW(d, a, b, d); });
  measure("TPOWS", d, 8000, std::pow(11.75, 1.5), [&] { TPOWS(d, a, 1.5F, d); });
  measure("TREM", d, 8000, 1.25, [&] { TREM(d, a, b, d); });
  measure("TREMS", d, 8000, 2.75, [&] { TREMS(d, a, 3, d); });
  measure("TREM int32", integers, 8000, 8000 % 7, [&] { TREM(integers, first, second, d); });
  measure("TFUSEDMULADDRELU", d, 8000, 3.5, [&] { TFUSEDMULADDRELU(d, zeros, b); });
  measure("TPARTARGMAX", integers, 8000, 8000, [&] { TPARTARGMAX(d, a, b, integers, first, second); });

  Tile<TileType::Vec, float, 64, 128, BLayout::RowMajor, DYNAMIC, DYNAMIC> sums(64, 128);
  TASSIGN(sums, 2 << 15);
  measure("TPAIRREDUCESUM", sums, 0, 0.75, [&] { TPAIRREDUCESUM(sums, a); });
});

}  // namespace
}  // namespace timing

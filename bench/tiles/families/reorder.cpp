// Gathers, scatters, interleaving, histograms and random numbers.
#include <algorithm>

#include "timing.h"

namespace timing {
namespace {

constexpr int kElements = 64 * 128;

int shuffled(int i) {
  return i * 2731 % kElements;
}

void time_gathers() {
  const auto a = tile_of<float>(0, [](int i) { return i; });
  const auto d = tile_of<float>(1, [](int) { return 0; });
  auto places = tile_of<int32_t>(2, shuffled);
  auto rows = tile_of<int32_t, 1, 64>(3, [](int i) { return shuffled(i) % 64; });
  const auto offsets = tile_of<uint32_t, 64, 16>(4, [](int i) { return shuffled(i) % 1024 * 32; });
  alignas(64) static float memory[kElements];
  std::copy_n(a.data(), kElements, memory);
  GlobalTensor<float, Shape<1, 1, 1, 64, 128>, Stride<1, 1, 1, 128, 1>> table(memory);

  measure("MGATHER of rows", d, 128, shuffled(1) % 64 * 128, [&] { MGATHER(d, table, rows); });
  measure("MGATHER of elements", d, 1, shuffled(1), [&] { MGATHER<Coalesce::Elem>(d, table, places); });
  measure("TGATHERB", d, 8, shuffled(1) % 1024 * 8, [&] { TGATHERB(d, a, offsets); });
  measure("TSCATTER by indices", d, shuffled(5), 5, [&] { TSCATTER(d, a, places); });
  const auto half_as_wide = tile_of<float, 64, 64>(5, [](int i) { return i; });
  measure("TSCATTER by a pattern", d, 7, 3, [&] { TSCATTER<MaskPattern::P1010>(d, half_as_wide); });
}

void time_interleaving() {
  const auto a = tile_of<float>(0, [](int i) { return i; });
  const auto b = tile_of<float>(1, [](int i) { return -i; });
  const auto low = tile_of<float>(2, [](int) { return 0; });
  const auto high = tile_of<float>(3, [](int) { return 0; });
  measure("TINTERLEAVE", low, 3, -1, [&] { TINTERLEAVE(high, low, b, a); });
  measure("TDEINTERLEAVE", high, 1, 3, [&] { TDEINTERLEAVE(high, low, b, a); });
}

void time_words() {
  const auto words = tile_of<uint32_t>(0, [](int) { return 0; });
  TRandomKey key = {};
  TRandomCounter counter = {};
  measure("TRANDOM", words, 0, 0x6627e8d5, [&] { TRANDOM(words, key, counter); });
  const auto bins = tile_of<uint32_t, 64, 256>(1, [](int) { return 0; });
  const auto prefix = tile_of<uint8_t, 1, 128>(3, [](int) { return 0; });
  measure("THISTOGRAM", bins, 255, 128, [&] { THISTOGRAM<HistByte::BYTE_3>(bins, words, prefix); });
}

const Family kReorder([] {
  time_gathers();
  time_interleaving();
  time_words();
});

}  // namespace
}  // namespace timing

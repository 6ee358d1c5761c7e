// Instructions that make elements from nothing.
#pragma once

#include <pto/cpu/event.hpp>
#include <pto/cpu/tile.hpp>

namespace pto {

inline constexpr int PTO_RANDOM_KEY_SIZE = 2, PTO_RANDOM_COUNTER_SIZE = 4;
using TRandomKey = uint32_t[PTO_RANDOM_KEY_SIZE];
using TRandomCounter = uint32_t[PTO_RANDOM_COUNTER_SIZE];

}  // namespace pto

namespace tilestitch::tiles {

// With a work tile, TCI counts up in floats there, and negates the result to descend.
constexpr PerChip<bool> kCountsUpInTmp = {true, false};

#pragma GCC visibility push(default)

// Without a work tile, the scalar unit writes the elements.
void fill_sequence(const Instruction& instruction, const TileView& to, double start, bool descending);
void fill_triangle(const Instruction& instruction, const TileView& to, int diagonal, bool upper);
void fill_random(const Instruction& instruction, const TileView& to, const pto::TRandomKey& key,
                 const pto::TRandomCounter& counter, int rounds);

#pragma GCC visibility pop

template <class D, class T>
void count_from(const Instruction& call, const D& d, T start, bool descending) {
  const CallSite site = call.site;
  TILESTITCH_VECTORS(TCI, D, D, D);
  TILESTITCH_CHIP_NEEDS(TCI, "is given a tile of several rows", D::Rows == 1);
  TILESTITCH_CHIP_NEEDS(TCI, "is given a start of another type than the tile's elements",
                        std::is_same_v<T, typename D::DType>);
  fill_sequence(call, d.view_, static_cast<typename D::DType>(start), descending);
}

}  // namespace tilestitch::tiles

namespace pto {

template <class D, class T, int kDescending>
RecordEvent TCI(const D& d, T start, TILESTITCH_EVENTS) {
  ts::tiles::count_from(TILESTITCH_CALL(TCI), d, start, kDescending != 0);
  return {};
}

template <class D, class Tmp, class T, int kDescending>
RecordEvent TCI(const D& d, T start, const Tmp& tmp, TILESTITCH_EVENTS) {
  using namespace ts::tiles;
  static_assert(D::kTypeBit & kIntegers, "TCI with a tmp makes only integers");
  TILESTITCH_CHIP_NEEDS(TCI, "is given a tmp that is not of float",
                        !kCountsUpInTmp[ts::kKernelChip] || Tmp::kTypeBit == kFloat);
  count_from(TILESTITCH_CALL_WITH(TCI, tmp), d, start, kDescending != 0);
  return {};
}

template <class D, int kUpper>
RecordEvent TTRI(const D& d, int diagonal, TILESTITCH_EVENTS) {
  TILESTITCH_VECTORS(TTRI, D, D, D);
  ts::tiles::fill_triangle(TILESTITCH_CALL(TTRI), d.view_, diagonal, kUpper != 0);
  return {};
}

template <uint16_t kRounds = 10, class D>
RecordEvent TRANDOM(const D& d, TRandomKey& key, TRandomCounter& counter, TILESTITCH_EVENTS) {
  static_assert(kRounds == 7 || kRounds == 10, "TRANDOM takes 7 or 10 rounds");
  TILESTITCH_VECTORS(TRANDOM, D, D, D);
  ts::tiles::fill_random(TILESTITCH_CALL(TRANDOM), d.view_, key, counter, kRounds);
  return {};
}

}  // namespace pto

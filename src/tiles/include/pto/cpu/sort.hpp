// Sorting, and the histogram with which a radix selection finds a threshold.
#pragma once

#include <pto/cpu/event.hpp>
#include <pto/cpu/tile.hpp>

namespace tilestitch::tiles {

// How many elements TSORT32 sorts together.
constexpr int kSortRun = 32;

#pragma GCC visibility push(default)

// Only with a work tile is a last run of fewer than 32 elements sorted.
void sort_runs(const Instruction& instruction, const TileView& to, const TileView& from,
               const TileView& indices);
void merge_runs(const Instruction& instruction, const TileView& to, const TileView& from, int run_length);

// With `taken`, it stops when a list ends.
void merge_lists(const Instruction& instruction, const TileView& to, const TileView& tmp,
                 const TileView* const* lists, int count, pto::MrgSortExecutedNumList* taken);
void count_bytes(const Instruction& instruction, const TileView& to, const TileView& from,
                 const TileView& prefix, int byte);

#pragma GCC visibility pop

template <class D, class S, class Indices>
void sort_tile(const Instruction& call, const D& d, const S& s, const Indices& indices) {
  const CallSite site = call.site;
  TILESTITCH_VECTORS(TSORT32, D, S, S);
  static_assert(Indices::kPlain && (Indices::kTypeBit & kAny32), "TSORT32 takes 32-bit indices");
  TILESTITCH_CHIP_NEEDS(TSORT32, "is given signed indices", Indices::kTypeBit == kUInt32);
  sort_runs(call, d.view_, s.view_, indices.view_);
}

template <class D, class... Others>
void check_merged_tiles(CallSite site) {
  TILESTITCH_CHIP_NEEDS(
      TMRGSORT, "is given tiles that are not all single Vec rows of one element type",
      D::Rows == 1 && ((Others::Rows == 1 && Others::kPlain && Others::kType == D::kType) && ...));
}

template <bool kExhausted, class D, class Tmp, class... Lists>
void merge_tiles(CallSite site, const D& d, pto::MrgSortExecutedNumList& taken, const Tmp& tmp,
                 const Lists&... lists) {
  check_merged_tiles<D, Tmp, Lists...>(site);
  const TileView* const views[] = {&lists.view_...};
  merge_lists(TILESTITCH_CALL(TMRGSORT), d.view_, tmp.view_, views, sizeof...(Lists),
              kExhausted ? &taken : nullptr);
}

}  // namespace tilestitch::tiles

namespace pto {

template <class D, class S, class Indices>
RecordEvent TSORT32(const D& d, const S& s, const Indices& indices, TILESTITCH_EVENTS) {
  ts::tiles::sort_tile(TILESTITCH_CALL(TSORT32), d, s, indices);
  return {};
}

template <class D, class S, class Indices, class Tmp, TileType = Tmp::Loc>
RecordEvent TSORT32(const D& d, const S& s, const Indices& indices, const Tmp& tmp, TILESTITCH_EVENTS) {
  if (s.GetValidCol() % ts::tiles::kSortRun == 0) return TSORT32(d, s, indices, site);
  ts::tiles::sort_tile(TILESTITCH_CALL_WITH(TSORT32, tmp), d, s, indices);
  return {};
}

template <class D, class S>
RecordEvent TMRGSORT(const D& d, const S& s, uint32_t run_length, TILESTITCH_EVENTS) {
  TILESTITCH_VECTORS(TMRGSORT, D, S, S);
  ts::tiles::check_merged_tiles<D, S>(site);
  ts::tiles::merge_runs(TILESTITCH_CALL(TMRGSORT), d.view_, s.view_, static_cast<int>(run_length));
  return {};
}

template <class D, class Tmp, class S0, class S1, bool kExhausted>
RecordEvent TMRGSORT(const D& d, MrgSortExecutedNumList& taken, const Tmp& tmp, const S0& s0, const S1& s1,
                     TILESTITCH_EVENTS) {
  TILESTITCH_VECTORS(TMRGSORT, D, S0, S1);
  ts::tiles::merge_tiles<kExhausted>(site, d, taken, tmp, s0, s1);
  return {};
}

template <class D, class Tmp, class S0, class S1, class S2, bool kExhausted>
RecordEvent TMRGSORT(const D& d, MrgSortExecutedNumList& taken, const Tmp& tmp, const S0& s0, const S1& s1,
                     const S2& s2, TILESTITCH_EVENTS) {
  TILESTITCH_VECTORS(TMRGSORT, D, S0, S2);
  ts::tiles::merge_tiles<kExhausted>(site, d, taken, tmp, s0, s1, s2);
  return {};
}

template <class D, class Tmp, class S0, class S1, class S2, class S3, bool kExhausted>
RecordEvent TMRGSORT(const D& d, MrgSortExecutedNumList& taken, const Tmp& tmp, const S0& s0, const S1& s1,
                     const S2& s2, const S3& s3, TILESTITCH_EVENTS) {
  TILESTITCH_VECTORS(TMRGSORT, D, S0, S3);
  ts::tiles::merge_tiles<kExhausted>(site, d, taken, tmp, s0, s1, s2, s3);
  return {};
}

template <HistByte kByte, class D, class S, class Prefix>
RecordEvent THISTOGRAM(const D& d, const S& s, const Prefix& prefix, TILESTITCH_EVENTS) {
  using namespace ts::tiles;
  constexpr int kHigherBytes = static_cast<int>(sizeof(typename S::DType)) - 1 - static_cast<int>(kByte);
  TILESTITCH_TAKES(THISTOGRAM, S);
  static_assert(D::kPlain && S::kPlain && Prefix::kFlat,
                "THISTOGRAM takes Vec tiles, not boxed, and a row-major source and destination");
  static_assert(D::kTypeBit == kUInt32 && Prefix::kTypeBit == kUInt8,
                "THISTOGRAM takes a destination of uint32_t and a prefix of uint8_t");
  static_assert(kHigherBytes >= 0, "THISTOGRAM of uint16_t takes BYTE_0 or BYTE_1");
  static_assert(S::kTypeBit != kUInt16 || (!Prefix::isRowMajor && Prefix::Cols == 1),
                "THISTOGRAM of uint16_t takes a column-major prefix of one column");
  static_assert(S::kTypeBit != kUInt32 || kHigherBytes == 0 ||
                    (Prefix::isRowMajor && Prefix::Rows == kHigherBytes && Prefix::Cols == S::Cols),
                "THISTOGRAM of uint32_t takes a row-major prefix as wide as the source, with a row for each "
                "higher byte");
  count_bytes(TILESTITCH_CALL(THISTOGRAM), d.view_, s.view_, prefix.view_, static_cast<int>(kByte));
  return {};
}

}  // namespace pto

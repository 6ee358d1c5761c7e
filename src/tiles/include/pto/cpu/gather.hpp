// Gathers and scatters between Vec tiles.
#pragma once

#include <pto/cpu/move.hpp>

namespace tilestitch::tiles {

constexpr PerChip<TypeSet> kGatheredByPattern = {kFloating | kBFloat | kAny16 | kAny32,
                                                 kNumbers | kFloat8 | kHiFloat8};
constexpr PerChip<TypeSet> kSearchedForEqual = {kFloating | kInt32, kFloating | kIntegersTo32};
constexpr PerChip<TypeSet> kSearchedForGreater = {kFloating, kFloating | kIntegersTo32};
constexpr PerChip<TypeSet> kThresholdTypes = {kAny16 | kAny32, kUInt16 | kUInt32};
constexpr PerChip<bool> kThresholdsHaveSourceSize = {true, false};
constexpr PerChip<bool> kGatherTmpHasIndexType = {true, false};

// Which elements a mask pattern names: of each row, or else whole rows.
struct Pattern {
  pto::MaskPattern mask;
  bool of_rows;
};

struct Search {
  const TileView& thresholds;
  const TileView& counts;
  bool greater;  // Else equal.
  int first_index;
};

#pragma GCC visibility push(default)

void gather(const Instruction& instruction, const TileView& to, const TileView& from,
            const TileView& indices);
void gather_pattern(const Instruction& instruction, const TileView& to, const TileView& from,
                    Pattern pattern);
void gather_matches(const Instruction& instruction, const TileView& to, const TileView& from,
                    const Search& search);
void gather_blocks(const Instruction& instruction, const TileView& to, const TileView& from,
                   const TileView& offsets);
void scatter(const Instruction& instruction, const TileView& to, const TileView& from,
             const TileView& indices);
void scatter_pattern(const Instruction& instruction, const TileView& to, const TileView& from,
                     Pattern pattern);

#pragma GCC visibility pop

}  // namespace tilestitch::tiles

namespace pto {

template <class D, class S, class Indices, class Tmp, TileType = Tmp::Loc>
RecordEvent TGATHER(const D& d, const S& s, const Indices& indices, const Tmp& tmp, TILESTITCH_EVENTS) {
  using namespace ts::tiles;
  constexpr size_t kSize = sizeof(typename D::DType);
  static_assert(D::kFlat && S::kFlat && Indices::kFlat, "TGATHER takes Vec tiles, not boxed");
  static_assert(D::kType == S::kType, "TGATHER takes a source and a destination of one element type");
  TILESTITCH_TAKES(TGATHER, D);
  static_assert(Indices::kTypeBit & (kKernelIsa.gathers_all_types ? kAny16 | kAny32 : kAny32),
                "TGATHER takes 32-bit indices, on a5 also 16");
  TILESTITCH_CHIP_NEEDS(TGATHER, "is given 16-bit indices for 64-bit elements",
                        kSize < 8 || (Indices::kTypeBit & kAny32) != 0);
  TILESTITCH_CHIP_NEEDS(TGATHER, "is given a tmp of another element type than the indices",
                        !kGatherTmpHasIndexType[ts::kKernelChip] || Tmp::kType == Indices::kType);
  gather(kSize == 2 ? TILESTITCH_CALL_WITH(TGATHER, tmp) : TILESTITCH_CALL(TGATHER), d.view_, s.view_,
         indices.view_);
  return {};
}

template <class D, class S, MaskPattern kPattern = MaskPattern::P1111, auto kAxis = GatherAxis::GATHER_ROW>
RecordEvent TGATHER(const D& d, const S& s, TILESTITCH_EVENTS) {
  using namespace ts::tiles;
  constexpr TypeSet kTypes = kGatheredByPattern[ts::kKernelChip];
  constexpr bool kOfRows = kAxis == GatherAxis::GATHER_COL;
  static_assert(D::kPlain && S::kPlain, "TGATHER takes row-major Vec tiles, not boxed");
  static_assert(sizeof(typename D::DType) == sizeof(typename S::DType), "TGATHER takes elements of one size");
  static_assert(!kOfRows || (S::kTypeBit & kTypes & ~kAny64) != 0,
                "TGATHER with GATHER_COL does not take this element type on this chip: use a number of 16 or "
                "32 bits, on a5 also of 8");
  TILESTITCH_CHIP_NEEDS(TGATHER, "is given an element type that it does not take",
                        (D::kTypeBit & kTypes) != 0 && (S::kTypeBit & kTypes) != 0);
  gather_pattern(TILESTITCH_CALL(TGATHER), d.view_, s.view_, {kPattern, kOfRows});
  return {};
}

template <class D, class S, class Thresholds, class Counts, class Tmp, CmpMode kMode>
RecordEvent TGATHER(const D& d, const S& s, const Thresholds& thresholds, const Counts& counts,
                    const Tmp& tmp, int first_index, TILESTITCH_EVENTS) {
  using namespace ts::tiles;
  constexpr bool kGreater = kMode == CmpMode::GT;
  static_assert(kGreater || kMode == CmpMode::EQ, "TGATHER compares by GT or EQ");
  static_assert(D::kPlain && S::kPlain && Thresholds::kFlat && Counts::kFlat,
                "TGATHER takes Vec tiles, not boxed, and a row-major source and destination");
  static_assert((D::kTypeBit & kAny32) && (Counts::kTypeBit & kAny32),
                "TGATHER by comparison gives 32-bit indices and counts");
  static_assert(S::kTypeBit & (kGreater ? kSearchedForGreater : kSearchedForEqual)[ts::kKernelChip],
                "TGATHER does not compare this element type in this way on this chip: use float or half; "
                "a2a3 also takes int32_t with EQ, and a5 integers of up to 32 bits");
  static_assert(Thresholds::kTypeBit & kThresholdTypes[ts::kKernelChip],
                "TGATHER takes thresholds that are integers of 16 or 32 bits, on a5 unsigned");
  static_assert(!kThresholdsHaveSourceSize[ts::kKernelChip] || S::kTypeBit == kInt32 ||
                    sizeof(typename Thresholds::DType) == sizeof(typename S::DType),
                "TGATHER takes thresholds of the size of the source's elements on this chip");
  gather_matches(TILESTITCH_CALL_WITH(TGATHER, tmp), d.view_, s.view_,
                 {thresholds.view_, counts.view_, kGreater, first_index});
  return {};
}

template <class D, class S, class Offsets>
RecordEvent TGATHERB(const D& d, const S& s, const Offsets& offsets, TILESTITCH_EVENTS) {
  static_assert(D::kPlain && Offsets::kPlain && S::Loc == TileType::Vec,
                "TGATHERB takes Vec tiles, and a row-major destination and offsets, not boxed");
  static_assert(Offsets::kTypeBit & ts::tiles::kAny32, "TGATHERB takes 32-bit offsets");
  TILESTITCH_TAKES(TGATHERB, D);
  ts::tiles::gather_blocks(TILESTITCH_CALL(TGATHERB), d.view_, s.view_, offsets.view_);
  return {};
}

template <class D, class S, class Indices, TileType = Indices::Loc>
RecordEvent TSCATTER(const D& d, const S& s, const Indices& indices, TILESTITCH_EVENTS) {
  using namespace ts::tiles;
  static_assert(D::Loc == TileType::Vec && S::kFlat && Indices::kFlat,
                "TSCATTER takes Vec tiles, and a source and indices that are not boxed");
  static_assert(D::kType == S::kType, "TSCATTER takes a source and a destination of one element type");
  TILESTITCH_TAKES(TSCATTER, D);
  static_assert(Indices::kTypeBit & (sizeof(typename D::DType) <= 2 ? kAny16 : kAny32),
                "TSCATTER takes 16-bit indices for elements of up to 16 bits, and otherwise 32-bit indices");
  scatter(TILESTITCH_CALL(TSCATTER), d.view_, s.view_, indices.view_);
  return {};
}

template <MaskPattern kPattern = MaskPattern::P1111, auto kAxis = ScatterAxis::SCATTER_ROW, class D, class S>
RecordEvent TSCATTER(const D& d, const S& s, TILESTITCH_EVENTS) {
  if constexpr (kPattern == MaskPattern::P1111) {
    TMOV(d, s, site);
  } else {
    TILESTITCH_VECTORS(TSCATTER, D, S, S);
    ts::tiles::scatter_pattern(TILESTITCH_CALL(TSCATTER), d.view_, s.view_,
                               {kPattern, kAxis == ScatterAxis::SCATTER_COL});
  }
  return {};
}

}  // namespace pto

// Conversions between element types.
#pragma once

#include <pto/cpu/quantize.hpp>

namespace tilestitch::tiles {

// The types that TCVT makes from `from`.
constexpr TypeSet conversions(ChipId chip, Type from) {
  using Sets = PerChip<TypeSet>;
  switch (from) {
    case Type::Float32:
      return kBasic | kBFloat | kInt64 | Sets{0, kFloat8 | kHiFloat8}[chip];
    case Type::Float16:
      return kFloat | kAny8 | kInt16 | kInt32 | Sets{kInt4, kHiFloat8}[chip];
    case Type::BFloat16:
      return kFloat | kInt32 | Sets{0, kHalf | kFloat4}[chip];
    case Type::Int8:
      return kHalf | Sets{0, kInt16 | kInt32}[chip];
    case Type::UInt8:
      return kHalf | Sets{0, kUInt16}[chip];
    case Type::Int16:
      return kFloating | Sets{0, kUInt8 | kAny32}[chip];
    case Type::Int32:
      return kFloat | kInt16 | kInt64 | Sets{kHalf, kUInt8 | kUInt16}[chip];
    case Type::UInt32:
      return Sets{0, kUInt8 | kAny16}[chip];
    case Type::Int64:
      return kFloat | kInt32;
    case kE4M3:
    case kE5M2:
    case Type::HiFloat8:
      return Sets{0, kFloat}[chip];
    case kE2M1:
    case kE1M2:
      return Sets{0, kBFloat}[chip];
    case Type::Int4x2:
      return Sets{kHalf, 0}[chip];
    default:
      return 0;
  }
}

// With those that an earlier release took, which still run and are reported.
constexpr TypeSet tolerated_conversions(ChipId chip, Type from) {
  TypeSet more = 0;
  if (from == Type::Float16) more = kBFloat;
  if (from == Type::Int8 || from == Type::UInt8) more = kAny16 | kAny32;
  if (from == Type::Int16) more = kAny8;
  if (from == Type::Int32) more = kAny8 | kHalf;
  if (from == Type::UInt16 || from == Type::UInt32) more = kIntegersTo32;
  return conversions(chip, from) | PerChip<TypeSet>{0, more}[chip];
}

// The few pairs that keep the low bits unless told otherwise.
constexpr pto::SaturationMode usual_saturation(Type to, Type from) {
  const bool wraps = (from == Type::Float16 && (only(to) & kAny8) != 0) ||
                     (to == Type::Int16 && (only(from) & (kFloating | kInt32)) != 0) ||
                     (to == Type::Int32 && from == Type::Int64);
  return wraps ? pto::SaturationMode::OFF : pto::SaturationMode::ON;
}

struct Cast {
  pto::RoundMode round;
  pto::SaturationMode saturation;
  bool sets_control;
  bool whole_rows;  // The types of both tiles say that every column is valid.
};

#pragma GCC visibility push(default)

void convert(const Instruction& instruction, const TileView& to, const TileView& from, Cast cast);

#pragma GCC visibility pop

template <bool kSetsControl, class D, class S>
pto::RecordEvent cast(const D& d, const S& s, const TileView* tmp, pto::RoundMode round,
                      pto::SaturationMode saturation, CallSite site) {
  static_assert(D::kFlat && S::kFlat && D::kOrder == S::kOrder,
                "TCVT takes Vec tiles of one layout, not boxed");
  static_assert((D::kTypeBit & tolerated_conversions(kKernelChip, S::kType)) != 0,
                "TCVT cannot convert between these element types on this chip");
  TILESTITCH_CHIP_NEEDS(TCVT, "is given a pair of element types that it does not convert",
                        (D::kTypeBit & conversions(kKernelChip, S::kType)) != 0);
  convert({"TCVT", site, Opcode::TCVT, tmp}, d.view_, s.view_,
          {round, saturation, kSetsControl, D::ValidCol == D::Cols && S::ValidCol == S::Cols});
  return {};
}

}  // namespace tilestitch::tiles

namespace pto {

template <bool kSetsControl = true, class D, class S>
RecordEvent TCVT(const D& d, const S& s, RoundMode round, SaturationMode saturation, TILESTITCH_EVENTS) {
  return ts::tiles::cast<kSetsControl>(d, s, nullptr, round, saturation, site);
}

template <bool kSetsControl = true, class D, class S>
RecordEvent TCVT(const D& d, const S& s, RoundMode round, TILESTITCH_EVENTS, ts::tiles::SiteOrEvent = {}) {
  constexpr SaturationMode kUsual = ts::tiles::usual_saturation(D::kType, S::kType);
  return ts::tiles::cast<kSetsControl>(d, s, nullptr, round, kUsual, site);
}

template <bool kSetsControl = true, class D, class S, class Tmp, TileType = Tmp::Loc>
RecordEvent TCVT(const D& d, const S& s, const Tmp& tmp, RoundMode round, SaturationMode saturation,
                 TILESTITCH_EVENTS) {
  return ts::tiles::cast<kSetsControl>(d, s, &tmp.view_, round, saturation, site);
}

template <bool kSetsControl = true, class D, class S, class Tmp, TileType = Tmp::Loc>
RecordEvent TCVT(const D& d, const S& s, const Tmp& tmp, RoundMode round, TILESTITCH_EVENTS) {
  constexpr SaturationMode kUsual = ts::tiles::usual_saturation(D::kType, S::kType);
  return ts::tiles::cast<kSetsControl>(d, s, &tmp.view_, round, kUsual, site);
}

}  // namespace pto

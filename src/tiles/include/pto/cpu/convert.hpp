// Conversions between element types.
#pragma once

#include <pto/cpu/event.hpp>
#include <pto/cpu/tile.hpp>

namespace tilestitch::tiles {

// The types that TCVT makes from `from`.
constexpr TypeSet conversions(Type from) {
  const TypeSet more = kKernelIsa.extra_conversions ? kAny8 | kAny16 | kAny32 | kFloating | kBFloat : 0;
  switch (from) {
    case Type::Float32:
      return kFloating | kBFloat | kInt16 | kInt32 | kInt64;
    case Type::Float16:
      return kFloat | kAny8 | kInt16 | kInt32 | (more & kBFloat);
    case Type::BFloat16:
      return kFloat | kInt32 | (more & kHalf);
    case Type::Int8:
    case Type::UInt8:
      return kHalf | (more & (kAny16 | kAny32));
    case Type::Int16:
      return kFloating | (more & (kAny8 | kAny32));
    case Type::Int32:
      return kFloating | kInt16 | kInt64 | (more & (kAny8 | kAny16));
    case Type::UInt16:
    case Type::UInt32:
      return more & (kAny8 | kAny16 | kAny32);
    case Type::Int64:
      return kFloat | kInt32;
    default:
      return 0;
  }
}

#pragma GCC visibility push(default)

void convert(const Instruction& instruction, const TileView& to, const TileView& from, pto::RoundMode round,
             pto::SaturationMode saturation);

#pragma GCC visibility pop

}  // namespace tilestitch::tiles

namespace pto {

// OFF, the default, counts only for the few pairs of types that can keep the low bits. The rest saturate.
template <bool = true, class D, class S>
RecordEvent TCVT(const D& d, const S& s, RoundMode round, SaturationMode saturation = SaturationMode::OFF,
                 TILESTITCH_EVENTS) {
  static_assert(D::kFlat && S::kFlat && D::kOrder == S::kOrder,
                "TCVT takes Vec tiles of one layout, not boxed");
  static_assert((D::kTypeBit & ts::tiles::conversions(S::kType)) != 0,
                "TCVT cannot convert between these element types on this chip");
  ts::tiles::convert(TILESTITCH_CALL(TCVT), d.view_, s.view_, round, saturation);
  return {};
}

template <bool = true, class D, class S, class Tmp, TileType = Tmp::Loc>
RecordEvent TCVT(const D& d, const S& s, const Tmp& /*tmp*/, RoundMode round,
                 SaturationMode saturation = SaturationMode::OFF, TILESTITCH_EVENTS) {
  return TCVT(d, s, round, saturation, site);
}

// Events straight after the rounding mode.
template <bool = true, class D, class S, class First, pipe_t = First::dstPipe>
RecordEvent TCVT(const D& d, const S& s, RoundMode round, First& event, TILESTITCH_EVENTS) {
  event.Wait(site);
  return TCVT(d, s, round, SaturationMode::OFF, site);
}

}  // namespace pto

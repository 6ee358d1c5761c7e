// The settings of the fixed-function pipe, through which results leave the Acc buffer.
#pragma once

#include <pto/cpu/event.hpp>
#include <pto/cpu/tile.hpp>

namespace tilestitch::tiles {

// Built into the device compiler. One that begins with V takes a scale for each column.
namespace built_in {
// clang-format off
enum QuantMode_t : uint8_t {
  NoQuant, F322F16, F322BF16,
  DEQF16, REQ8, SHIFTS322S16, QS322BF16_PRE, QF322B8_PRE, QF322F16_PRE, QF322BF16_PRE, QF322F32_PRE,
  QF322FP8_PRE, QF322HIF8_PRE,
  VDEQF16, VREQ8, VSHIFTS322S16, VQS322BF16_PRE, VQF322B8_PRE, VQF322F16_PRE, VQF322BF16_PRE, VQF322F32_PRE,
  VQF322FP8_PRE, VQF322HIF8_PRE,
};
// clang-format on
}  // namespace built_in

constexpr Drain::Scale scale_of(built_in::QuantMode_t mode) {
  return mode < built_in::DEQF16    ? Drain::Unscaled
         : mode < built_in::VDEQF16 ? Drain::Scalar
                                    : Drain::PerColumn;
}

// What a mode makes of elements of type `from`.
constexpr Type result_of(built_in::QuantMode_t mode, Type from) {
  constexpr Type kScaled[] = {Type::Float16, Type::Int8,     Type::Int16,   Type::BFloat16, Type::Int8,
                              Type::Float16, Type::BFloat16, Type::Float32, kE4M3,          Type::HiFloat8};
  const Type unscaled[] = {from, Type::Float16, Type::BFloat16};
  return mode < built_in::DEQF16 ? unscaled[mode] : kScaled[(mode - built_in::DEQF16) % 10];
}

#pragma GCC visibility push(default)

// The core keeps both until they are set again.
void set_quant_scalar(uint64_t word);
void set_quant_columns(const Instruction& instruction, const TileView& columns);

#pragma GCC visibility pop

}  // namespace tilestitch::tiles

namespace pto {

enum ClipReluMode_t : uint8_t { NOCLIP_RELU, CLIP_RELU };
enum class LayoutMode_t : uint8_t { NZ2NZ, NZ2ND, NZ2DN };

template <LayoutMode_t kLayout = LayoutMode_t::NZ2ND,
          ts::tiles::built_in::QuantMode_t kQuant = ts::tiles::built_in::NoQuant,
          ReluPreMode kRelu = ReluPreMode::NoRelu, STPhase kPhase = STPhase::Unspecified, uint8_t kLane = 0,
          AtomicType kAtomic = AtomicType::AtomicNone, ClipReluMode_t kClip = NOCLIP_RELU,
          bool kSplitsChannels = false>
struct FixpipeParams {
  static constexpr LayoutMode_t LayoutMode = kLayout;
  static constexpr auto QuantPre = kQuant;
  static constexpr ReluPreMode ReluMode = kRelu;
  static constexpr STPhase Phase = kPhase;
  static constexpr uint8_t SubBlockId = kLane;
  static constexpr AtomicType AtomicT = kAtomic;
  static constexpr ClipReluMode_t ClipReluMode = kClip;
  static constexpr bool IsChannelSplit = kSplitsChannels;
};

template <class Result>
RecordEvent SET_QUANT_SCALAR(float scale, [[maybe_unused]] TILESTITCH_EVENTS) {
  constexpr uint64_t kSigned = uint64_t{std::is_same_v<Result, int8_t>} << 46;
  ts::tiles::set_quant_scalar(__builtin_bit_cast(uint32_t, scale) | kSigned);
  return {};
}

template <class Scales>
RecordEvent SET_QUANT_VECTOR(Scales& scales, TILESTITCH_EVENTS) {
  static_assert(Scales::Loc == TileType::Scaling, "SET_QUANT_VECTOR takes a Scaling tile");
  TILESTITCH_TAKES(SET_QUANT_VECTOR, Scales);
  ts::tiles::set_quant_columns(TILESTITCH_CALL(SET_QUANT_VECTOR), scales.view_);
  return {};
}

}  // namespace pto

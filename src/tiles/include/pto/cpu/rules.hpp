// What the instructions share: the chip, sets of element types, and the compile-time checks. Private.
#pragma once

#include <pto/cpu/library.hpp>

namespace tilestitch::tiles {

constexpr Chip::Isa kKernelIsa = chip_of(kKernelChip).isa;

template <class T>
inline constexpr Type kTypeOf = detail::element_of<T>();
template <>
inline constexpr Type kTypeOf<float8_e4m3_t> = kE4M3;
template <>
inline constexpr Type kTypeOf<float8_e5m2_t> = kE5M2;
template <>
inline constexpr Type kTypeOf<float8_e8m0_t> = kE8M0;
template <>
inline constexpr Type kTypeOf<float4_e2m1x2_t> = kE2M1;

using TypeSet = uint32_t;

constexpr TypeSet only(Type type) {
  return 1U << static_cast<int>(type);
}

constexpr TypeSet kFloat = only(Type::Float32);
constexpr TypeSet kHalf = only(Type::Float16);
constexpr TypeSet kBFloat = only(Type::BFloat16);
constexpr TypeSet kInt8 = only(Type::Int8);
constexpr TypeSet kInt16 = only(Type::Int16);
constexpr TypeSet kInt32 = only(Type::Int32);
constexpr TypeSet kInt64 = only(Type::Int64);
constexpr TypeSet kAny8 = kInt8 | only(Type::UInt8);
constexpr TypeSet kAny16 = kInt16 | only(Type::UInt16);
constexpr TypeSet kAny32 = kInt32 | only(Type::UInt32);
constexpr TypeSet kAny64 = kInt64 | only(Type::UInt64);
constexpr TypeSet kFloat8 = only(kE4M3) | only(kE5M2);

constexpr TypeSet kFloating = kFloat | kHalf;
constexpr TypeSet kIntegers = kAny8 | kAny16 | kAny32 | (kKernelIsa.all_arithmetic_types ? kAny64 : 0);
constexpr TypeSet kArithmetic =
    kFloating | (kKernelIsa.all_arithmetic_types ? kBFloat | kIntegers : kInt16 | kInt32);
constexpr TypeSet kDivisible = kKernelIsa.all_arithmetic_types ? kArithmetic : kFloating;
constexpr TypeSet kSigned =
    kFloating | (kKernelIsa.all_arithmetic_types ? kBFloat | kInt8 | kInt16 | kInt32 | kInt64 : 0);
constexpr TypeSet kMovable = kFloating | kBFloat | kIntegers | kFloat8 | only(kE8M0) | only(Type::Bool);

// The bytes of a buffer.
constexpr int capacity(pto::TileType location, ChipId chip) {
  return chip_of(chip).buffer_kib[static_cast<int>(location)] * 1024;
}

// A tile may begin anywhere below this and be this large. Only the checker holds it to the chip's capacity.
constexpr int address_limit(pto::TileType location) {
  return location == pto::TileType::Left || location == pto::TileType::Right ? 1 << 18 : 1 << 20;
}

}  // namespace tilestitch::tiles

// The last parameter of every instruction, which takes the position of the call.
#define TILESTITCH_HERE ts::tiles::CallSite site = {__builtin_FILE(), __builtin_LINE(), ts::kKernelChip}

#define TILESTITCH_TAKES(name, types, Operand) \
  static_assert((Operand::kTypeBit & (types)) != 0, #name " does not take this element type on this chip")

// The common case: row-major Vec tiles of one element type.
#define TILESTITCH_VECTORS(name, types, D, A, B)                                                     \
  static_assert(D::kPlain && A::kPlain && B::kPlain, #name " takes row-major Vec tiles, not boxed"); \
  static_assert(D::kTypeBit == A::kTypeBit && D::kTypeBit == B::kTypeBit,                            \
                #name " takes tiles of one element type");                                           \
  TILESTITCH_TAKES(name, types, D)

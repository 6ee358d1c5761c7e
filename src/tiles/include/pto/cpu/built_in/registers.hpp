// The vector intrinsics of a5, which work on registers of 256 bytes, under a predicate.
#pragma once

#include <pto/cpu/built_in/moves.hpp>

namespace tilestitch::tiles {

constexpr int kRegisterBytes = 256;

// Kernels cast references between registers of different types.
struct [[gnu::may_alias]] Register {
  uint8_t bytes[kRegisterBytes] = {};
};

template <class T>
struct [[gnu::may_alias]] RegisterOf : Register {};

// A lane is active if its first byte is.
struct Predicate {
  bool active[kRegisterBytes] = {};
};

// How a load or a store arranges the lanes.
struct Distribution {
  enum Kind : uint8_t {
    Plain,
    Unaligned,
    Broadcast,     // One element to every lane.
    ToBlocks,      // Each of eight elements to a block.
    Deinterleave,  // The even elements to one register, and the odd ones to another.
    Pack,          // The low half of each lane.
  };

  Kind kind;
  int size;  // Of a lane.
};

enum class LaneOp : uint8_t { Add, Sub, Mul, Max, Min, And, Or, Xor, ShiftLeft, ShiftRight };

#pragma GCC visibility push(default)
Predicate first_lanes(int64_t count, int size) noexcept;
void load_registers(const Instruction& instruction, Register& to, Register* odd, uint64_t from,
                    Distribution how);
void store_register(const Instruction& instruction, uint64_t to, const Register& from, Distribution how,
                    const Predicate& lanes);

// Inactive lanes become 0.
void fill_lanes(Register& to, const void* element, int size, const Predicate& lanes) noexcept;
void combine_lanes(LaneOp op, Type type, Register& to, Register a, Register b,
                   const Predicate& lanes) noexcept;
void reduce_blocks(LaneOp op, Type type, Register& to, Register from, const Predicate& lanes) noexcept;
void narrow_lanes(Register& to, Type type, Register from, int part, const Predicate& lanes);

void deinterleave_lanes(Register& even, Register& odd, Register first, Register second, int size) noexcept;
void select_lanes(Register& to, Register from, Register indices, int size) noexcept;
#pragma GCC visibility pop

}  // namespace tilestitch::tiles

#define __VEC_SCOPE__

namespace tilestitch::tiles::built_in {

inline constexpr int CCE_VL = kRegisterBytes;

using vector_bool = Predicate;
using vector_s8 = RegisterOf<int8_t>;
using vector_u8 = RegisterOf<uint8_t>;
using vector_s16 = RegisterOf<int16_t>;
using vector_u16 = RegisterOf<uint16_t>;
using vector_s32 = RegisterOf<int32_t>;
using vector_u32 = RegisterOf<uint32_t>;
using vector_f16 = RegisterOf<half>;
using vector_bf16 = RegisterOf<bfloat16_t>;
using vector_f32 = RegisterOf<float>;
using vector_f4e2m1x2 = RegisterOf<float4_e2m1x2_t>;
using vector_f4e1m2x2 = RegisterOf<float4_e1m2x2_t>;

// An unaligned load needs no state here.
struct vector_align {};

inline constexpr Distribution NORM = {Distribution::Plain, 1}, NORM_B8 = {Distribution::Plain, 1},
                              NORM_B16 = {Distribution::Plain, 2}, NORM_B32 = {Distribution::Plain, 4},
                              BRC_B8 = {Distribution::Broadcast, 1}, BRC_B16 = {Distribution::Broadcast, 2},
                              BRC_B32 = {Distribution::Broadcast, 4}, E2B_B16 = {Distribution::ToBlocks, 2},
                              E2B_B32 = {Distribution::ToBlocks, 4},
                              DINTLV_B8 = {Distribution::Deinterleave, 1},
                              DINTLV_B16 = {Distribution::Deinterleave, 2},
                              DINTLV_B32 = {Distribution::Deinterleave, 4}, PK_B16 = {Distribution::Pack, 2},
                              PK_B32 = {Distribution::Pack, 4};

// Only the choices that are supported have names.
enum InactiveLanes : uint8_t { MODE_ZEROING };
enum LaneOrder : uint8_t { INC_ORDER };
enum LaneRounding : uint8_t { ROUND_R };
enum LanePart : uint8_t { PART_P0, PART_P1, PART_P2, PART_P3 };
enum CountUpdate : uint8_t { POST_UPDATE };
enum MemoryOrder : uint8_t { VV_ALL, VST_VLD, VLD_VST, VST_VST };
// clang-format off
enum LanePattern : uint16_t {
  PAT_ALLF, PAT_VL1, PAT_VL2, PAT_VL3, PAT_VL4, PAT_VL8 = 8, PAT_VL16 = 16, PAT_VL32 = 32, PAT_VL64 = 64,
  PAT_VL128 = 128, PAT_ALL = 256,
};
// clang-format on

inline void mem_bar(MemoryOrder /*order*/) {}

// plt takes the lanes that it makes active off `count`.
#define TILESTITCH_PREDICATES(bits)                                                     \
  inline Predicate pset_b##bits(LanePattern pattern) {                                  \
    return first_lanes(pattern, (bits) / 8);                                            \
  }                                                                                     \
  inline Predicate plt_b##bits(uint32_t& count, CountUpdate /*update*/) {               \
    const uint32_t before = count;                                                      \
    count -= count < 8 * kRegisterBytes / (bits) ? count : 8 * kRegisterBytes / (bits); \
    return first_lanes(before, (bits) / 8);                                             \
  }

TILESTITCH_PREDICATES(8)
TILESTITCH_PREDICATES(16)
TILESTITCH_PREDICATES(32)

template <class T>
void vlds(Register& to, T* from, int64_t offset, Distribution how, TILESTITCH_HERE) {
  load_registers({"vlds", site}, to, nullptr, (uint64_t)from + offset * sizeof(T), how);
}

template <class T>
void vlds(Register& even, Register& odd, T* from, int64_t offset, Distribution how, TILESTITCH_HERE) {
  load_registers({"vlds", site}, even, &odd, (uint64_t)from + offset * sizeof(T), how);
}

inline void vldas(vector_align& /*state*/, Address /*from*/) {}

inline void vldus(Register& to, vector_align& /*state*/, Address from, TILESTITCH_HERE) {
  load_registers({"vldus", site}, to, nullptr, from.value, {Distribution::Unaligned, 1});
}

template <class T>
void vsts(const Register& from, T* to, int64_t offset, Distribution how, const Predicate& lanes,
          TILESTITCH_HERE) {
  store_register({"vsts", site}, (uint64_t)to + offset * sizeof(T), from, how, lanes);
}

template <class T, class Value>
void vdup(RegisterOf<T>& to, Value value, const Predicate& lanes, InactiveLanes /*inactive*/) {
  const T element = static_cast<T>(value);
  fill_lanes(to, &element, sizeof element, lanes);
}

template <class T, class Value>
void vci(RegisterOf<T>& to, Value first, LaneOrder /*order*/ = INC_ORDER) {
  for (size_t lane = 0; lane < kRegisterBytes / sizeof(T); ++lane) {
    const T element = static_cast<T>(first + static_cast<int>(lane));
    __builtin_memcpy(to.bytes + lane * sizeof(T), &element, sizeof(T));
  }
}

#define TILESTITCH_ON_REGISTERS(name, op)                                                              \
  template <class T>                                                                                   \
  void name(RegisterOf<T>& to, const RegisterOf<T>& a, const RegisterOf<T>& b, const Predicate& lanes, \
            InactiveLanes /*inactive*/ = MODE_ZEROING) {                                               \
    combine_lanes(LaneOp::op, kTypeOf<T>, to, a, b, lanes);                                            \
  }
#define TILESTITCH_WITH_SCALAR(name, op)                                                    \
  template <class T, class Value>                                                           \
  void name(RegisterOf<T>& to, const RegisterOf<T>& a, Value value, const Predicate& lanes, \
            InactiveLanes inactive = MODE_ZEROING) {                                        \
    RegisterOf<T> b;                                                                        \
    vdup(b, value, lanes, inactive);                                                        \
    combine_lanes(LaneOp::op, kTypeOf<T>, to, a, b, lanes);                                 \
  }

TILESTITCH_ON_REGISTERS(vadd, Add)
TILESTITCH_ON_REGISTERS(vsub, Sub)
TILESTITCH_ON_REGISTERS(vmul, Mul)
TILESTITCH_ON_REGISTERS(vmax, Max)
TILESTITCH_ON_REGISTERS(vmin, Min)
TILESTITCH_ON_REGISTERS(vand, And)
TILESTITCH_ON_REGISTERS(vor, Or)
TILESTITCH_ON_REGISTERS(vxor, Xor)
TILESTITCH_WITH_SCALAR(vadds, Add)
TILESTITCH_WITH_SCALAR(vmuls, Mul)
TILESTITCH_WITH_SCALAR(vmaxs, Max)
TILESTITCH_WITH_SCALAR(vmins, Min)
TILESTITCH_WITH_SCALAR(vshls, ShiftLeft)
TILESTITCH_WITH_SCALAR(vshrs, ShiftRight)

#undef TILESTITCH_PREDICATES
#undef TILESTITCH_ON_REGISTERS
#undef TILESTITCH_WITH_SCALAR

// The first eight lanes get the maxima of the eight blocks.
template <class T>
void vcgmax(RegisterOf<T>& to, const RegisterOf<T>& from, const Predicate& lanes,
            InactiveLanes /*inactive*/ = MODE_ZEROING) {
  reduce_blocks(LaneOp::Max, kTypeOf<T>, to, from, lanes);
}

template <class T>
void vdintlv(RegisterOf<T>& even, RegisterOf<T>& odd, const RegisterOf<T>& first,
             const RegisterOf<T>& second) {
  deinterleave_lanes(even, odd, first, second, sizeof(T));
}

template <class T, class Index>
void vselr(RegisterOf<T>& to, const RegisterOf<T>& from, const RegisterOf<Index>& indices) {
  static_assert(std::is_integral_v<Index> && sizeof(Index) == sizeof(T),
                "vselr takes indices as wide as its elements");
  select_lanes(to, from, indices, sizeof(T));
}

// Each pair of lanes becomes byte `part` of its four.
template <class T>
void vcvt(RegisterOf<T>& to, const RegisterOf<bfloat16_t>& from, const Predicate& lanes,
          LaneRounding /*rounding*/, LanePart part) {
  static_assert((only(kTypeOf<T>) & kFloat4) != 0, "vcvt is supported only from bfloat16_t to a 4-bit float");
  narrow_lanes(to, kTypeOf<T>, from, part, lanes);
}

}  // namespace tilestitch::tiles::built_in

namespace pto {

template <class T>
using RegTensor = ts::tiles::RegisterOf<T>;
using MaskReg = ts::tiles::Predicate;
using UnalignReg = ts::tiles::built_in::vector_align;

template <class T>
MaskReg CreatePredicate(uint32_t& count) {
  using namespace ts::tiles::built_in;
  return (sizeof(T) == 1 ? plt_b8 : sizeof(T) == 2 ? plt_b16 : plt_b32)(count, POST_UPDATE);
}

}  // namespace pto

// What the instructions share: the chip, and the compile-time checks. Private.
#pragma once

#include <pto/cpu/library.hpp>
#include <pto/cpu/table.hpp>

namespace tilestitch::tiles {

constexpr Chip::Isa kKernelIsa = chip_of(kKernelChip).isa;

// The element types with which an instruction compiles for the kernel's chip.
constexpr TypeSet compiles_with(Opcode opcode) {
  return row_of(opcode).types[kKernelChip] | row_of(opcode).tolerated[kKernelChip];
}

}  // namespace tilestitch::tiles

// The last parameter of every instruction, which takes the position of the call.
#define TILESTITCH_HERE ts::tiles::CallSite site = {__builtin_FILE(), __builtin_LINE(), ts::kKernelChip}

// This call, for the library.
#define TILESTITCH_CALL(name) (ts::tiles::Instruction{#name, site, ts::tiles::Opcode::name})
#define TILESTITCH_CALL_WITH(name, tmp) \
  (ts::tiles::Instruction{#name, site, ts::tiles::Opcode::name, &(tmp).view_})

// A static check of the chip's header that an earlier release lacked, and that so must not stop the compile.
#define TILESTITCH_CHIP_NEEDS(name, fault, ...) \
  if constexpr (!(__VA_ARGS__)) ts::tiles::refused_by_chip(TILESTITCH_CALL(name), fault)

// Holds the main operand to the element types of the instruction's row.
#define TILESTITCH_TAKES(name, Operand)                                                           \
  static_assert(Operand::kTypeBit != 0 && ts::tiles::compiles_with(ts::tiles::Opcode::name) != 0, \
                #name " is not an instruction of this chip");                                     \
  static_assert((Operand::kTypeBit & ts::tiles::compiles_with(ts::tiles::Opcode::name)) != 0,     \
                #name " does not take this element type on this chip");                           \
  TILESTITCH_CHIP_NEEDS(                                                                          \
      name, "is given an element type that it does not take",                                     \
      (Operand::kTypeBit & ts::tiles::row_of(ts::tiles::Opcode::name).types[ts::kKernelChip]) != 0)

// The common case: row-major Vec tiles of one element type.
#define TILESTITCH_VECTORS(name, D, A, B)                                                            \
  static_assert(D::kPlain && A::kPlain && B::kPlain, #name " takes row-major Vec tiles, not boxed"); \
  static_assert(D::kTypeBit == A::kTypeBit && D::kTypeBit == B::kTypeBit,                            \
                #name " takes tiles of one element type");                                           \
  TILESTITCH_TAKES(name, D)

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

// Every kernel parses the macros below once for each instruction, so what they can leave to a template is
// here.

template <Opcode kOpcode>
struct ToleratedType {
  static void report(const CallSite& site) {
    constexpr const char* kName = row_of(kOpcode).name;
    refused_by_chip({kName, site}, "is given an element type that it does not take");
  }
};

struct TakenType {
  static void report(const CallSite& /*site*/) {}
};

template <Opcode kOpcode, class Operand>
struct TypeRule : std::conditional_t<(Operand::kTypeBit & row_of(kOpcode).types[kKernelChip]) != 0, TakenType,
                                     ToleratedType<kOpcode>> {
  static_assert(compiles_with(kOpcode) != 0, "this chip lacks this instruction");
  static constexpr bool kCompiles = (Operand::kTypeBit & compiles_with(kOpcode)) != 0;
};

template <class... Tiles>
constexpr bool kAllPlain = (Tiles::kPlain && ...);
template <class First, class... Others>
constexpr bool kOneType = ((First::kType == Others::kType) && ...);
template <class First, class... Others>
constexpr bool kAlikeAndFlat =
    First::kFlat && ((Others::kFlat && First::kOrder == Others::kOrder) && ...) && kOneType<First, Others...>;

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
#define TILESTITCH_TAKES(name, Operand)                                           \
  static_assert(ts::tiles::TypeRule<ts::tiles::Opcode::name, Operand>::kCompiles, \
                #name " does not take this element type on this chip");           \
  ts::tiles::TypeRule<ts::tiles::Opcode::name, Operand>::report(site)

// The common case: row-major Vec tiles of one element type.
#define TILESTITCH_VECTORS(name, D, A, B)                                                      \
  static_assert(ts::tiles::kAllPlain<D, A, B>, #name " takes row-major Vec tiles, not boxed"); \
  static_assert(ts::tiles::kOneType<D, A, B>, #name " takes tiles of one element type");       \
  TILESTITCH_TAKES(name, D)

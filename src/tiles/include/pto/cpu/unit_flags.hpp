// The flags in the Acc buffer, through which an AccPhase and an STPhase order a product and its store.
// Private.
#pragma once

#include <pto/cpu/operands.hpp>

namespace tilestitch::tiles {

#pragma GCC visibility push(default)

// Each follows an instruction that has a phase. A product waits for clear flags, and a final one sets them.
// What drains its result waits for set flags, and a final one clears them.
void product_with_phase(const Instruction& instruction, const TileView& result, int rows, int cols,
                        bool is_final);
void drain_with_phase(const Instruction& instruction, const TileView& result, bool is_final);

#pragma GCC visibility pop

template <pto::AccPhase kPhase>
void use_unit_flags(const Instruction& instruction, const TileView& c, const TileView& a, const TileView& b) {
  if constexpr (kPhase != pto::AccPhase::Unspecified) {
    if (a.valid_cols > 0)
      product_with_phase(instruction, c, a.valid_rows, b.valid_cols, kPhase == pto::AccPhase::Final);
  }
}

template <pto::STPhase kPhase>
void use_unit_flags(const Instruction& instruction, const TileView& result) {
  if constexpr (kPhase != pto::STPhase::Unspecified)
    drain_with_phase(instruction, result, kPhase == pto::STPhase::Final);
}

}  // namespace tilestitch::tiles

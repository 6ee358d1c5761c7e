// The mask of the raw vector intrinsics, and the tile instructions that it would spoil.
#include <pto/cpu/table.hpp>

#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {

void set_mask_mode(bool counts) noexcept {
  VectorMask& mask = this_core().state.mask;
  mask.counts = counts;
  mask.is_left_counting = false;
}

// Most instructions set the mode that they need, but TCVT does not.
void check_mask_mode(const Instruction& instruction, pipe_t pipe) {
  if (instruction.opcode == Opcode::None || (pipe != kUsualPipe ? pipe : instruction.row().pipe) != PIPE_V)
    return;
  VectorMask& mask = this_core().state.mask;
  if (mask.counts)
    fail(instruction, "runs after set_mask_count, which would change its result. Call set_mask_norm first");
  mask.is_left_counting = false;
  if (instruction.opcode != Opcode::TCVT) return;
  report({Rule::Operand, instruction, mask.left_at},
         "takes its mask for a count on {}, because TCI at {} leaves it so, and may run past its tiles. Call "
         "set_mask_norm() and set_vector_mask(-1, -1) between them",
         instruction.chip().name, position(mask.left_at));
}

void set_mask(uint64_t high, uint64_t low) noexcept {
  VectorMask& mask = this_core().state.mask;
  mask.high = high;
  mask.low = low;
}

}  // namespace tilestitch::tiles

#include "tiles/instructions/cube/unit_flags.h"

#include <pto/cpu/unit_flags.hpp>

#include "tiles/instructions/cube/accumulator.h"

namespace tilestitch::tiles {
namespace {

void report_endless_drain(const Instruction& instruction, const AccBox& last) {
  const std::string product =
      last.product != nullptr ? fmt::format("{} at {}", last.product, position(last.site)) : "the product";
  report({Rule::Flag, instruction, last.site},
         "waits for a unit flag that is not set, so the core would hang. Give {} AccPhase::Final, and clear "
         "each part of its result only once, with STPhase::Final",
         product);
}

}  // namespace

void product_with_phase(const Instruction& instruction, const TileView& result, int rows, int cols,
                        bool is_final) {
  if (rows == 0 || cols == 0) return;
  std::vector<AccBox>& flags = this_core().state.unit_flags;
  const int first = first_box(result);
  const int count = boxes_in(rows) * boxes_in(cols);
  for (int index = first; index < first + count; ++index) {
    const AccBox setter = box_at(flags, index);
    if (setter.product == nullptr) continue;
    report({Rule::Flag, instruction, setter.site},
           "waits for the unit flag that {} at {} set, so the core would hang. Drain all of that result with "
           "STPhase::Final first, or give that product AccPhase::Partial",
           setter.product, position(setter.site));
    break;
  }
  if (is_final) note_boxes(flags, first, count, {instruction.name, instruction.site});
}

void drain_with_phase(const Instruction& instruction, const TileView& result, bool is_final) {
  if (is_empty(result) || result.data == nullptr) return;
  KernelState& state = this_core().state;
  const int first = first_box(result);
  // Another pitch than the product's has been reported as that.
  const int pitch = boxes_in(std::max(box_at(state.products, first).rows, result.valid_rows));
  for (int strip = 0; strip < boxes_in(result.valid_cols); ++strip) {
    for (int box = 0; box < boxes_in(result.valid_rows); ++box) {
      const int index = first + strip * pitch + box;
      if (box_at(state.unit_flags, index).product == nullptr)
        return report_endless_drain(instruction, box_at(state.products, index));
      if (is_final) state.unit_flags[index] = {};
    }
  }
}

void check_unit_flags_clear() {
  for (const AccBox& setter : this_core().state.unit_flags) {
    if (setter.product == nullptr) continue;
    return object(
        Rule::Flag, {setter.product, setter.site},
        "sets a unit flag that is still set when the kernel ends, so a later kernel's product would "
        "hang. Drain all of its result with STPhase::Final");
  }
}

}  // namespace tilestitch::tiles

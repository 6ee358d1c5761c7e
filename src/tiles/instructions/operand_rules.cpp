// What an instruction's row says of its work tile, of overlap, and of the flags and barriers within it.
#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {

void check_operands(const Instruction& /*instruction*/, std::initializer_list<TileAccess> /*accesses*/) {}

void describe_syncs(const Instruction& /*instruction*/, std::initializer_list<TileAccess> /*accesses*/,
                    CoreMonitor& /*monitor*/) {}

// The chip takes only the address of tmp, so its valid size may be anything.
void spoil_tmp(const Instruction& instruction, std::initializer_list<TileAccess> /*accesses*/,
               CoreMonitor& monitor) {
  const TileView* const tmp = instruction.tmp;
  if (tmp == nullptr || tmp->data == nullptr || !instruction.row().spoils_tmp[instruction.site.chip]) return;
  monitor.access_tile({tmp, TileAccess::Destroy, std::clamp(tmp->valid_rows, 0, tmp->rows),
                       std::clamp(tmp->valid_cols, 0, tmp->cols)});
}

}  // namespace tilestitch::tiles

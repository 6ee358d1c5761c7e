// What an instruction's row says of its work tile, of overlap, and of the flags and barriers within it.
#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {

void check_operands(const Instruction& /*instruction*/, std::initializer_list<TileAccess> /*accesses*/,
                    Variant /*variant*/) {}

void describe(const Instruction& instruction, pipe_t pipe, std::initializer_list<TileAccess> accesses,
              Variant /*variant*/, CoreMonitor& monitor) {
  monitor.issue(instruction, pipe);
  for (const TileAccess& access : accesses) {
    if (access.tile != nullptr && access.use == TileAccess::Read) monitor.access_tile(access);
  }
  const TileView* const tmp = instruction.tmp;
  if (tmp != nullptr && tmp->data != nullptr && instruction.row().spoils_tmp[instruction.site.chip]) {
    monitor.access_tile({tmp, TileAccess::Destroy, std::clamp(tmp->valid_rows, 0, tmp->rows),
                         std::clamp(tmp->valid_cols, 0, tmp->cols)});
  }
  for (const TileAccess& access : accesses) {
    if (access.tile != nullptr && access.use != TileAccess::Read) monitor.access_tile(access);
  }
}

}  // namespace tilestitch::tiles

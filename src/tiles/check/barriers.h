// Which instructions on one pipe need a barrier between them.
#pragma once

#include "tiles/check/pipe_history.h"

namespace tilestitch::tiles {

// These report an access that depends on one of its own pipe which may not have ended.
void check_barrier(const PipeHistory& buffer, const PipeHistory::Access& access, const TileView& tile,
                   const VectorClock& known);
void check_store_barrier(const PipeHistory& global_memory, const PipeHistory::Access& store,
                         const VectorClock& known);

}  // namespace tilestitch::tiles

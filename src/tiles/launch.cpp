#include "tiles/launch.h"

#include "tiles/core.h"

namespace tilestitch::tiles {

bool may_wait(void*) {
  return false;
}

void run_block(const Call& call, int32_t block) {
  Core& core = this_core();
  core.block = block;
  core.blocks = call.blocks;
  (call.cube != nullptr ? call.cube : call.vector[0])(call.arguments);
}
}  // namespace tilestitch::tiles

#include "tiles/cores/resident.h"

#include "tiles/cores/cluster.h"

namespace tilestitch::tiles {

void wait_until(bool (*ready)(const void*), const void* context) {
  const Instruction instruction = {"wait_until", {__FILE__, __LINE__}};
  this_cluster(instruction).wait(instruction, Wait::Outside, [&] { return ready(context); });
}

void reset_polls() {
  this_core().polls = 0;
}

}  // namespace tilestitch::tiles

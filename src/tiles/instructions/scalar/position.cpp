// The registers that tell a core where it is in a launch, and what time it is.
#include <ctime>

#include "tiles/cores/core.h"

namespace tilestitch::tiles {

int block_index() noexcept {
  return this_core().block;
}

int block_count() noexcept {
  return this_core().blocks;
}

int vector_lane() noexcept {
  return this_core().lane;
}

int lane_count() noexcept {
  return this_core().lanes;
}

int core_number() noexcept {
  const Core& core = this_core();
  return kSubcores * core.block + core.subcore();
}

uint64_t clock_ticks(ChipId chip) noexcept {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  const uint64_t rate = chip_of(chip).clock_hz;
  return now.tv_sec * rate + now.tv_nsec * rate / 1'000'000'000;
}

}  // namespace tilestitch::tiles

// The emulated part, as both the stand-in libraries and the device process see it.
#pragma once

#include <cstdint>

#include "base/chip.h"

namespace tilestitch::emulator {

// Written apart from the back end's table, so that a mistake there is not made here too.
struct Part {
  ChipId chip;
  const char* soc_name;
  const char* short_name;
  const char* npu_arch;
  uint32_t slots;     // Places for a cluster.
  uint32_t clusters;  // Those that work.
  uint32_t task_register;
  uint32_t state_register;

  // Real parts have gaps, so the dead slots are spread among the live ones.
  bool enabled(uint32_t slot) const { return (slot + 1) * clusters / slots != slot * clusters / slots; }

  uint32_t core_id(uint32_t slot, uint32_t lane) const {
    if (chip == ChipId::A2A3) return lane == 0 ? slot : 25 + 2 * slot + (lane - 1);
    return 54 * (slot / 18) + (lane == 0 ? slot % 18 : 18 + 2 * (slot % 18) + (lane - 1));
  }
};

inline constexpr Part kParts[] = {
    {ChipId::A2A3, "Ascend910B1", "Ascend910B", "2201", 25, 24, 0xA0, 0x4C8},
    {ChipId::A5, "Ascend950PR_9599", "Ascend950", "3510", 36, 36, 0xD0, 0x5108},
};

inline constexpr uint32_t kAicpus = 6;
inline constexpr uint64_t kClusterWindowBytes = 0x800000;
inline constexpr uint64_t kCoreWindowBytes = 0x100000;

}  // namespace tilestitch::emulator

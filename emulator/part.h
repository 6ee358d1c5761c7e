// The emulated part, as both the stand-in libraries and the device process see it.
#pragma once

#include <cstdint>

#include "device/chips.h"

namespace tilestitch::emulator {

// Written apart from the table of chips, so that a mistake there is not made here too.
struct Part {
  ChipId chip;
  const char* soc_name;
  const char* short_name;
  const char* npu_arch;
  uint32_t slots;  // Places for a cluster.
  uint32_t slots_per_die;
  uint32_t clusters;  // Those that work.
  uint32_t task_register;
  uint32_t state_register;
  bool has_fast_path = false;         // A write to the task register does not get through until it is open.
  bool clears_task_register = false;  // At each launch.
  bool has_sync_base = false;
  bool maps_one_window = false;           // With halMemCtl. Otherwise halResMap maps each cluster.
  bool takes_later_kernel_types = false;  // Those after KernelType::Kfc.
  bool hides_lane = false;                // get_subblockid() gives 0 in a kernel that the entry calls.
  bool stores_any_atomically = false;     // Otherwise st_atomic is known to work only for int32.
  bool has_vector_barrier = false;
  bool has_fabric = false;      // As an A3 has. An A2 is the same part with TILESTITCH_EMULATOR_FABRIC=0.
  uint32_t prefetch_bytes = 0;  // What a core may fetch past the last instruction.

  // A device whose kernels all wait would hang for ever. An error is of more use.
  uint32_t standstill_milliseconds = 5000;

  // Real parts have gaps, so the dead slots are spread among the live ones.
  bool enabled(uint32_t slot) const { return (slot + 1) * clusters / slots != slot * clusters / slots; }

  uint32_t core_id(uint32_t slot, uint32_t subcore) const {
    const uint32_t local = slot % slots_per_die;
    return 3 * (slot - local) + (subcore == 0 ? local : slots_per_die + 2 * local + (subcore - 1));
  }
};

inline constexpr Part kParts[] = {{.chip = ChipId::A2A3,
                                   .soc_name = "Ascend910B1",
                                   .short_name = "Ascend910B",
                                   .npu_arch = "2201",
                                   .slots = 25,
                                   .slots_per_die = 25,
                                   .clusters = 24,
                                   .task_register = 0xA0,
                                   .state_register = 0x4C8,
                                   .has_fast_path = true,
                                   .clears_task_register = true,
                                   .has_sync_base = true,
                                   .maps_one_window = true,
                                   .takes_later_kernel_types = true,
                                   .hides_lane = true,
                                   .stores_any_atomically = true,
                                   .has_vector_barrier = true,
                                   .has_fabric = true},
                                  {.chip = ChipId::A5,
                                   .soc_name = "Ascend950PR_9599",
                                   .short_name = "Ascend950",
                                   .npu_arch = "3510",
                                   .slots = 36,
                                   .slots_per_die = 18,
                                   .clusters = 36,
                                   .task_register = 0xD0,
                                   .state_register = 0x5108,
                                   .prefetch_bytes = 1280}};

inline constexpr uint32_t kAicpus = 6;
inline constexpr uint64_t kMemoryBytes = uint64_t{64} << 30;
inline constexpr uint64_t kGranuleBytes = 2 << 20;  // Of physical memory.
inline constexpr uint64_t kClusterWindowBytes = 0x800000;
inline constexpr uint64_t kCoreWindowBytes = 0x100000;

}  // namespace tilestitch::emulator

// What the Ascend back end needs to know of a chip. Core counts are not here: they differ from part to part.
#pragma once

#include <cstdint>

#include "base/chip.h"

namespace tilestitch::ascend {

// A cluster is one cube core (lane 0) and two vector cores (lanes 1 and 2).
inline constexpr uint32_t kLanes = 3;
inline constexpr uint64_t kLaneWindowBytes = 0x100000;

struct Chip {
  const char* npu_arch;     // As rtGetSocSpec reports it.
  const char* core_arch;    // As ccec spells it, before "-cube" or "-vec".
  const char* kernel_flag;  // One more -mllvm flag for kernels, or null.
  uint32_t dies;
  uint32_t clusters_per_die;    // Some may be disabled.
  uint64_t cluster_stride;      // In the one window of halMemCtl; 0 if halResMap maps each cluster.
  uint32_t task_register;       // DATA_MAIN_BASE, which the AICPU writes.
  uint32_t state_register;      // COND, which the AICore writes.
  uint32_t fast_path_register;  // 0 if there is none.
  bool has_sync_base;           // Whether cross-core flags need the address from rtGetC2cCtrlAddr.

  constexpr uint32_t clusters() const { return dies * clusters_per_die; }

  // What get_coreid() gives: each die numbers its cube cores, then its vector cores.
  constexpr uint32_t core_id(uint32_t cluster, uint32_t lane) const {
    const uint32_t first = cluster / clusters_per_die * clusters_per_die * kLanes;
    const uint32_t local = cluster % clusters_per_die;
    return first + (lane == 0 ? local : clusters_per_die + 2 * local + lane - 1);
  }
};

inline constexpr Chip kChips[] = {
    {"2201", "dav-c220", nullptr, 1, 25, 0x800000, 0xA0, 0x4C8, 0x18, true},
    {"3510", "dav-c310", "-cce-vf-aa-between-iters=true", 2, 18, 0, 0xD0, 0x5108, 0, false},
};

inline constexpr uint32_t kOpenFastPath = 0xE;
inline constexpr uint32_t kCloseFastPath = 0xF;

constexpr const Chip& chip_of(ChipId id) {
  return kChips[static_cast<int>(id)];
}

}  // namespace tilestitch::ascend

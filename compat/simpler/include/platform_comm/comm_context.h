// What a kernel knows of a domain. Each member has its own, in device memory, at the address `device_ctx`.
#pragma once

#include <cstddef>
#include <cstdint>

static constexpr uint32_t COMM_MAX_RANK_NUM = 64;

struct CommContext {
  uint64_t workSpace;  // Of a copy engine, so always 0.
  uint64_t workSpaceSize;
  uint32_t rankId;
  uint32_t rankNum;
  uint64_t winSize;
  uint64_t windowsIn[COMM_MAX_RANK_NUM];   // Each rank's window, as this rank addresses it.
  uint64_t windowsOut[COMM_MAX_RANK_NUM];  // The same on a sim platform, and zeros on an NPU.
};
static_assert(sizeof(CommContext) == 1056, "kernels may declare this layout for themselves");

// The estimate of a run in full, from which the report and the trace are drawn.
#pragma once

#include <string>
#include <vector>

#include <tilestitch/estimate.h>

#include "device/chips.h"

namespace tilestitch::device {

// By pipe_t and TileType.
inline constexpr int kPipes = 7;
inline constexpr const char* kPipeNames[kPipes + 1] = {"PIPE_S",    "PIPE_V",    "PIPE_M",   "PIPE_MTE1",
                                                       "PIPE_MTE2", "PIPE_MTE3", "PIPE_FIX", "PIPE_ALL"};
inline constexpr int kBuffers = 9;
inline constexpr const char* kBufferNames[kBuffers] = {"Vec",  "Mat",     "Left",      "Right",     "Acc",
                                                       "Bias", "Scaling", "ScaleLeft", "ScaleRight"};

// A timeline ends here. Later instructions still count.
inline constexpr size_t kMostPipeSlices = 20'000;

// The texts are the kernel's, and last as long as its program.
struct PipeSlice {
  const char* instruction;
  const char* file;  // May be null.
  int32_t line;
  int subcore, pipe;
  double begin, end;  // Cycles from the start of the block.
};

// The first block of one task, with the memory to itself.
struct PipeTimeline {
  uint64_t task = 0;
  int64_t cycles = -1;
  std::vector<PipeSlice> slices;
};

// A block on the chip.
struct PlacedBlock {
  uint64_t task;
  int32_t block;
  int32_t cluster;
  uint8_t subcores;   // A bit for each.
  double begin, end;  // Cycles from the start of the run.
};

struct Estimate {
  bool is_made = false;
  ChipId chip{};
  double seconds = 0;
  std::vector<KernelEstimate> kernels;  // The longest first.

  // Only for a run that is traced.
  std::vector<PipeTimeline> timelines;  // One for each of `kernels`.
  std::vector<PlacedBlock> blocks;
};

}  // namespace tilestitch::device

// What one instruction takes on a chip. docs/estimate.md says where each figure comes from.
#pragma once

#include <span>

#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {

inline constexpr double kScalarAccessCycles = 10;  // For one element of a buffer.

struct Duration {
  double cycles = 0;   // Until its pipe can begin another instruction.
  double latency = 0;  // From then until its results can be used.
  int64_t flops = 0;
  bool holds_scalar_unit = false;  // It then issues nothing until this instruction has ended.
};

// Without what it moves to or from global memory.
Duration duration_of(const Instruction& instruction, pipe_t pipe, std::span<const TileAccess> accesses,
                     Variant variant);

// What an access adds to an intrinsic, which has no row in the table of instructions.
double intrinsic_cycles(const Chip::Timing& timing, pipe_t pipe, const TileAccess& access);

// The bytes that cross the memory system for a transfer, which moves whole sectors.
int64_t traffic_of(const Matrix& global, int rows, int cols);

// Bytes for each cycle between global memory and a pipe.
double global_rate(const Chip::Timing& timing, CoreKind core, pipe_t pipe);

}  // namespace tilestitch::tiles

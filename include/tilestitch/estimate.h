// What a device with `estimate` works out of a run. None of it is measured on a chip.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace tilestitch {

// Of all the calls of one kernel.
struct KernelEstimate {
  std::string name;
  uint64_t calls = 0;
  uint64_t blocks = 0;
  double seconds = 0;       // For which some core runs it.
  double core_seconds = 0;  // Summed over its blocks.

  // What sets its time: a key of `pipes`, or "waits" between them, or the "HBM" or "L2" that all cores share,
  // or the "dispatch" of its blocks, or "plain C++", whose time is only a guess.
  std::string bound;

  int64_t bytes_loaded = 0;  // From global memory.
  int64_t bytes_stored = 0;
  int64_t flops = 0;

  // The share of a block's time for which each pipe works, if no other core uses the memory: "PIPE_V", or in
  // a mixed kernel "cube PIPE_M" and "vector PIPE_V".
  std::map<std::string, double> pipes;
  // The end of the last byte that it uses of each buffer: "Vec", "Mat" and so on.
  std::map<std::string, int64_t> buffer_peaks;
};

}  // namespace tilestitch

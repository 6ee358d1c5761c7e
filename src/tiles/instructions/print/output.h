// Where kernels' prints go: to standard output, at once, each line led by who printed it.
#pragma once

#include <cstdint>
#include <string_view>

#include <tilestitch/detail/abi.h>

namespace tilestitch::tiles {

struct PrintOrigin {
  const char* kernel = nullptr;  // Null without the runtime.
  uint64_t task = 0;
  int32_t block = 0;
  int subcore = -1;  // Only of a mixed kernel.

  bool operator==(const PrintOrigin&) const = default;
};

// For a process whose cores run one kernel after another, and so do not know their tasks. Call it before any
// kernel runs.
TILESTITCH_API void find_print_origins_with(PrintOrigin (*find)());

// No other thread's output comes within that of one call. Both need enter_runtime().

// A last line without its end is left open for the same core to go on with.
void print_lines(std::string_view text);
// Only the first line names the core.
void print_paragraph(std::string_view text);

}  // namespace tilestitch::tiles

// Simulated cores share threads, so a kernel that spins on plain memory would starve the core that it waits
// for. Such a kernel is compiled with -fsanitize-coverage=trace-pc, which calls this at each branch.
#pragma once

#include <pto/cpu/library.hpp>

extern "C" [[gnu::no_sanitize_coverage, clang::no_sanitize("coverage")]] void __sanitizer_cov_trace_pc() {
  constexpr unsigned kBranchesPerFlush = 64;  // A flush is a fence, and costs about as much as these calls.
  static thread_local unsigned branches = 0;
  // The tile library takes repeated flushes for a spin, and switches cores.
  if (++branches % kBranchesPerFlush == 0)
    tilestitch::tiles::blocking::flush_cache({}, nullptr, /*everything=*/true);
}

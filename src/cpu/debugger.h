#pragma once

#include "base/files.h"
#include "base/text.h"

namespace tilestitch::cpu {

// Whether a debugger, or any other tracer, is attached to this process.
inline bool is_in_debugger() {
  const std::string status = try_read_file("/proc/self/status").value_or("");
  return contains(status, "\nTracerPid:\t") && !contains(status, "\nTracerPid:\t0\n");
}

}  // namespace tilestitch::cpu

// Compilers outside a program folder: what they are, and running one with pins.
#pragma once

#include <string>
#include <vector>

#include <tilestitch/build.h>

namespace tilestitch {

struct Finding {
  bool ok = true;
  std::string subject;  // Such as "compiler".
  std::string detail;
  std::string remedy;  // Empty if `ok`.
};

// The host compiler, the cache, and each folder that a compiler searches ahead of the user's. Starts
// compilers.
TILESTITCH_API std::vector<Finding> inspect_compilers();

// Runs a compiler with the pins of `options` enforced, on this process's output streams and without the
// cache. Returns its exit code. Throws CompileError, and leaves no object, if a pin was broken.
TILESTITCH_API int run_pinned(const std::vector<std::string>& command, const BuildOptions& options);

}  // namespace tilestitch

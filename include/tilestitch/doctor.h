// What `tilestitch doctor` prints. inspect_device is in tilestitch.h.
#pragma once

#include <string>
#include <vector>

#include <tilestitch/detail/abi.h>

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

}  // namespace tilestitch

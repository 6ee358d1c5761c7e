// What kernels do that runs here but would be wrong on the chip, when no checker makes it an error.
#pragma once

#include <atomic>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include <tilestitch/detail/abi.h>

namespace tilestitch::tiles {

// One warning for each place in a program's kernels. Any thread may use it.
class TILESTITCH_API Warnings {
 public:
  Warnings();

  // Whether this thread may not have added the place yet. A kernel can pass a place millions of times.
  bool may_be_new(const char* file, int line) const;
  void add(const std::string& place, const std::string& problem);

  // Those that were added since the last call.
  std::vector<std::string> take();

 private:
  const uint64_t serial_;  // Unlike its address, never used again.
  std::atomic<bool> has_news_ = false;
  std::mutex mutex_;
  std::set<std::string> places_;
  std::vector<std::string> news_;
};

}  // namespace tilestitch::tiles

// Prints the pairs that the order check finds, and at the end of the run their number.
#pragma once

#include <map>

#include "action.h"

namespace tilestitch::simpler {

class PairList {
 public:
  struct Side {
    Action action;
    size_t task;  // Its number among the kernel calls.
  };

  ~PairList() {
    if (found_ == 0) return;
    std::fprintf(stderr, "tilestitch: check: %s%zu conflicting %s that simpler would leave unordered",
                 is_full() ? "at least " : "", found_, found_ == 1 ? "pair" : "pairs");
    if (shown_ < found_) std::fprintf(stderr, "; only %zu are listed for any two lines", kShownForTwoLines);
    std::fputc('\n', stderr);
  }

  bool is_full() const { return found_ >= kMostPairs; }

  void add(const char* hazard, const Side& earlier, const Side& later, const Storage& storage) {
    ++found_;
    if (++found_at_lines_[{earlier.action.site.line, later.action.site.line}] > kShownForTwoLines) return;
    ++shown_;
    const std::string tensor = storage.name == nullptr ? "a tensor in device memory"
                                                       : "the tensor '" + std::string(storage.name) + "'";
    std::fprintf(stderr,
                 "tilestitch: check: simpler would leave a %s unordered: %s and %s, on %s. Unless they touch "
                 "different elements, add a dependency.\n",
                 hazard, describe(earlier).c_str(), describe(later).c_str(), tensor.c_str());
  }

 private:
  static constexpr size_t kShownForTwoLines = 20;
  static constexpr size_t kMostPairs = 100000;

  static std::string describe(const Side& side) {
    const std::string name = side.action.name;
    const std::string place = side.action.site.file + (":" + std::to_string(side.action.site.line));
    if (side.action.kind != Action::Kind::Kernel) return name + " (" + place + ")";
    return "'" + name + "' (task " + std::to_string(side.task) + ", " + place + ")";
  }

  std::map<std::pair<int64_t, int64_t>, size_t> found_at_lines_;
  size_t found_ = 0;
  size_t shown_ = 0;
};

}  // namespace tilestitch::simpler

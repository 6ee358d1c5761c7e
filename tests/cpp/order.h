// The transitive closure of a small graph whose edges go from lower numbers to higher ones.
#pragma once

#include <bitset>
#include <vector>

class Order {
 public:
  static constexpr size_t kMostNodes = 2048;

  void add_edge(size_t from, size_t to) {
    if (before_.size() <= to) before_.resize(to + 1);
    before_[to] |= before_.at(from);
    before_[to].set(from);
  }

  bool precedes(size_t earlier, size_t later) const {
    return later < before_.size() && before_[later][earlier];
  }

 private:
  std::vector<std::bitset<kMostNodes>> before_;
};

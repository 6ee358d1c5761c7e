// The nodes that one task already waits for. A hash set whose slots carry a stamp, so that it empties at
// once.
#pragma once

#include <vector>

#include <tilestitch/stitch.h>

namespace tilestitch::stitch {

class Stamps {
 public:
  void clear() {
    ++stamp_;
    size_ = 0;
  }

  // Returns whether the node is new.
  bool insert(Node node) {
    size_t index = (node * kGoldenRatio) >> shift_;
    for (; slots_[index].stamp == stamp_; index = (index + 1) & (slots_.size() - 1)) {
      if (slots_[index].node == node) return false;
    }
    slots_[index] = {stamp_, node};
    if (++size_ > limit_) grow();
    return true;
  }

 private:
  static constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  static constexpr int kFirstBits = 8;

  struct Slot {
    uint64_t stamp = 0;
    Node node = 0;
  };

  [[gnu::noinline]] void grow() {
    std::vector<Slot> old(slots_.size() * 2);
    old.swap(slots_);
    --shift_;
    limit_ *= 2;
    size_ = 0;
    for (const Slot& slot : old) {
      if (slot.stamp == stamp_) insert(slot.node);
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(size_t{1} << kFirstBits);
  int shift_ = 64 - kFirstBits;
  size_t limit_ = slots_.size() / 2;
  size_t size_ = 0;
  uint64_t stamp_ = 1;
};

}  // namespace tilestitch::stitch

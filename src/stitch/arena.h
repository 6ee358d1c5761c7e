// Objects that can all be given back at once. They are then handed out in the order in which they lie, where
// a pool's would grow more scattered with each use.
#pragma once

#include <array>
#include <memory>
#include <vector>

namespace tilestitch::stitch {

template <class T>
class Arena {
 public:
  T* take() {
    if (!free_.empty()) {
      T* object = free_.back();
      free_.pop_back();
      return object;
    }
    if (used_ == blocks_.size() * kBlockObjects) blocks_.push_back(std::make_unique<Block>());
    const size_t index = used_++;
    return &(*blocks_[index / kBlockObjects])[index % kBlockObjects];
  }

  void give_back(T* object) { free_.push_back(object); }

  void clear() {
    used_ = 0;
    free_.clear();
  }

 private:
  static constexpr size_t kBlockObjects = 64;
  using Block = std::array<T, kBlockObjects>;

  std::vector<std::unique_ptr<Block>> blocks_;
  size_t used_ = 0;
  std::vector<T*> free_;
};

}  // namespace tilestitch::stitch

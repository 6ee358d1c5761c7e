// Objects that are reused as they were left, so that they keep the room they have grown.
#pragma once

#include <deque>
#include <vector>

namespace tilestitch::stitch {

template <class T>
class Pool {
 public:
  T* take() {
    if (free_.empty()) return make();
    T* object = free_.back();
    free_.pop_back();
    return object;
  }

  // It never allocates.
  void give_back(T* object) { free_.push_back(object); }

  // Nor do the next `count` calls of take().
  void reserve(size_t count) {
    while (free_.size() < count) give_back(make());
  }

 private:
  T* make() {
    if (free_.capacity() == all_.size()) free_.reserve(2 * all_.size() + 1);
    return &all_.emplace_back();
  }

  std::deque<T> all_;
  std::vector<T*> free_;
};

}  // namespace tilestitch::stitch

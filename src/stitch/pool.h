// Objects that are reused as they were left, so that they keep the room they have grown.
#pragma once

#include <deque>
#include <vector>

namespace tilestitch::stitch {

template <class T>
class Pool {
 public:
  T* take() {
    if (free_.empty()) return &all_.emplace_back();
    T* object = free_.back();
    free_.pop_back();
    return object;
  }

  void give_back(T* object) { free_.push_back(object); }

 private:
  std::deque<T> all_;
  std::vector<T*> free_;
};

}  // namespace tilestitch::stitch

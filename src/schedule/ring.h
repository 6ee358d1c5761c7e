// A double-ended queue in one array. Unlike std::deque, it allocates nothing once it has grown.
#pragma once

#include <cstddef>
#include <vector>

namespace tilestitch::schedule {

template <class T>
class Ring {
 public:
  bool empty() const { return size_ == 0; }
  size_t size() const { return size_; }
  T& operator[](size_t index) { return items_[(head_ + index) & mask_]; }
  const T& operator[](size_t index) const { return items_[(head_ + index) & mask_]; }

  void push_back(const T& item) {
    make_room();
    (*this)[size_++] = item;
  }

  void push_front(const T& item) {
    make_room();
    --head_;
    ++size_;
    (*this)[0] = item;
  }

  void pop_front() {
    ++head_;
    --size_;
  }

  // The next push will not allocate.
  void make_room() {
    if (size_ <= mask_) return;
    std::vector<T> larger(2 * size_);
    for (size_t i = 0; i < size_; ++i) larger[i] = (*this)[i];
    items_.swap(larger);
    mask_ = items_.size() - 1;
    head_ = 0;
  }

 private:
  std::vector<T> items_ = std::vector<T>(64);
  size_t mask_ = items_.size() - 1;
  size_t head_ = 0;
  size_t size_ = 0;
};

}  // namespace tilestitch::schedule

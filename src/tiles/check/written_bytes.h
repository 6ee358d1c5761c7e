// Which bytes of a piece of scratch, or of a task's Out, have been written.
#pragma once

#include <atomic>
#include <mutex>

#include "tiles/check/byte_set.h"

namespace tilestitch::tiles {

// Any thread may use it. Spans count from its first byte.
class WrittenBytes {
 public:
  explicit WrittenBytes(int64_t size) : size_(size), is_full_(size == 0) {}

  bool is_full() const { return is_full_.load(std::memory_order_acquire); }
  int64_t size() const { return size_; }

  void add(const Span& span);

  // The first byte of the span that has not been written, or -1.
  int64_t first_missing(const Span& span) const;

  int64_t count_missing() const;

 private:
  const int64_t size_;
  std::atomic<bool> is_full_;
  mutable std::mutex mutex_;
  mutable ByteSet bytes_;
  int64_t added_ = 0;  // Since it was last found not to be full.
};

}  // namespace tilestitch::tiles

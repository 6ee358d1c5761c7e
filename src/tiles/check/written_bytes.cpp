#include "tiles/check/written_bytes.h"

namespace tilestitch::tiles {

void WrittenBytes::add(const Span& span) {
  if (is_full()) return;
  if (span.begin == 0 && span.bytes == size_) return is_full_.store(true, std::memory_order_release);
  const std::lock_guard lock(mutex_);
  bytes_.assign(span, true);
  added_ += span.count * span.bytes;
  if (added_ < size_) return;
  added_ = 0;
  if (bytes_.first_missing({0, size_}) >= 0) return;
  is_full_.store(true, std::memory_order_release);
  bytes_ = {};
}

int64_t WrittenBytes::first_missing(const Span& span) const {
  if (is_full()) return -1;
  const std::lock_guard lock(mutex_);
  return is_full() ? -1 : bytes_.first_missing(span);
}

int64_t WrittenBytes::count_missing() const {
  const std::lock_guard lock(mutex_);
  return is_full() ? 0 : size_ - bytes_.count();
}

}  // namespace tilestitch::tiles

// The bytes of a view of global memory.
#pragma once

#include "tiles/check/check.h"
#include "tiles/check/span.h"

namespace tilestitch::tiles {

// Equal runs, on up to five axes of falling stride.
class ViewBytes {
 public:
  explicit ViewBytes(const CheckedView& view);

  // How many bytes from this one on are in the same run. Zero if it is outside.
  int64_t room(int64_t address) const;

  // True only if the span is inside, but may be false even so.
  bool plainly_contains(const Span& span) const;

  int64_t runs() const;
  int64_t run(int64_t index) const;  // Its address.
  std::string_view contents(int64_t index) const { return bytes_at(run(index), run_bytes); }

  int64_t begin, end;
  int64_t run_bytes;

 private:
  // Gives the index on each axis, and returns the offset into that run.
  int64_t locate(int64_t address, int64_t* index) const;

  int rank_ = 0;
  int64_t extent_[kMaxRank] = {}, stride_[kMaxRank] = {};
};

}  // namespace tilestitch::tiles

// A set of the bytes of a buffer.
#pragma once

#include "tiles/check/span.h"

namespace tilestitch::tiles {

// It is the union of a few ranges, which is all that most kernels need, and of a bit for each byte.
class ByteSet {
 public:
  void clear();
  void assign(const Span& span, bool member);

  // The first byte of the span that is not in the set, or -1.
  int64_t first_missing(const Span& span);

  int64_t count();

 private:
  struct Range {
    int64_t begin, end;
  };

  bool lies_in_range(const Span& span) const;
  void add_range(Range range);
  void remove(const Span& span);
  void copy_ranges_to_bits(const Span& within);
  void assign_bits(const Span& span, bool member);

  std::vector<Range> ranges_;  // No two touch.
  std::vector<uint64_t> words_;
};

}  // namespace tilestitch::tiles

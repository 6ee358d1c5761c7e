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
  int64_t size() const { return runs() * run_bytes; }

  template <class Visit>
  void for_each_span(const Visit& visit) const {
    if (run_bytes == 0) return;
    if (rank_ == 0) return visit(Span{begin, run_bytes});
    const int64_t count = extent_[rank_ - 1];
    for (int64_t index = 0; index < runs(); index += count)
      visit(Span{run(index), run_bytes, count, stride_[rank_ - 1]});
  }

  // False if strides make some runs overlap or interleave.
  bool has_separate_runs() const;

  // Visits the parts of the span that are inside, with the addresses that they would have if the runs, which
  // must be separate, followed each other from 0.
  template <class Visit>
  void for_each_packed(const Span& span, const Visit& visit) const {
    if (plainly_contains(span)) {
      const int64_t first = packed(span.begin);
      const int64_t pitch = span.count == 1 ? span.bytes : packed(span.run(1)) - first;
      return visit(pitch == span.bytes ? Span{first, span.count * span.bytes}
                                       : Span{first, span.bytes, span.count, pitch});
    }
    for (int64_t index = 0; index < span.count; ++index) {
      const int64_t stop = std::min(span.run(index) + span.bytes, end);
      for (int64_t address = std::max(span.run(index), begin); address < stop;) {
        const int64_t bytes = std::min(room(address), stop - address);
        if (bytes > 0) visit(Span{packed(address), bytes});
        address += std::max<int64_t>(bytes, 1);
      }
    }
  }

  int64_t begin, end;
  int64_t run_bytes;

 private:
  // Gives the index on each axis, and returns the offset into that run.
  int64_t locate(int64_t address, int64_t* index) const;
  int64_t room_from(int axis, int64_t offset, int64_t reach) const;
  int64_t packed(int64_t address) const;

  int rank_ = 0;
  int64_t extent_[kMaxRank] = {}, stride_[kMaxRank] = {};
};

}  // namespace tilestitch::tiles

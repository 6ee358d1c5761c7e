#include "tiles/check/byte_set.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace tilestitch::tiles {
namespace {

constexpr size_t kMostRanges = 32;

// The bits of the word that lie from `begin` up to `end`.
uint64_t mask_of(int64_t word, int64_t begin, int64_t end) {
  const uint64_t from_begin = begin > word * 64 ? ~uint64_t{0} << begin % 64 : ~uint64_t{0};
  return end < (word + 1) * 64 ? from_begin & ~(~uint64_t{0} << end % 64) : from_begin;
}

}  // namespace

void ByteSet::clear() {
  ranges_.clear();
  words_.clear();
}

bool ByteSet::lies_in_range(const Span& span) const {
  const int64_t end = span.end();
  return std::ranges::any_of(ranges_,
                             [&](const Range& each) { return each.begin <= span.begin && end <= each.end; });
}

void ByteSet::add_range(Range range) {
  std::erase_if(ranges_, [&](const Range& each) {
    if (each.end < range.begin || range.end < each.begin) return false;
    range = {std::min(each.begin, range.begin), std::max(each.end, range.end)};
    return true;
  });
  if (ranges_.size() < kMostRanges) return ranges_.push_back(range);
  assign_bits({range.begin, range.end - range.begin}, true);
}

// What a range has in the gaps of the span moves to the bits.
void ByteSet::remove(const Span& span) {
  const int64_t end = span.end();
  const auto overlaps = [&](const Range& each) { return each.begin < end && span.begin < each.end; };
  for (auto found = ranges_.end(); (found = std::ranges::find_if(ranges_, overlaps)) != ranges_.end();) {
    const Range range = *found;
    ranges_.erase(found);
    const int64_t first = std::max(range.begin, span.begin);
    if (span.count > 1) assign_bits({first, std::min(range.end, end) - first}, true);
    if (range.begin < span.begin) add_range({range.begin, span.begin});
    if (end < range.end) add_range({end, range.end});
  }
  if (span.begin < 64 * std::ssize(words_)) assign_bits(span, false);
}

void ByteSet::assign(const Span& span, bool member) {
  if (!member) return remove(span);
  if (lies_in_range(span)) return;
  if (span.count == 1) return add_range({span.begin, span.end()});
  assign_bits(span, true);
}

void ByteSet::copy_ranges_to_bits(const Span& within) {
  for (const Range& range : ranges_) {
    const int64_t begin = std::max(range.begin, within.begin);
    const int64_t end = std::min(range.end, within.end());
    if (begin < end) assign_bits({begin, end - begin}, true);
  }
}

void ByteSet::assign_bits(const Span& span, bool member) {
  const auto needed = static_cast<size_t>(span.end() + 63) / 64;
  if (words_.size() < needed) words_.resize(needed);
  for (int64_t index = 0; index < span.count; ++index) {
    const int64_t begin = span.run(index);
    const int64_t end = begin + span.bytes;
    const int64_t first = begin / 64;
    const int64_t last = (end - 1) / 64;
    if (last - first > 1) std::memset(&words_[first + 1], member ? 0xff : 0, 8 * (last - first - 1));
    for (const int64_t word : {first, last}) {
      const uint64_t mask = mask_of(word, begin, end);
      words_[word] = member ? words_[word] | mask : words_[word] & ~mask;
    }
  }
}

int64_t ByteSet::count() {
  copy_ranges_to_bits({0, INT64_MAX});
  int64_t members = 0;
  for (const uint64_t word : words_) members += std::popcount(word);
  return members;
}

int64_t ByteSet::first_missing(const Span& span) {
  if (lies_in_range(span)) return -1;
  copy_ranges_to_bits(span);
  const auto known = static_cast<int64_t>(words_.size());
  for (int64_t index = 0; index < span.count; ++index) {
    const int64_t begin = span.run(index);
    const int64_t end = begin + span.bytes;
    const int64_t last = (end - 1) / 64;
    for (int64_t word = begin / 64; word <= last; ++word) {
      const uint64_t missing = mask_of(word, begin, end) & (word < known ? ~words_[word] : ~uint64_t{0});
      if (missing != 0) return word * 64 + __builtin_ctzll(missing);

      // Mostly the words up to the last are full: each equals the next.
      if (word + 2 < last && last < known && ~words_[word + 1] == 0 &&
          std::memcmp(&words_[word + 1], &words_[word + 2], 8 * (last - word - 2)) == 0) {
        word = last - 1;
      }
    }
  }
  return -1;
}

}  // namespace tilestitch::tiles

// The bytes that an instruction touches, as a few regular patterns.
#pragma once

#include <string_view>
#include <vector>

#include "tiles/instructions/matrix.h"

namespace tilestitch::tiles {

// `count` runs of `bytes`, `pitch` apart. The pitch is positive.
struct Span {
  int64_t begin;
  int64_t bytes;
  int64_t count = 1;
  int64_t pitch = 1;

  int64_t end() const { return begin + (count - 1) * pitch + bytes; }
  int64_t run(int64_t index) const { return begin + index * pitch; }
  auto operator<=>(const Span&) const = default;  // NOLINT(modernize-use-nullptr)
};

// Appends the spans of a rectangle, with addresses counted from `base`.
void add_spans(std::vector<Span>& spans, const Matrix& matrix, int rows, int cols, const uint8_t* base);

bool overlap(const Span& a, const Span& b);

inline int64_t address_of(const volatile void* data) {
  return reinterpret_cast<intptr_t>(data);
}

// What global memory holds now.
inline std::string_view bytes_at(int64_t address, int64_t count) {
  return {reinterpret_cast<const char*>(address), static_cast<size_t>(count)};
}

}  // namespace tilestitch::tiles

// Records in a program's binary which names it can use, so that any other argument is refused before the run,
// and no other kernel has to compile.
//
// Each place that uses one adds a string to a section that is never loaded, beginning with a NameKind. Where
// the optimizer knows the name, its bytes follow as eight numbers. Anything else, such as the name of a
// register, means "any name". An empty string adds no name.
#pragma once

#include <cstddef>
#include <cstdint>

#define TILESTITCH_DETAIL_NAMES_SECTION ".tilestitch.arguments"
#define TILESTITCH_DETAIL_RECORD(text, ...)                                           \
  __asm__ volatile(".pushsection " TILESTITCH_DETAIL_NAMES_SECTION "\n.asciz \"" text \
                   "\"\n.popsection" ::__VA_ARGS__)

namespace tilestitch::detail {

// An in-out is an argument too. A group has no name: it is recorded if the program uses one at all.
enum class NameKind { Argument, InOut, Output, Kernel, Group };

template <NameKind kKind>
[[gnu::always_inline]] inline void record_any_name() {
  TILESTITCH_DETAIL_RECORD("%0 any", "n"(static_cast<int>(kKind)));
}

// Of a longer name, only the start is recorded.
inline constexpr size_t kRecordedNameBytes = 64;

template <class Piece>
[[gnu::always_inline]] inline int64_t piece_at(const char* name, size_t offset) {
  Piece piece;
  __builtin_memcpy(&piece, name + offset, sizeof piece);
  return static_cast<int64_t>(piece) << offset % 8 * 8;
}

// Whole integers and no loop, since that is what compilers always fold.
template <NameKind kKind>
[[gnu::always_inline]] inline void record_name(const char* name, size_t size) {
  if (!__builtin_constant_p(size)) return record_any_name<kKind>();
  const int64_t tail = ((size & 4) != 0 ? piece_at<uint32_t>(name, size & ~size_t{7}) : 0) |
                       ((size & 2) != 0 ? piece_at<uint16_t>(name, size & ~size_t{3}) : 0) |
                       ((size & 1) != 0 ? piece_at<uint8_t>(name, size - 1) : 0);
  const auto word = [ name, words = size / 8, tail ](size_t index) __attribute__((always_inline)) {
    if (index < words) return piece_at<int64_t>(name, 8 * index);
    return index == words ? tail : 0;
  };
  TILESTITCH_DETAIL_RECORD("%0 %1 %2 %3 %4 %5 %6 %7 %8", "n"(static_cast<int>(kKind)), "nr"(word(0)),
                           "nr"(word(1)), "nr"(word(2)), "nr"(word(3)), "nr"(word(4)), "nr"(word(5)),
                           "nr"(word(6)), "nr"(word(7)));
}

}  // namespace tilestitch::detail

// What the search for a NaN shares between the tile library and the runtime. It is also compiled for the
// AICPU.
#pragma once

#include <cstring>
#include <string>

#include <tilestitch/detail/abi.h>

namespace tilestitch {

constexpr bool can_be_nan(Element element) {
  return element <= Element::BFloat16 || (element >= Element::Float8E4M3 && element <= Element::HiFloat8);
}

inline bool is_nan(const void* address, Element element) {
  const auto bits = [address](auto word) {
    std::memcpy(&word, address, sizeof word);
    return word;
  };
  switch (element) {
    case Element::Float32:
      return (bits(uint32_t{}) & 0x7fffffff) > 0x7f800000;
    case Element::Float16:
      return (bits(uint16_t{}) & 0x7fff) > 0x7c00;
    case Element::BFloat16:
      return (bits(uint16_t{}) & 0x7fff) > 0x7f80;
    case Element::Float8E4M3:
      return (bits(uint8_t{}) & 0x7f) == 0x7f;
    case Element::Float8E5M2:
      return (bits(uint8_t{}) & 0x7f) > 0x7c;
    case Element::Float8E8M0:
      return bits(uint8_t{}) == 0xff;
    case Element::HiFloat8:
      return bits(uint8_t{}) == 0x80;
    default:
      return false;
  }
}

// An instruction has stored NaNs in global memory.
struct NanStore {
  int64_t first, last;  // The addresses of the first and the last.
  std::string maker;    // Such as "TDIV at vector/mean.cpp:12". Empty if the task only passed them on.
};

}  // namespace tilestitch

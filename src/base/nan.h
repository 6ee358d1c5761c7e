// What the search for a NaN shares between the tile library and the runtime. It is also compiled for the
// AICPU.
#pragma once

#include <cstring>
#include <map>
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

// The bytes of global memory in which instructions have stored NaNs, and who made those: such as "TDIV at
// vector/mean.cpp:12", or "" if the task only passed them on.
class NanStores {
 public:
  // In place of what was stored there before.
  void add(int64_t begin, int64_t end, const std::string& maker) {
    split_at(begin);
    split_at(end);
    runs_.erase(runs_.lower_bound(begin), runs_.lower_bound(end));
    runs_[begin] = {end, maker};
  }

  // Null if none was stored there.
  const std::string* maker_at(int64_t address) const {
    const auto next = runs_.upper_bound(address);
    if (next == runs_.begin() || std::prev(next)->second.end <= address) return nullptr;
    return &std::prev(next)->second.maker;
  }

 private:
  struct Run {
    int64_t end;
    std::string maker;
  };

  void split_at(int64_t address) {
    const auto next = runs_.lower_bound(address);
    if (next == runs_.begin() || std::prev(next)->second.end <= address) return;
    Run& run = std::prev(next)->second;
    runs_[address] = run;
    run.end = address;
  }

  std::map<int64_t, Run> runs_;  // By their first bytes. None overlaps another.
};

}  // namespace tilestitch

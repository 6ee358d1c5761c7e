// The scalar unit's built-ins: its position, min and max, and control registers.
#pragma once

#include <pto/cpu/rules.hpp>

namespace tilestitch::tiles {

template <int (&kRead)() noexcept>
struct PositionRegister {
  operator int64_t() const { return kRead(); }  // NOLINT(*-explicit-*)
};

enum class Width : uint8_t { Less, Same, AtMost };

// A template parameter, so that nothing is instantiated until a kernel calls min or max.
struct Operands {
  // Takes a number whose sum with a T is a T. That needs a conversion, so any other function that takes the
  // number is the better match.
  template <class T, Width kWidth>
  struct Number {
    template <class U, class Promoted = decltype(+U()), bool kSame = std::is_same_v<Promoted, T>,
              std::enable_if_t<!std::is_class_v<U> || std::is_empty_v<U>, int> = 0,
              std::enable_if_t<std::is_same_v<decltype(Promoted() + T()), T>, int> = 0,
              std::enable_if_t<kWidth == Width::AtMost || kSame == (kWidth == Width::Same), int> = 0>
    constexpr Number(U number) : value(static_cast<T>(number)) {}  // NOLINT(*-explicit-*)

    T value;
  };
};

}  // namespace tilestitch::tiles

namespace tilestitch::tiles::built_in {

#ifndef block_idx
inline constexpr PositionRegister<block_index> block_idx;
#endif
#ifndef block_num
inline constexpr PositionRegister<block_count> block_num;
#endif

// Each has the type of the operands' sum.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define TILESTITCH_CHOOSE(name, T, A, B, second_if)                                               \
  template <class Of = Operands>                                                                  \
  constexpr T(name)(typename Of::template Number<T, A> a, typename Of::template Number<T, B> b) { \
    return a.value second_if b.value ? b.value : a.value;                                         \
  }
#define TILESTITCH_MIN_AND_MAX(T)                          \
  TILESTITCH_CHOOSE(min, T, Width::Same, Width::AtMost, >) \
  TILESTITCH_CHOOSE(min, T, Width::Less, Width::Same, >)   \
  TILESTITCH_CHOOSE(max, T, Width::Same, Width::AtMost, <) \
  TILESTITCH_CHOOSE(max, T, Width::Less, Width::Same, <)
// NOLINTEND(bugprone-macro-parentheses)

TILESTITCH_MIN_AND_MAX(int)
TILESTITCH_MIN_AND_MAX(unsigned)
TILESTITCH_MIN_AND_MAX(long)
TILESTITCH_MIN_AND_MAX(unsigned long)
TILESTITCH_MIN_AND_MAX(long long)
TILESTITCH_MIN_AND_MAX(unsigned long long)
TILESTITCH_MIN_AND_MAX(float)
TILESTITCH_MIN_AND_MAX(double)

#undef TILESTITCH_MIN_AND_MAX
#undef TILESTITCH_CHOOSE

template <class = void>
constexpr uint64_t sbitset0(uint64_t bits, int64_t index) {
  return bits & ~(uint64_t{1} << index);
}

template <class = void>
constexpr uint64_t sbitset1(uint64_t bits, int64_t index) {
  return bits | uint64_t{1} << index;
}

// These read and write global memory past the data cache. A read may be a poll.
template <class T>
T ld_dev(__gm__ T* address, int64_t offset, TILESTITCH_HERE) {
  std::remove_cv_t<T> value;
  blocking::load_uncached({"ld_dev", site}, &value, (uint64_t)address + offset, sizeof value);
  return value;
}

template <class Value, class T>
void st_dev(Value value, __gm__ T* address, int64_t offset, TILESTITCH_HERE) {
  const T converted = value;
  store_uncached({"st_dev", site}, (uint64_t)address + offset, &converted, sizeof converted);
}

// There is no instruction cache to fill.
template <class = void>
void preload(const void* /*code*/, int64_t /*length*/) {}

template <class = void>
int64_t get_icache_prl_st() {
  return 0;
}

}  // namespace tilestitch::tiles::built_in

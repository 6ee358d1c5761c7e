#include "ranks/exchange/sum.h"

#include <algorithm>
#include <cstring>

namespace tilestitch::ranks {
namespace {

template <class To, class From>
To same_bits(From value) {
  To bits;
  std::memcpy(&bits, &value, sizeof bits);
  return bits;
}

template <class T>
struct PlainNumbers {
  using Stored = T;
  static T widen(T value) { return value; }
  static T narrow(T value) { return value; }
};

// These two have no branches, so that their loops become vector code.
struct BrainFloats {
  using Stored = uint16_t;
  static float widen(uint16_t value) { return same_bits<float>(uint32_t{value} << 16); }

  // A NaN has come from a term or from the addition, so its low half is zero, and nothing carries.
  static uint16_t narrow(float value) {
    const auto bits = same_bits<uint32_t>(value);
    return static_cast<uint16_t>((bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
  }
};

struct HalfFloats {
  using Stored = uint16_t;
  static constexpr int32_t kInfinity = 0x7F800000;
  static constexpr int32_t kHalfInfinity = 0x7C00;
  static constexpr int32_t kBiasGap = (127 - 15) << 23;
  static constexpr int32_t kLeastNormal = kBiasGap + (1 << 23);

  static int32_t choose(bool first, int32_t a, int32_t b) { return b ^ ((a ^ b) & -int32_t{first}); }

  static float widen(uint16_t value) {
    const int32_t magnitude = value & 0x7FFF;
    const int32_t normal = (magnitude << 13) + choose(magnitude >= kHalfInfinity, 2 * kBiasGap, kBiasGap);
    const auto subnormal = same_bits<int32_t>(static_cast<float>(magnitude) / (1 << 24));
    const auto wide = static_cast<uint32_t>(choose(magnitude < 1 << 10, subnormal, normal));
    return same_bits<float>(wide | (value & 0x8000U) << 16);
  }

  // Adding 0.5 leaves a float's last place where a subnormal half has its own.
  static uint16_t narrow(float value) {
    const auto bits = same_bits<uint32_t>(value);
    const auto magnitude = static_cast<int32_t>(bits & 0x7FFFFFFF);
    const int32_t normal = (magnitude - kBiasGap + 0xFFF + (magnitude >> 13 & 1)) >> 13;
    const int32_t subnormal = same_bits<int32_t>(same_bits<float>(magnitude) + 0.5F) & 0x7FF;
    const int32_t finite = choose(magnitude < kLeastNormal, subnormal, std::min(normal, kHalfInfinity));
    const auto half = static_cast<uint32_t>(choose(magnitude > kInfinity, 0x7E00, finite));
    return static_cast<uint16_t>(half | (bits >> 16 & 0x8000));
  }
};

template <class Numbers>
[[gnu::always_inline]] inline void sum_as(char* to, const char* const* terms, int ranks, int64_t count) {
  using Stored = typename Numbers::Stored;
  using Wide = decltype(Numbers::widen({}));
  const auto term = [terms](int rank) { return reinterpret_cast<const Stored*>(terms[rank]); };
  auto* const result = reinterpret_cast<Stored*>(to);
  const Stored* const first = term(0);
  const Stored* const last = term(ranks - 1);
  if (ranks == 2) {
    for (int64_t i = 0; i < count; ++i)
      result[i] = Numbers::narrow(Numbers::widen(first[i]) + Numbers::widen(last[i]));
    return;
  }
  constexpr int64_t kBlock = 512;
  Wide sums[kBlock];
  for (int64_t begin = 0; begin < count; begin += kBlock) {
    const int64_t length = std::min(kBlock, count - begin);
    for (int64_t i = 0; i < length; ++i) sums[i] = Numbers::widen(first[begin + i]);
    for (int rank = 1; rank < ranks - 1; ++rank) {
      const Stored* const next = term(rank) + begin;
      for (int64_t i = 0; i < length; ++i) sums[i] += Numbers::widen(next[i]);
    }
    for (int64_t i = 0; i < length; ++i)
      result[begin + i] = Numbers::narrow(sums[i] + Numbers::widen(last[begin + i]));
  }
}

[[gnu::always_inline]] inline void sum_any(Element element, char* to, const char* const* terms, int ranks,
                                           int64_t count) {
  if (element == Element::Float32) return sum_as<PlainNumbers<float>>(to, terms, ranks, count);
  if (element == Element::Float16) return sum_as<HalfFloats>(to, terms, ranks, count);
  if (element == Element::BFloat16) return sum_as<BrainFloats>(to, terms, ranks, count);
  const int bytes = detail::element_bytes(element);
  if (bytes == 1) return sum_as<PlainNumbers<uint8_t>>(to, terms, ranks, count);
  if (bytes == 2) return sum_as<PlainNumbers<uint16_t>>(to, terms, ranks, count);
  if (bytes == 4) return sum_as<PlainNumbers<uint32_t>>(to, terms, ranks, count);
  sum_as<PlainNumbers<uint64_t>>(to, terms, ranks, count);
}

// The AICPU's compiler has no Highway, so the compiler makes the wider version.
#ifdef __x86_64__
[[gnu::target("avx2")]] void sum_with_avx2(Element element, char* to, const char* const* terms, int ranks,
                                           int64_t count) {
  sum_any(element, to, terms, ranks, count);
}
#endif

}  // namespace

void sum(Element element, char* to, const char* const* terms, int ranks, int64_t count) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return sum_with_avx2(element, to, terms, ranks, count);
#endif
  sum_any(element, to, terms, ranks, count);
}

}  // namespace tilestitch::ranks

// How the CPU multiplies the words of each element type. Part of multiply.inc.
//
// A format has kSteps. Step i adds `part(word of b, i)` times the same part of a word of a to a vector of sums.
// `Expanded` is the format of those parts.

using WordVector = hn::Vec<Words>;

template <class Lanes>
struct OneStep {
  using Tag = Lanes;
  static constexpr int kSteps = 1;
  static constexpr bool kHasExcess = false;
  static HWY_INLINE hn::Vec<Tag> part(WordVector word, int /*step*/) { return hn::BitCast(Tag(), word); }
};

struct FloatWords : OneStep<Floats> {
  static HWY_INLINE hn::Vec<Tag> step(hn::Vec<Tag> sums, hn::Vec<Tag> a, hn::Vec<Tag> b) {
    return hn::MulAdd(a, b, sums);
  }
};

struct HalfWords : FloatWords {
  using Expanded = FloatWords;
  static constexpr int kSteps = 2;
  static HWY_INLINE hn::Vec<Tag> part(WordVector word, int step) {
    return HalfFormat::widen(hn::TruncateTo(Shorts(), step == 0 ? word : hn::ShiftRight<16>(word)));
  }
};

struct BFloatWords : FloatWords {
  using Expanded = FloatWords;
  static constexpr int kSteps = 2;
  static HWY_INLINE hn::Vec<Tag> part(WordVector word, int step) {
    return hn::BitCast(Tag(), step == 0 ? hn::ShiftLeft<16>(word) : hn::And(word, hn::Set(Words(), 0xffff0000)));
  }
};

#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3

using ShortPairs = hn::Repartition<int16_t, Ints>;

struct ShortWords : OneStep<Ints> {
  static HWY_INLINE hn::Vec<Tag> step(hn::Vec<Tag> sums, hn::Vec<Tag> a, hn::Vec<Tag> b) {
    auto unused = hn::Zero(Tag());  // On x86 both products of a lane go to the first sum.
    sums = hn::ReorderWidenMulAccumulate(Tag(), hn::BitCast(ShortPairs(), a), hn::BitCast(ShortPairs(), b), sums,
                                         unused);
    // Or GCC would add up a turn's products as a tree, for which there are too few registers.
    asm volatile("" : "+v"(sums.raw));
    return sums;
  }
};

// The even bytes, and then the odd ones. The order of an integer sum does not matter.
struct Int8Words : ShortWords {
  using Expanded = ShortWords;
  static constexpr int kSteps = 2;
  static HWY_INLINE hn::Vec<Tag> part(WordVector word, int step) {
    const auto shorts = hn::BitCast(ShortPairs(), word);
    return hn::BitCast(Tag(), hn::ShiftRight<8>(step == 0 ? hn::ShiftLeft<8>(shorts) : shorts));
  }
};

#else

struct IntWords : OneStep<Ints> {
  static HWY_INLINE hn::Vec<Tag> step(hn::Vec<Tag> sums, hn::Vec<Tag> a, hn::Vec<Tag> b) {
    return hn::Add(sums, hn::Mul(a, b));
  }
};

struct Int8Words : IntWords {
  using Expanded = IntWords;
  static constexpr int kSteps = 4;
  static HWY_INLINE hn::Vec<Tag> part(WordVector word, int step) {
    return hn::ShiftRight<24>(hn::BitCast(Tag(), hn::ShiftLeftSame(word, 24 - 8 * step)));
  }
};

#endif

#if HWY_TARGET == HWY_AVX3

// Highway 1.0 has neither instruction, and assembly needs no further compile target.
struct BFloatDots : OneStep<Floats> {
  static HWY_INLINE hn::Vec<Tag> step(hn::Vec<Tag> sums, hn::Vec<Tag> a, hn::Vec<Tag> b) {
    auto result = sums.raw;
    asm("vdpbf16ps %2, %1, %0" : "+v"(result) : "v"(a.raw), "v"(b.raw));
    return {result};
  }
};

// The instruction takes the bytes of its first source, here b, as unsigned.
struct Int8Dots : OneStep<Ints> {
  static constexpr bool kHasExcess = true;
  static HWY_INLINE hn::Vec<Tag> part(WordVector word, int /*step*/) {
    return hn::BitCast(Tag(), hn::Xor(word, hn::Set(Words(), 0x80808080)));
  }
  static HWY_INLINE hn::Vec<Tag> step(hn::Vec<Tag> sums, hn::Vec<Tag> a, hn::Vec<Tag> b) {
    auto result = sums.raw;
    asm("vpdpbusd %2, %1, %0" : "+v"(result) : "v"(b.raw), "v"(a.raw));
    return {result};
  }

  // The excess is what a b of zeros would give.
  static void cancel_excess(int32_t* row_bias, const Plane a, int rows, int words) {
    const Tag d;
    const auto zeros = part(hn::Zero(Words()), 0);
    for (int row = 0; row < rows; ++row) {
      const auto* const elements = reinterpret_cast<const int32_t*>(a.row(row));
      auto sums = hn::Zero(d);
      for (int word = 0; word < words; word += kLanes) {
        const auto in_row = hn::FirstN(d, HWY_MIN(words - word, kLanes));
        sums = step(sums, hn::MaskedLoad(in_row, d, elements + word), zeros);
      }
      row_bias[row] = -hn::GetLane(hn::SumOfLanes(d, sums));
    }
  }
};

#endif

template <class Format>
void expand_rows(const Plane to, const Plane from, int rows, int words) {
  const Words d;
  for (int row = 0; row < rows; ++row) {
    for (int64_t word = 0; word < words; word += kLanes) {
      const auto whole = load(d, from.row(row) + 4 * word);
      const auto part = [&](int step) HWY_ATTR { return hn::BitCast(d, Format::part(whole, step)); };
      auto* const target = reinterpret_cast<uint32_t*>(to.row(row)) + Format::kSteps * word;
      if constexpr (Format::kSteps == 2) {
        hn::StoreInterleaved2(part(0), part(1), d, target);
      } else {
        hn::StoreInterleaved4(part(0), part(1), part(2), part(3), d, target);
      }
    }
  }
}

template <class Format>
void expand_panel(uint8_t* to, const uint8_t* from, int rows_of_words) {
  for (int row = 0; row < rows_of_words; ++row, from += 64, to += 64 * Format::kSteps) {
#pragma GCC unroll 4
    for (int byte = 0; byte < 64; byte += 4 * kLanes) {
      const auto whole = load(Words(), from + byte);
#pragma GCC unroll 4
      for (int step = 0; step < Format::kSteps; ++step)
        store(typename Format::Tag(), to + 64 * step + byte, Format::part(whole, step));
    }
  }
}

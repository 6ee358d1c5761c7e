// The matrix product. Part of simd.cpp.

#include "tiles/simd/panels.inc"
#include "tiles/simd/words.inc"
// It needs the formats.
#include "tiles/simd/dots.inc"

// The scalar loops are a last resort, and are kept short.
constexpr int kWideVectors = HWY_TARGET == HWY_SCALAR ? 1 : 4;

// Six rows of sums, one row of b and one word of a fill the registers: 16 with AVX2, otherwise 32.
constexpr int kTallRows = 6;
constexpr int kTallVectors = HWY_TARGET == HWY_AVX2 ? 2 : kWideVectors;

// A block fetches after each turn of so many words of k. Several requests at once would stall it, as each
// may miss the TLB.
constexpr int kTurnWords = 4;
constexpr int kTallTurnWords = 16;

constexpr int kAnyRows = 0;

// Where vector `v` of a row lies, in blocks of 16 columns.
HWY_INLINE int64_t offset_of_vector(int v, int64_t pitch) {
  return v * kLanes / 16 * pitch + v * kLanes % 16 * 4;
}

template <class Tag>
HWY_INLINE hn::Vec<Tag> broadcast(const uint8_t* from) {
  hn::TFromD<Tag> word;
  std::memcpy(&word, from, 4);
  return hn::Set(Tag(), word);
}

template <class Format, int kRows, int kVectors>
HWY_INLINE void multiply_word(hn::Vec<typename Format::Tag> (&sums)[kRows][kVectors], const uint8_t* a,
                              int64_t a_pitch, const uint8_t* b, int64_t b_pitch) {
  using Tag = typename Format::Tag;
#pragma GCC unroll 4
  for (int step = 0; step < Format::kSteps; ++step) {
    hn::Vec<Tag> b_row[kVectors];
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v)
      b_row[v] = Format::part(load(Words(), b + offset_of_vector(v, b_pitch)), step);
#pragma GCC unroll 6
    for (int r = 0; r < kRows; ++r) {
      const auto a_word = broadcast<Tag>(a + r * a_pitch + 4 * step);
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) sums[r][v] = Format::step(sums[r][v], a_word, b_row[v]);
    }
  }
}

// kVectors vectors of columns of a product. Their part of b stays in the first-level cache while blocks of rows
// pass by, each with its sums in registers throughout.
template <class Format, int kVectors>
class Strip {
 public:
  HWY_INLINE Strip(const Product& product, int col, Lookahead& ahead, int32_t pace)
      : product_(product),
        a_(product.a),
        // Strips that are made as they are needed all take the panel's first place, which so stays cached.
        b_{product.b_source.data != nullptr ? product.b.data : column_of(product.b, col), product.b.pitch},
        c_{column_of(product.c, col), product.c.pitch},
        b_step_(product.b_step),
        col_(col),
        words_(product.k),
        ahead_(ahead),
        pace_(pace) {}

  HWY_INLINE void blocks() {
    const int rows = product_.m;
    if constexpr (std::is_same_v<Format, FloatWords>) {
      if (product_.b_source.data != nullptr) block_that_makes_strip();
    }
    // Blocks of two rows are too small to hide the latency, so eight rows are split evenly.
    if constexpr (Format::kSteps == 1) {
      while (rows - row_ >= kTallRows && rows - row_ != 8) block<kTallRows>();
    }
    while (rows - row_ >= 4) block<4>();
    if (rows - row_ >= 2) block<2>();
    if (rows - row_ == 1) block<1>();
  }

  template <int kRows>
  HWY_INLINE void block() {
    constexpr int kTurn = kRows == kTallRows ? kTallTurnWords : kTurnWords;
    Sums<kRows> sums;
    begin<kRows>(sums);
    const uint8_t* a = a_.row(row_);
    const uint8_t* b = b_.data;
    int left = words_;
    for (; left >= kTurn; left -= kTurn) {
      ahead_.fetch(pace_);
      if constexpr (kRows == kTallRows) {
        // A turn takes one line of each row of a. These are the next block's.
#pragma GCC unroll 6
        for (int r = kRows; r < 2 * kRows; ++r) __builtin_prefetch(a + r * a_.pitch);
      }
#pragma GCC unroll 2
      for (int word = 0; word < kTurn; ++word, a += 4 * Format::kSteps, b += b_step_)
        multiply_word<Format>(sums, a, a_.pitch, b, b_.pitch);
    }
    for (; left > 0; --left, a += 4 * Format::kSteps, b += b_step_)
      multiply_word<Format>(sums, a, a_.pitch, b, b_.pitch);
    end<kRows>(sums);
  }

  // Takes b's columns from `b_source`, and transposes them in registers.
  template <int kRows>
  HWY_INLINE void block_from_columns() {
    Sums<kRows> sums;
    begin<kRows>(sums);
    const int64_t pitch = product_.b_source.pitch;
    const uint8_t* columns = product_.b_source.row(col_);
    const uint8_t* a = a_.data;
    for (int left = words_; left > 0; left -= 4, columns += 16, a += 16 * Format::kSteps) {
      ahead_.fetch<Lookahead::kFirstLevel>(pace_);
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) {
        WordVector words[4];
        load_transposed(Words(), columns + v * kLanes * pitch, pitch, words);
#pragma GCC unroll 16
        for (int step = 0; step < 4 * Format::kSteps; ++step) {
          const auto b = Format::part(words[step / Format::kSteps], step % Format::kSteps);
#pragma GCC unroll 4
          for (int r = 0; r < kRows; ++r)
            sums[r][v] = Format::step(sums[r][v], broadcast<Tag>(a + r * a_.pitch + 4 * step), b);
        }
      }
    }
    end<kRows>(sums);
  }

 private:
  using Tag = typename Format::Tag;
  template <int kRows>
  using Sums = hn::Vec<Tag>[kRows][kVectors];

  static HWY_INLINE uint8_t* column_of(Plane blocks, int col) { return blocks.row(col >> 4) + (col & 15) * 4; }

  // The copy costs little in the shadow of the arithmetic.
  HWY_INLINE void block_that_makes_strip() {
    Sums<kTallRows> sums;
    begin<kTallRows>(sums);
    const Plane source = {product_.b_source.data + 4 * col_, product_.b_source.pitch};
    for (int64_t word = 0; word < words_; ++word) {
      // Rows that are not aligned end in another line, and a load across two lines is slow to miss.
      constexpr int kAhead = 12;
      const uint8_t* const later = source.row(HWY_MIN(word + kAhead, words_ - 1));
#pragma GCC unroll 4
      for (int end = 4 * kLanes * kVectors; end > 0; end -= 64) __builtin_prefetch(later + end - 1);
      multiply_word<Format>(sums, a_.data + 4 * word, a_.pitch, source.row(word), 64);
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) {
        store(Tag(), b_.data + 64 * word + offset_of_vector(v, b_.pitch),
              load(Tag(), source.row(word) + 4 * kLanes * v));
      }
    }
    end<kTallRows>(sums);
  }

  // The chip's sum begins with the accumulator, so each product is rounded against it.
  template <int kRows>
  HWY_INLINE void begin(Sums<kRows>& sums) const {
    const Tag d;
    const uint8_t* const bias = product_.bias;
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      const auto start = bias != nullptr ? load(d, bias + 4 * (col_ + v * kLanes)) : hn::Zero(d);
#pragma GCC unroll 6
      for (int r = 0; r < kRows; ++r) sums[r][v] = product_.accumulates ? load(d, sum_at(r, v)) : start;
    }
  }

  template <int kRows>
  HWY_INLINE void end(Sums<kRows>& sums) {
#pragma GCC unroll 6
    for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) {
        if constexpr (Format::kHasExcess) {
          if (product_.row_bias != nullptr)
            sums[r][v] = hn::Add(sums[r][v], hn::Set(Tag(), product_.row_bias[row_ + r]));
        }
        store(Tag(), sum_at(r, v), sums[r][v]);
      }
    }
    row_ += kRows;
  }

  HWY_INLINE uint8_t* sum_at(int r, int v) const {
    return c_.data + offset_of_vector(v, c_.pitch) + 64 * (row_ + r);
  }

  const Product& product_;
  const Plane a_, b_, c_;
  const int64_t b_step_;
  const int col_, words_;
  Lookahead& ahead_;
  const int32_t pace_;  // The pieces to fetch in each turn.
  int64_t row_ = 0;
};

// As many strips as fit from `col` on. Gives the column after them.
template <class Format, int kVectors, int kRows>
HWY_NOINLINE int multiply_strips(const Product& given, int col, Lookahead& lookahead, int32_t pace) {
  const Product product = given;  // Copies, which the stores cannot be changing.
  Lookahead ahead = lookahead;
  for (; col + kVectors * kLanes <= product.n; col += kVectors * kLanes) {
    Strip<Format, kVectors> strip(product, col, ahead, pace);
    if constexpr (kRows == kAnyRows) {
      strip.blocks();
    } else {
      strip.template block<kRows>();
    }
  }
  lookahead = ahead;
  return col;
}

template <class Format>
void multiply(const Product& product, Lookahead& ahead) {
  const bool is_wide = product.m <= 2 || kTallVectors == kWideVectors;
  const bool is_tall = Format::kSteps == 1 && product.m >= kTallRows && product.m != 8;
  const int strips = HWY_MAX(1, product.n / ((is_wide ? kWideVectors : kTallVectors) * kLanes));
  const int blocks = strips * HWY_MAX(1, product.m / (is_tall ? kTallRows : 4));  // At least.
  const int turns = HWY_MAX(1, product.k / (is_tall ? kTallTurnWords : kTurnWords));
  const int32_t pace = ahead.pace(blocks * turns);

  int col = 0;
  if constexpr (kTallVectors < kWideVectors) {
    if (product.m == 1) col = multiply_strips<Format, kWideVectors, 1>(product, col, ahead, pace);
    if (product.m == 2) col = multiply_strips<Format, kWideVectors, 2>(product, col, ahead, pace);
  }
  if (col < product.n) col = multiply_strips<Format, kTallVectors, kAnyRows>(product, col, ahead, pace);
  if constexpr (kLanes == 16) {
    if (col < product.n) col = multiply_strips<Format, 2, kAnyRows>(product, col, ahead, pace);
    if (col < product.n) multiply_strips<Format, 1, kAnyRows>(product, col, ahead, pace);
  }
}

// 16 columns at a time: more would be too many lines for the cache.
template <class Format, int kRows>
HWY_NOINLINE void stream_strips(const Product& given, Lookahead& lookahead) {
  constexpr int kVectors = HWY_MIN(kWideVectors, 16 / kLanes);
  const Product product = given;
  Lookahead ahead = lookahead;
  const int32_t pace = ahead.pace(product.n / (kVectors * kLanes) * (product.k / 4));
  for (int col = 0; col < product.n; col += kVectors * kLanes)
    Strip<Format, kVectors>(product, col, ahead, pace).template block_from_columns<kRows>();
  lookahead = ahead;
}

template <class Format, int kRows = kMostStreamedRows>
void multiply_columns(const Product& product, Lookahead& ahead) {
  if constexpr (kRows > 1) {
    if (product.m < kRows) return multiply_columns<Format, kRows - 1>(product, ahead);
  }
  if constexpr (std::is_same_v<typename Format::Tag, Ints> && kRows <= kMostDotRows) {
    dot_columns<Format, kRows>(product, ahead);
  } else {
    stream_strips<Format, kRows>(product, ahead);
  }
}

template <class Format>
ProductLoops product_loops() {
  ProductLoops loops = {Format::kSteps, multiply<Format>, multiply_columns<Format>};
  if constexpr (Format::kHasExcess) loops.cancel_excess = Format::cancel_excess;
  if constexpr (Format::kSteps > 1) {
    loops.expand_rows = expand_rows<Format>;
    loops.expand_panel = expand_panel<Format>;
    loops.multiply_expanded = multiply<typename Format::Expanded>;
  }
  return loops;
}

MultiplyLoops multiply_loops() {
  MultiplyLoops loops = {.float_products = product_loops<FloatWords>(),
                         .half_products = product_loops<HalfWords>(),
                         .bfloat_products = product_loops<BFloatWords>(),
                         .int8_products = product_loops<Int8Words>(),
                         .panel_columns = HWY_MAX(32, kWideVectors * kLanes),
                         .panel_of_columns = panel_of_columns,
                         .panel_of_rows = panel_of_rows};
#if HWY_TARGET == HWY_AVX3
  if (__builtin_cpu_supports("avx512bf16")) loops.bfloat_products = product_loops<BFloatDots>();
  if (__builtin_cpu_supports("avx512vnni")) loops.int8_products = product_loops<Int8Dots>();
#endif
  return loops;
}

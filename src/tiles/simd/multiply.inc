// The matrix product. Part of simd.cpp.

// How a word of a and a vector of words of b are added to a vector of sums.
struct FloatWords {
  using Tag = Floats;
  static HWY_INLINE hn::Vec<Tag> step(hn::Vec<Tag> sums, hn::Vec<Tag> a, hn::Vec<Tag> b) {
    return hn::MulAdd(a, b, sums);
  }
};

#if HWY_TARGET == HWY_AVX3

// Highway 1.0 has neither instruction, and assembly needs no further compile target.
struct BFloatWords {
  using Tag = Floats;
  static HWY_INLINE hn::Vec<Tag> step(hn::Vec<Tag> sums, hn::Vec<Tag> a, hn::Vec<Tag> b) {
    auto result = sums.raw;
    asm("vdpbf16ps %2, %1, %0" : "+v"(result) : "v"(a.raw), "v"(b.raw));
    return {result};
  }
};

struct Int8Words {
  using Tag = Ints;
  static HWY_INLINE hn::Vec<Tag> step(hn::Vec<Tag> sums, hn::Vec<Tag> a, hn::Vec<Tag> b) {
    auto result = sums.raw;
    asm("vpdpbusd %2, %1, %0" : "+v"(result) : "v"(hn::Xor(a, hn::Set(Ints(), ~0x7f7f7f7f)).raw), "v"(b.raw));
    return {result};
  }
};

#endif

// Six rows of sums, one row of b and one word of a fill the registers: 16 with AVX2, otherwise 32.
constexpr int kPanelVectors = HWY_TARGET == HWY_AVX2 ? 2 : 4;

// Computes kRows rows and kVectors vectors of c, with the sums in registers throughout.
template <class Kind, int kRows, int kVectors>
HWY_NOINLINE void multiply_block(const Product& product, int first_row, int first_col) {
  using Tag = typename Kind::Tag;
  const Tag d;
  const uint8_t* const a = product.a.row(first_row);
  const int64_t a_pitch = product.a.pitch;
  const uint8_t* b[kVectors];
  uint8_t* c[kVectors];
  hn::Vec<Tag> sums[kRows][kVectors];

#pragma GCC unroll 4
  for (int v = 0; v < kVectors; ++v) {
    const int col = first_col + v * kLanes;
    b[v] = product.b.row(col / 16) + col % 16 * 4;
    c[v] = product.c.row(col / 16) + col % 16 * 4 + first_row * 64;
    const auto start = product.bias != nullptr ? load(d, product.bias + 4 * col) : hn::Zero(d);
#pragma GCC unroll 6
    for (int r = 0; r < kRows; ++r) sums[r][v] = start;
    // The chip's sum begins with the accumulator, so each product is rounded against it.
    if (product.accumulates) {
#pragma GCC unroll 6
      for (int r = 0; r < kRows; ++r) sums[r][v] = hn::Add(start, load(d, c[v] + 64 * r));
    }
  }

  for (int64_t k = 0, end = product.k; k < end; ++k) {
    hn::Vec<Tag> b_row[kVectors];
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) b_row[v] = load(d, b[v] + 64 * k);
#pragma GCC unroll 6
    for (int r = 0; r < kRows; ++r) {
      hn::TFromD<Tag> word;
      std::memcpy(&word, a + r * a_pitch + 4 * k, 4);
      const auto a_word = hn::Set(d, word);
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) sums[r][v] = Kind::step(sums[r][v], a_word, b_row[v]);
    }
  }

#pragma GCC unroll 4
  for (int v = 0; v < kVectors; ++v) {
#pragma GCC unroll 6
    for (int r = 0; r < kRows; ++r) store(d, c[v] + 64 * r, sums[r][v]);
  }
}

// The panel of b stays in the first-level cache while the rows of a pass by.
template <class Kind, int kVectors>
void multiply_panel(const Product& product, int col) {
  int row = 0;
  // Blocks of two rows are too small to hide the latency, so eight rows are split evenly.
  for (; product.m - row >= 6 && product.m - row != 8; row += 6)
    multiply_block<Kind, 6, kVectors>(product, row, col);
  for (; product.m - row >= 4; row += 4) multiply_block<Kind, 4, kVectors>(product, row, col);
  for (; product.m - row >= 2; row += 2) multiply_block<Kind, 2, kVectors>(product, row, col);
  if (row < product.m) multiply_block<Kind, 1, kVectors>(product, row, col);
}

template <class Kind>
void multiply_as(const Product& product) {
  const int cols = (product.n + 15) / 16 * 16;
  int col = 0;
  for (; col + kPanelVectors * kLanes <= cols; col += kPanelVectors * kLanes) {
    multiply_panel<Kind, kPanelVectors>(product, col);
  }
  if constexpr (kLanes == 16) {
    for (; col + 32 <= cols; col += 32) multiply_panel<Kind, 2>(product, col);
    if (col < cols) multiply_panel<Kind, 1>(product, col);
  }
}

void multiply(const Product& product) {
#if HWY_TARGET == HWY_AVX3
  if (product.word == Type::BFloat16) return multiply_as<BFloatWords>(product);
  if (product.word == Type::Int8) return multiply_as<Int8Words>(product);
#endif
  multiply_as<FloatWords>(product);
}

MultiplyLoops multiply_loops() {
#if HWY_TARGET == HWY_AVX3
  return {.bfloat16_words = __builtin_cpu_supports("avx512bf16") != 0,
          .int8_words = __builtin_cpu_supports("avx512vnni") != 0,
          .multiply = multiply};
#else
  return {.multiply = multiply};
#endif
}

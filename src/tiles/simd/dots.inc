// A few rows of integers times b's columns as they lie. An integer sum may be taken in any order, so the lanes
// run along k, and nothing is transposed. Part of multiply.inc.

#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3

// Their sums must fit the registers.
constexpr int kMostDotRows = HWY_TARGET == HWY_AVX2 ? 2 : 4;
constexpr int kDotColumns = 4;

using IntVector = hn::Vec<Ints>;
using FourInts = hn::FixedTag<int32_t, kDotColumns>;

template <class D>
HWY_INLINE hn::Vec<FourInts> add_quarters(D /*d*/, hn::Vec<D> lanes) {
  if constexpr (hn::MaxLanes(D()) == kDotColumns) {
    return lanes;
  } else {
    const hn::Half<D> half;
    return add_quarters(half, hn::Add(hn::LowerHalf(half, lanes), hn::UpperHalf(half, lanes)));
  }
}

// The total of each vector.
HWY_INLINE hn::Vec<FourInts> totals_of(const IntVector (&sums)[kDotColumns]) {
  const auto fold = [](auto d, IntVector x, IntVector y) HWY_ATTR {
    const auto left = hn::BitCast(d, x), right = hn::BitCast(d, y);
    return hn::Add(hn::BitCast(Ints(), hn::InterleaveLower(d, left, right)),
                   hn::BitCast(Ints(), hn::InterleaveUpper(d, left, right)));
  };
  const hn::Repartition<int64_t, Ints> pairs;
  return add_quarters(Ints(), fold(pairs, fold(Ints(), sums[0], sums[1]), fold(Ints(), sums[2], sums[3])));
}

// One vector of words of each row and column. `read` gives the words at an address.
template <class Format, int kRows, class Read>
HWY_INLINE void dot_words(IntVector (&sums)[kRows][kDotColumns], Plane a, Plane columns, const Read& read) {
  IntVector parts[kRows][Format::kSteps];
#pragma GCC unroll 4
  for (int r = 0; r < kRows; ++r) {
    if constexpr (Format::kSteps == 1) {
      parts[r][0] = hn::BitCast(Ints(), read(a.row(r)));
    } else {
      // What this reads past the row's last word meets only zeros of b.
      hn::LoadInterleaved2(Ints(), reinterpret_cast<const int32_t*>(a.row(r)), parts[r][0], parts[r][1]);
    }
  }
#pragma GCC unroll 4
  for (int col = 0; col < kDotColumns; ++col) {
    const WordVector words = read(columns.row(col));
#pragma GCC unroll 2
    for (int step = 0; step < Format::kSteps; ++step) {
      const IntVector b = Format::part(words, step);
#pragma GCC unroll 4
      for (int r = 0; r < kRows; ++r) sums[r][col] = Format::step(sums[r][col], parts[r][step], b);
    }
  }
}

template <int kRows>
HWY_INLINE void store_dots(const Product& product, int col, const IntVector (&sums)[kRows][kDotColumns]) {
  const FourInts d;
  const auto start = product.bias != nullptr ? load(d, product.bias + 4 * col) : hn::Zero(d);
#pragma GCC unroll 4
  for (int r = 0; r < kRows; ++r) {
    uint8_t* const target = product.c.row(col / 16) + col % 16 * 4 + 64 * r;
    auto total = hn::Add(totals_of(sums[r]), product.accumulates ? load(d, target) : start);
    if (product.row_bias != nullptr) total = hn::Add(total, hn::Set(d, product.row_bias[r]));
    store(d, target, total);
  }
}

template <class Format, int kRows>
HWY_NOINLINE void dot_columns(const Product& given, Lookahead& lookahead) {
  const Product product = given;  // Copies, which the stores cannot be changing.
  Lookahead ahead = lookahead;
  const int64_t whole = product.k / kLanes * kLanes;
  const int32_t pace = ahead.pace(product.n / kDotColumns * HWY_MAX(1, product.k / kLanes));
  const auto in_rest = hn::FirstN(Words(), product.k - whole);
  const auto read_whole = [](const uint8_t* from) HWY_ATTR { return load(Words(), from); };
  const auto read_rest = [&](const uint8_t* from) HWY_ATTR {
    return hn::MaskedLoad(in_rest, Words(), reinterpret_cast<const uint32_t*>(from));
  };

  for (int col = 0; col < product.n; col += kDotColumns) {
    IntVector sums[kRows][kDotColumns];
#pragma GCC unroll 16
    for (int i = 0; i < kRows * kDotColumns; ++i) sums[i / kDotColumns][i % kDotColumns] = hn::Zero(Ints());
    Plane a = product.a, columns = {product.b_source.row(col), product.b_source.pitch};
    for (int64_t word = 0; word < whole; word += kLanes) {
      ahead.fetch<Lookahead::kFirstLevel>(pace);
      dot_words<Format>(sums, a, columns, read_whole);
      a.data += 4 * kLanes * Format::kSteps;
      columns.data += 4 * kLanes;
    }
    if (whole < product.k) dot_words<Format>(sums, a, columns, read_rest);
    store_dots(product, col, sums);
  }
  lookahead = ahead;
}

#else

constexpr int kMostDotRows = 0;

template <class Format, int kRows>
void dot_columns(const Product& given, Lookahead& lookahead);

#endif

// Reductions. Part of arithmetic.inc.

template <Op kOp, class D, class T = hn::TFromD<D>>
bool reduce_with(T identity, void* results, Plane from, int rows, int cols) {
  const D d;
  const int64_t bytes = 4 * int64_t{cols};
  constexpr int kStep = 4 * kLanes;
  for (int row = 0; row < rows; ++row) {
    const uint8_t* const source = from.row(row);
    auto even = hn::Set(d, identity);
    auto odd = even;
    int64_t byte = 0;
    for (; byte + 2 * kStep <= bytes; byte += 2 * kStep) {
      even = compute<kOp>(d, even, load(d, source + byte));
      odd = compute<kOp>(d, odd, load(d, source + byte + kStep));
    }
    for (; byte < bytes; byte += kStep) {
      const auto inside = hn::FirstN(d, HWY_MIN(bytes - byte, kStep) / 4);
      even = compute<kOp>(d, even, hn::IfThenElse(inside, load(d, source + byte), hn::Set(d, identity)));
    }
    auto all = compute<kOp>(d, even, odd);
    if constexpr (kOp == Op::Add) all = hn::SumOfLanes(d, all);
    if constexpr (kOp == Op::Max) all = hn::MaxOfLanes(d, all);
    if constexpr (kOp == Op::Min) all = hn::MinOfLanes(d, all);
    static_cast<T*>(results)[row] = hn::GetLane(all);
  }
  return true;
}

bool reduce_rows(Op op, Type type, void* results, Plane from, int rows, int cols) {
  if (type == Type::Float32) {
    if (op == Op::Add) return reduce_with<Op::Add, Floats>(0.0F, results, from, rows, cols);
    if (op == Op::Max) return reduce_with<Op::Max, Floats>(-kInfinity, results, from, rows, cols);
    if (op == Op::Min) return reduce_with<Op::Min, Floats>(kInfinity, results, from, rows, cols);
  } else if (type == Type::Int32) {
    if (op == Op::Add) return reduce_with<Op::Add, Words>(0U, results, from, rows, cols);
    if (op == Op::Max) return reduce_with<Op::Max, Ints>(INT32_MIN, results, from, rows, cols);
    if (op == Op::Min) return reduce_with<Op::Min, Ints>(INT32_MAX, results, from, rows, cols);
  }
  return false;
}

// Folds kVectors vectors of columns down the rows, in registers.
template <Op kOp, Type kRounding, int kVectors>
HWY_INLINE void fold_strip(bool by_pairs, uint8_t* results, Plane from, int rows) {
  const Floats d;
  constexpr int kStep = 4 * kLanes;
  hn::Vec<Floats> folded[kVectors];
#pragma GCC unroll 8
  for (int v = 0; v < kVectors; ++v) folded[v] = load(d, from.data + kStep * v);
  int row = 1;
  for (; by_pairs && row + 1 < rows; row += 2) {
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v) {
      const auto pair =
          compute<kOp>(d, load(d, from.row(row) + kStep * v), load(d, from.row(row + 1) + kStep * v));
      folded[v] = rounded<kRounding>(compute<kOp>(d, folded[v], rounded<kRounding>(pair)));
    }
  }
  for (; row < rows; ++row) {
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v)
      folded[v] = rounded<kRounding>(compute<kOp>(d, folded[v], load(d, from.row(row) + kStep * v)));
  }
#pragma GCC unroll 8
  for (int v = 0; v < kVectors; ++v) store(d, results + kStep * v, folded[v]);
}

template <Op kOp, Type kRounding>
bool fold_columns(bool by_pairs, uint8_t* results, Plane from, int rows, int cols) {
  constexpr int kWide = 8;  // Enough chains to hide the latency of an addition.
  int col = 0;
  for (; col + kWide * kLanes <= cols; col += kWide * kLanes)
    fold_strip<kOp, kRounding, kWide>(by_pairs, results + 4 * col, {from.data + 4 * col, from.pitch}, rows);
  for (; col < cols; col += kLanes)
    fold_strip<kOp, kRounding, 1>(by_pairs, results + 4 * col, {from.data + 4 * col, from.pitch}, rows);
  return true;
}

template <Op kOp, Type... kRoundings>
HWY_INLINE bool fold_rounding(Folding folding, uint8_t* results, Plane from, int rows, int cols) {
  return ((folding.rounding == kRoundings &&
           fold_columns<kOp, kRoundings>(folding.by_pairs, results, from, rows, cols)) ||
          ...);
}

bool reduce_float_columns(Op op, Folding folding, uint8_t* results, Plane from, int rows, int cols) {
  constexpr Type kWhole = Type::Float32, kHalves = Type::Float16, kBFloats = Type::BFloat16;
  if (op == Op::Add)
    return fold_rounding<Op::Add, kWhole, kHalves, kBFloats>(folding, results, from, rows, cols);
  if (op == Op::Mul)
    return fold_rounding<Op::Mul, kWhole, kHalves, kBFloats>(folding, results, from, rows, cols);
  if (op == Op::Max) return fold_columns<Op::Max, kWhole>(false, results, from, rows, cols);
  if (op == Op::Min) return fold_columns<Op::Min, kWhole>(false, results, from, rows, cols);
  return false;
}

void add_pairs(Plane to, Plane from, int rows, int cols) {
  const Floats d;
  for (int row = 0; row < rows; ++row) {
    for (int64_t col = 0; col < cols; col += kLanes) {
      hn::Vec<Floats> even, odd;
      hn::LoadInterleaved2(d, reinterpret_cast<const float*>(from.row(row)) + 2 * col, even, odd);
      store_some(d, to.row(row) + 4 * col, hn::Add(even, odd), cols - col);
    }
  }
}

// Elementwise loops and reductions. Part of simd.cpp.

constexpr float kInfinity = std::numeric_limits<float>::infinity();

// Results below the smallest normal float are zero: many CPUs take a hundred cycles over each subnormal.
HWY_INLINE hn::Vec<Floats> exponential(hn::Vec<Floats> x) {
  const Floats d;
  // x = n ln 2 + r. Adding 1.5 * 2^23 rounds to an integer and leaves it in the low bits.
  const auto shifted = hn::MulAdd(x, hn::Set(d, 1.44269504F), hn::Set(d, 0x1.8p23F));
  const auto n = hn::Sub(shifted, hn::Set(d, 0x1.8p23F));
  const auto r = hn::MulAdd(n, hn::Set(d, -0x1.7f7d1cp-20F), hn::MulAdd(n, hn::Set(d, -0x1.62e4p-1F), x));

  // A minimax polynomial for e^r, |r| <= ln 2 / 2.
  constexpr float kTerms[] = {0.00138144672F, 0.00836878084F, 0.0416683927F, 0.166665196F, 0.49999994F, 1, 1};
  auto sum = hn::Set(d, kTerms[0]);
#pragma GCC unroll 6
  for (int term = 1; term < 7; ++term) sum = hn::MulAdd(sum, r, hn::Set(d, kTerms[term]));

  const auto bits = hn::Add(hn::BitCast(Words(), sum), hn::ShiftLeft<23>(hn::BitCast(Words(), shifted)));
  const auto result = hn::IfThenZeroElse(hn::Lt(x, hn::Set(d, -87.3365F)), hn::BitCast(d, bits));
  return hn::IfThenElse(hn::Le(x, hn::Set(d, 88.72283F)), result, hn::Add(x, hn::Set(d, kInfinity)));
}

HWY_INLINE hn::Vec<Floats> logarithm(hn::Vec<Floats> x) {
  const Floats d;
  const auto regular = hn::And(hn::Gt(x, hn::Zero(d)), hn::Lt(x, hn::Set(d, kInfinity)));
  const auto result = hn::Log(d, hn::IfThenElse(regular, x, hn::Set(d, 1.0F)));
  const auto not_a_number = hn::Set(d, std::numeric_limits<float>::quiet_NaN());
  auto special = hn::IfThenElse(hn::Lt(x, hn::Zero(d)), not_a_number, x);
  special = hn::IfThenElse(hn::Eq(x, hn::Zero(d)), hn::Set(d, -kInfinity), special);
  return hn::IfThenElse(regular, result, special);
}

template <Op kOp, class D, class V = hn::Vec<D>>
HWY_INLINE V compute(D d, V a, [[maybe_unused]] V b) {
  if constexpr (kOp == Op::Add) return hn::Add(a, b);
  if constexpr (kOp == Op::Sub) return hn::Sub(a, b);
  if constexpr (kOp == Op::Mul) return hn::Mul(a, b);
  if constexpr (kOp == Op::Div) return hn::Div(a, b);
  if constexpr (kOp == Op::Max) return hn::Max(a, b);
  if constexpr (kOp == Op::Min) return hn::Min(a, b);
  if constexpr (kOp == Op::ExpDif) return exponential(hn::Sub(a, b));
  if constexpr (kOp == Op::Leaky) return hn::IfThenElse(hn::Gt(a, hn::Zero(d)), a, hn::Mul(a, b));
  if constexpr (kOp == Op::And) return hn::And(a, b);
  if constexpr (kOp == Op::Or) return hn::Or(a, b);
  if constexpr (kOp == Op::Xor) return hn::Xor(a, b);
  if constexpr (kOp == Op::Exp) return exponential(a);
  if constexpr (kOp == Op::Log) return logarithm(a);
  if constexpr (kOp == Op::Sqrt) return hn::Sqrt(a);
  if constexpr (kOp == Op::Rsqrt) return hn::Div(hn::Set(d, 1), hn::Sqrt(a));
  if constexpr (kOp == Op::Recip) return hn::Div(hn::Set(d, 1), a);
  if constexpr (kOp == Op::Neg) return hn::Neg(a);
  if constexpr (kOp == Op::Abs) return hn::Abs(a);
  if constexpr (kOp == Op::Relu) return hn::Max(a, hn::Zero(d));
}

// Reads a row of a Source as if its period were written out, so that one loop serves every kind of operand.
class Reader {
 public:
  static constexpr int kRepeated = 128;

  // `space` has kRepeated bytes. It is not a member, so that the members can stay in registers.
  Reader(const Source& source, uint8_t* space)
      : source_(source), mask_(source.period == 0 ? -1 : kRepeated - 1), repeated_(space) {
    if (source.period == 1) mask_ = 0;
  }

  HWY_INLINE void seek(int row) {
    row_ = source_.row(row);
    if (source_.period == 0) return;
    if (source_.period == 1) {
      uint32_t word = 0;
      std::memcpy(&word, row_, 4);
      store(Words(), repeated_, hn::Set(Words(), word));
    } else {
      const int bytes = 4 * source_.period;
      for (int byte = 0; byte < kRepeated; byte += bytes) std::memcpy(repeated_ + byte, row_, bytes);
    }
    row_ = repeated_;
  }

  template <class D>
  HWY_INLINE hn::Vec<D> at(D d, int64_t byte) const {
    return load(d, row_ + (byte & mask_));
  }

 private:
  Source source_;
  int64_t mask_;
  const uint8_t* row_ = nullptr;
  uint8_t* repeated_;
};

template <class D>
HWY_INLINE void store_first(D d, uint8_t* to, hn::Vec<D> value, int64_t bytes) {
  store(d, to, hn::IfThenElse(hn::FirstN(d, bytes / 4), value, load(d, to)));
}

template <Op kOp, class D>
HWY_NOINLINE bool apply_op(Plane to, Source a, Source b, int rows, int cols, bool backwards) {
  const D d;
  constexpr int kStep = 4 * kLanes;
  const int64_t whole = cols / kLanes * int64_t{kStep};
  const int64_t rest = cols % kLanes * 4;
  HWY_ALIGN uint8_t a_space[Reader::kRepeated], b_space[Reader::kRepeated];
  Reader left(a, a_space);
  Reader right(b, b_space);
  for (int count = 0; count < rows; ++count) {
    const int row = backwards ? rows - 1 - count : count;
    left.seek(row);
    right.seek(row);
    uint8_t* const target = to.row(row);
    int64_t byte = 0;
    int64_t left_over = whole / kStep;
    // With one value for b and little to compute, the loop's own instructions would be most of the work.
    if (kOp <= Op::Min && kOp != Op::Div && a.period == 0 && b.period == 1) {
      const auto value = right.at(d, 0);
      const uint8_t* const source = a.row(row);
      for (; left_over >= 4; left_over -= 4) {
#pragma GCC unroll 4
        for (int i = 0; i < 4; ++i, byte += kStep) {
          store(d, target + byte, compute<kOp>(d, load(d, source + byte), value));
        }
      }
    }
    for (; left_over > 0; --left_over, byte += kStep) {
      store(d, target + byte, compute<kOp>(d, left.at(d, byte), right.at(d, byte)));
    }
    if (rest != 0)
      store_first(d, target + whole, compute<kOp>(d, left.at(d, whole), right.at(d, whole)), rest);
  }
  return true;
}

template <class D, Op... kOps>
HWY_INLINE bool apply_one_of(Op op, Plane to, Source a, Source b, int rows, int cols, bool backwards) {
  return ((op == kOps && apply_op<kOps, D>(to, a, b, rows, cols, backwards)) || ...);
}

template <bool kBackwards>
bool apply(Op op, Type type, Plane to, Source a, Source b, int rows, int cols) {
  using enum Op;
  if (type == Type::Float32) {
    return apply_one_of<Floats, Add, Sub, Mul, Div, Max, Min, ExpDif, Leaky, Exp, Log, Sqrt, Rsqrt, Recip,
                        Neg, Abs, Relu>(op, to, a, b, rows, cols, kBackwards);
  }
  if (type != Type::Int32) return false;
  return apply_one_of<Words, Add, Sub, Mul, And, Or, Xor>(op, to, a, b, rows, cols, kBackwards) ||
         apply_one_of<Ints, Max, Min, Relu>(op, to, a, b, rows, cols, kBackwards);
}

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
template <Op kOp, int kVectors>
HWY_INLINE void fold_strip(uint8_t* results, Plane from, int rows) {
  const Floats d;
  hn::Vec<Floats> folded[kVectors];
#pragma GCC unroll 8
  for (int v = 0; v < kVectors; ++v) folded[v] = load(d, from.data + 4 * kLanes * v);
  for (int row = 1; row < rows; ++row) {
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v) folded[v] = compute<kOp>(d, folded[v], load(d, from.row(row) + 4 * kLanes * v));
  }
#pragma GCC unroll 8
  for (int v = 0; v < kVectors; ++v) store(d, results + 4 * kLanes * v, folded[v]);
}

template <Op kOp>
void fold_columns(uint8_t* results, Plane from, int rows, int cols) {
  constexpr int kWide = 8;  // Enough chains to hide the latency of an addition.
  int col = 0;
  for (; col + kWide * kLanes <= cols; col += kWide * kLanes) {
    fold_strip<kOp, kWide>(results + 4 * col, {from.data + 4 * col, from.pitch}, rows);
  }
  for (; col < cols; col += kLanes) fold_strip<kOp, 1>(results + 4 * col, {from.data + 4 * col, from.pitch}, rows);
}

void reduce_float_columns(Op op, uint8_t* results, Plane from, int rows, int cols) {
  if (op == Op::Add) return fold_columns<Op::Add>(results, from, rows, cols);
  if (op == Op::Mul) return fold_columns<Op::Mul>(results, from, rows, cols);
  if (op == Op::Max) return fold_columns<Op::Max>(results, from, rows, cols);
  fold_columns<Op::Min>(results, from, rows, cols);
}

template <class D>
void compare_as(pto::CmpMode mode, Plane mask, Source a, Source b, int rows, int cols) {
  using enum pto::CmpMode;
  const D d;
  const bool less = mode == LT || mode == LE;
  const bool greater = mode == GT || mode == GE;
  const bool equal = mode != LT && mode != GT;
  HWY_ALIGN uint8_t a_space[Reader::kRepeated], b_space[Reader::kRepeated];
  Reader left(a, a_space);
  Reader right(b, b_space);
  for (int row = 0; row < rows; ++row) {
    left.seek(row);
    right.seek(row);
    for (int first = 0; first < cols; first += 16) {
      uint16_t bits = 0;
      for (int lane = 0; lane < 16; lane += kLanes) {
        const auto x = left.at(d, 4 * (first + lane));
        const auto y = right.at(d, 4 * (first + lane));
        auto holds = equal ? hn::Eq(x, y) : hn::FirstN(d, 0);
        if (less) holds = hn::Or(holds, hn::Lt(x, y));
        if (greater) holds = hn::Or(holds, hn::Gt(x, y));
        uint8_t some[8] = {};
        hn::StoreMaskBits(d, mode == NE ? hn::Not(holds) : holds, some);
        bits |= (some[0] | some[1] << 8) << lane;
      }
      if (cols - first < 16) bits &= (1 << (cols - first)) - 1;
      mask.row(row)[first / 8] = bits;
      if (cols - first > 8) mask.row(row)[first / 8 + 1] = bits >> 8;
    }
  }
}

bool compare(pto::CmpMode mode, Type type, Plane mask, Source a, Source b, int rows, int cols) {
  if (type == Type::Float32) compare_as<Floats>(mode, mask, a, b, rows, cols);
  if (type == Type::Int32) compare_as<Ints>(mode, mask, a, b, rows, cols);
  return type == Type::Float32 || type == Type::Int32;
}

void select_words(Plane to, Plane mask, Source a, Source b, int rows, int cols) {
  const Words d;
  HWY_ALIGN uint8_t a_space[Reader::kRepeated], b_space[Reader::kRepeated];
  Reader left(a, a_space);
  Reader right(b, b_space);
  for (int row = 0; row < rows; ++row) {
    left.seek(row);
    right.seek(row);
    for (int col = 0; col < cols; col += kLanes) {
      const uint8_t* const byte = mask.row(row) + col / 8;
      const uint8_t bits[8] = {static_cast<uint8_t>(byte[0] >> col % 8 & ((1 << kLanes) - 1)), byte[1]};
      const auto chosen =
          hn::IfThenElse(hn::LoadMaskBits(d, bits), left.at(d, 4 * col), right.at(d, 4 * col));
      store_first(d, to.row(row) + 4 * col, chosen, 4 * HWY_MIN(cols - col, kLanes));
    }
  }
}

ArithmeticLoops arithmetic_loops() {
  return {.apply = apply<false>,
          .apply_backwards = apply<true>,
          .reduce_rows = reduce_rows,
          .compare = compare,
          .select_words = select_words,
          .reduce_float_columns = reduce_float_columns};
}

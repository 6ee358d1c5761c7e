// Elementwise loops. Part of simd.cpp.

#include "tiles/simd/functions.inc"

template <Op kOp, class D, class V = hn::Vec<D>>
HWY_INLINE V compute([[maybe_unused]] D d, V a, [[maybe_unused]] V b) {
  if constexpr (kOp == Op::Add) return hn::Add(a, b);
  else if constexpr (kOp == Op::Sub) return hn::Sub(a, b);
  else if constexpr (kOp == Op::Mul) return hn::Mul(a, b);
  else if constexpr (kOp == Op::Div) return hn::Div(a, b);
  else if constexpr (kOp == Op::Max) return hn::Max(a, b);
  else if constexpr (kOp == Op::Min) return hn::Min(a, b);
  else if constexpr (kOp == Op::ExpDif) return exponential(hn::Sub(a, b));
  else if constexpr (kOp == Op::Leaky) return hn::IfThenElse(hn::Gt(a, hn::Zero(d)), a, hn::Mul(a, b));
  else if constexpr (kOp == Op::Pow) return power(a, b);
  else if constexpr (kOp == Op::PrecisePow) return precise_power(a, b);
  else if constexpr (kOp == Op::ToSignOf) return to_sign_of(a, b);
  else if constexpr (kOp == Op::And) return hn::And(a, b);
  else if constexpr (kOp == Op::Or) return hn::Or(a, b);
  else if constexpr (kOp == Op::Xor) return hn::Xor(a, b);
  else if constexpr (kOp == Op::Exp) return exponential(a);
  else if constexpr (kOp == Op::SubnormalExp) return subnormal_exponential(a);
  else if constexpr (kOp == Op::Log) return logarithm(a);
  else if constexpr (kOp == Op::Sqrt) return hn::Sqrt(a);
  else if constexpr (kOp == Op::Rsqrt) return hn::Div(hn::Set(d, 1), hn::Sqrt(a));
  else if constexpr (kOp == Op::Recip) return hn::Div(hn::Set(d, 1), a);
  else if constexpr (kOp == Op::Neg) return hn::Neg(a);
  else if constexpr (kOp == Op::Abs) return hn::Abs(a);
  else if constexpr (kOp == Op::Relu) return hn::Max(a, hn::Zero(d));
  else if constexpr (kOp == Op::Not) return hn::Not(a);
  else if constexpr (kOp == Op::Trunc) return hn::Trunc(a);
  else if constexpr (kOp == Op::Floor) return hn::Floor(a);
  else if constexpr (kOp == Op::ToHalf) return rounded<Type::Float16>(a);
  else if constexpr (kOp == Op::ToBFloat) return rounded<Type::BFloat16>(a);
  else static_assert(sizeof(D) == 0, "this operation has no body for vectors");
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

// Stores `count` lanes, or all if there are no more.
template <class D>
HWY_INLINE void store_some(D d, uint8_t* to, hn::Vec<D> value, int64_t count) {
  count >= kLanes ? store(d, to, value) : store_first(d, to, value, 4 * count);
}

template <Op kOp, class D>
HWY_NOINLINE bool apply_op(Plane to, Source a, Source b, int rows, int cols) {
  const D d;
  constexpr int kStep = 4 * kLanes;
  const int64_t whole = cols / kLanes * int64_t{kStep};
  const int64_t rest = cols % kLanes * 4;
  HWY_ALIGN uint8_t a_space[Reader::kRepeated], b_space[Reader::kRepeated];
  Reader left(a, a_space);
  Reader right(b, b_space);
  for (int row = 0; row < rows; ++row) {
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
HWY_INLINE bool apply_one_of(Op op, Plane to, Source a, Source b, int rows, int cols) {
  return ((op == kOps && apply_op<kOps, D>(to, a, b, rows, cols)) || ...);
}

// Floats have no other loops, so each operation that takes them has one here.
template <int kIndex = 0>
HWY_INLINE bool apply_to_floats(Op op, Plane to, Source a, Source b, int rows, int cols) {
  if constexpr (kIndex < count_ops()) {
    constexpr Op kOp = static_cast<Op>(kIndex);
    if constexpr ((types_of(kOp) & kFloat) != 0 && !is_bitwise(kOp)) {
      if (op == kOp) return apply_op<kOp, Floats>(to, a, b, rows, cols);
    }
    return apply_to_floats<kIndex + 1>(op, to, a, b, rows, cols);
  }
  return false;
}

bool apply(Op op, Type type, Plane to, Source a, Source b, int rows, int cols) {
  using enum Op;
  if (type == Type::Float32) return apply_to_floats(op, to, a, b, rows, cols);
  if (type != Type::Int32) return false;
  return apply_one_of<Words, Add, Sub, Mul, And, Or, Xor, Not>(op, to, a, b, rows, cols) ||
         apply_one_of<Ints, Max, Min, Relu, Pow, ToSignOf>(op, to, a, b, rows, cols);
}

void multiply_add(Plane to, Source a, Source b, Source c, int rows, int cols) {
  const Floats d;
  HWY_ALIGN uint8_t spaces[3][Reader::kRepeated];
  Reader left(a, spaces[0]);
  Reader right(b, spaces[1]);
  Reader addend(c, spaces[2]);
  for (int row = 0; row < rows; ++row) {
    left.seek(row);
    right.seek(row);
    addend.seek(row);
    for (int64_t col = 0; col < cols; col += kLanes) {
      const auto sum = fused(left.at(d, 4 * col), right.at(d, 4 * col), addend.at(d, 4 * col));
      store_some(d, to.row(row) + 4 * col, sum, cols - col);
    }
  }
}

#include "tiles/simd/compare.inc"
#include "tiles/simd/reduce.inc"

ArithmeticLoops arithmetic_loops() {
  return {.apply = apply,
          .reduce_rows = reduce_rows,
          .compare = compare,
          .reduce_float_columns = reduce_float_columns,
          .select_words = select_words,
          .multiply_add = multiply_add,
          .add_pairs = add_pairs};
}

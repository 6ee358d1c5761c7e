#include "tiles/instructions/arithmetic/apply.h"

#include <algorithm>

namespace tilestitch::tiles {
namespace {

template <class T>
bool is_minus_one(T value) {
  return std::is_signed_v<T> && value == static_cast<T>(-1);
}

template <class T>
T power(T base, T exponent) {
  if (std::cmp_less(exponent, 0) && base != 1 && !is_minus_one(base)) return 0;
  std::make_unsigned_t<T> result = 1, factor = base;
  for (std::make_unsigned_t<T> bits = exponent; bits != 0; bits >>= 1, factor *= factor)
    result *= (bits & 1) != 0 ? factor : 1;
  return result;
}

// A division of doubles is faster, and up to 32 bits its whole part is exact.
template <class T>
T quotient(T a, T b) {
  if constexpr (sizeof(T) <= 4) return static_cast<T>(static_cast<double>(a) / b);
  return a / b;
}

// Results wrap. Division by zero gives zero, and a shift counts modulo 64.
template <Op kOp, class T>
T compute(T a, [[maybe_unused]] T b) {
  using Long = std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>;
  [[maybe_unused]] const uint64_t x = a, y = b;
  [[maybe_unused]] const bool negative = std::cmp_less(a, 0);
  // clang-format off
  if constexpr (kOp == Op::Add) return x + y;
  else if constexpr (kOp == Op::Sub) return x - y;
  else if constexpr (kOp == Op::Mul) return x * y;
  else if constexpr (kOp == Op::Div) return b == 0 ? 0 : is_minus_one(b) ? -x : quotient(a, b);
  else if constexpr (kOp == Op::Max) return std::max(a, b);
  else if constexpr (kOp == Op::Min) return std::min(a, b);
  else if constexpr (kOp == Op::Pow) return power(a, b);
  else if constexpr (kOp == Op::Fmod) return b == 0 || is_minus_one(b) ? 0 : a - quotient(a, b) * b;
  else if constexpr (kOp == Op::ToSignOf) return x + y * (a != 0 && negative != std::cmp_less(b, 0));
  else if constexpr (kOp == Op::And) return a & b;
  else if constexpr (kOp == Op::Or) return a | b;
  else if constexpr (kOp == Op::Xor) return a ^ b;
  else if constexpr (kOp == Op::Shl) return x << (y & 63);
  else if constexpr (kOp == Op::Shr) return Long{a} >> (y & 63);
  else if constexpr (kOp == Op::Recip) return a == 0 ? 0 : 1 / a;
  else if constexpr (kOp == Op::Neg) return -x;
  else if constexpr (kOp == Op::Abs) return negative ? -x : x;
  else if constexpr (kOp == Op::Relu) return negative ? 0 : a;
  else if constexpr (kOp == Op::Not) return ~a;
  else static_assert(sizeof(T) == 0, "this operation has no body for integers");
  // clang-format on
}

// For what the vector loops leave out.
template <class T, int kIndex = 0>
void apply_to_integers(Op op, Plane to, Source a, Source b, int rows, int cols) {
  if constexpr (kIndex < count_ops()) {
    constexpr Op kOp = static_cast<Op>(kIndex);
    if constexpr ((types_of(kOp) & kIntegers) != 0) {
      if (op == kOp)
        return for_each_element<T>(to, a, b, rows, cols, [](T x, T y) { return compute<kOp>(x, y); });
    }
    apply_to_integers<T, kIndex + 1>(op, to, a, b, rows, cols);
  } else {
    __builtin_trap();  // The headers hold each row to the types of its operation.
  }
}

}  // namespace

void apply(Op op, Type type, Plane to, Source a, Source b, int rows, int cols) {
  const int64_t dense = int64_t{cols} * bytes_of(type);
  const auto runs_on = [&](const Source& source) {
    return source.period == 0 ? source.pitch == dense : source.period == 1 && source.pitch == 0;
  };
  if (to.pitch == dense && runs_on(a) && runs_on(b) && rows > 1) {
    cols *= rows;
    rows = 1;
  }
  if (simd().apply(op, type, to, a, b, rows, cols)) return;
  with_integer_type(type, [&](auto zero) { apply_to_integers<decltype(zero)>(op, to, a, b, rows, cols); });
}

void round_to(Type type, Plane plane, int rows, int cols) {
  if (type == Type::Float16) apply(Op::ToHalf, Type::Float32, plane, {plane}, {plane}, rows, cols);
  if (type == Type::BFloat16) apply(Op::ToBFloat, Type::Float32, plane, {plane}, {plane}, rows, cols);
}

bool same_bytes(Plane a, Plane b, int rows, int64_t bytes) {
  for (int row = 0; row < rows; ++row) {
    if (std::memcmp(a.row(row), b.row(row), bytes) != 0) return false;
  }
  return true;
}

}  // namespace tilestitch::tiles

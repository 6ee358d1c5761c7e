// Elementwise instructions. Each computes the valid region of its first operand.
#pragma once

#include <pto/cpu/compare.hpp>
#include <pto/cpu/expand.hpp>
#include <pto/cpu/partial.hpp>

namespace tilestitch::tiles {

#pragma GCC visibility push(default)

// The tiles of one call are all row-major or all column-major.
void elementwise(const Instruction& instruction, const TileView& to, Op op, Term a, Term b);
// (a first b) second c.
void chain(const Instruction& instruction, const TileView& to, Op first, Term a, Term b, Op second, Term c);
void multiply_add(const Instruction& instruction, const TileView& to, Term a, Term b, Term c, bool relu);
// `rounding` is that of the quotient: Trunc or Floor.
void take_remainder(const Instruction& instruction, const TileView& to, const TileView& a, Term b,
                    Op rounding, bool exact);

#pragma GCC visibility pop

// Otherwise the chip ignores an instruction's algorithm.
constexpr PerChip<bool> kHasHighPrecision = {false, true};

template <auto kAlgorithm>
constexpr bool kIsPrecise = static_cast<int>(kAlgorithm) != 0 && kHasHighPrecision[kKernelChip];

template <auto kAlgorithm>
constexpr Op kPower = kIsPrecise<kAlgorithm> ? Op::PrecisePow : Op::Pow;

// TXOR and TPRELU are made of other instructions, which hold their work tile to a type.
constexpr PerChip<bool> kComposesWithTmp = {true, false};

// Whether the chip's header holds TFMODS and TREMS to row-major tiles.
constexpr PerChip<bool> kRemainderNeedsRows = {true, false};

}  // namespace tilestitch::tiles

namespace pto {

// NOLINTBEGIN(bugprone-macro-parentheses)
#define TILESTITCH_TILE(tile) \
  { ts::tiles::Term::Whole, &tile.view_ }
#define TILESTITCH_SCALAR(value) \
  { ts::tiles::Term::Scalar, &value }

// `...` is what stands before the operand types among the template parameters.
#define TILESTITCH_UNARY(name, op, layouts, ...)                                                  \
  TILESTITCH_HAS_BODY(name, op);                                                                  \
  template <__VA_ARGS__ D, class S>                                                               \
  RecordEvent name(const D& d, const S& s, TILESTITCH_EVENTS) {                                   \
    TILESTITCH_##layouts(name, D, S, S);                                                          \
    ts::tiles::elementwise(TILESTITCH_CALL(name), d.view_, ts::tiles::Op::op, TILESTITCH_TILE(s), \
                           TILESTITCH_TILE(s));                                                   \
    return {};                                                                                    \
  }

#define TILESTITCH_BINARY(name, op, ...)                                                          \
  TILESTITCH_HAS_BODY(name, op);                                                                  \
  template <__VA_ARGS__ D, class A, class B>                                                      \
  RecordEvent name(const D& d, const A& a, const B& b, TILESTITCH_EVENTS) {                       \
    TILESTITCH_VECTORS(name, D, A, B);                                                            \
    ts::tiles::elementwise(TILESTITCH_CALL(name), d.view_, ts::tiles::Op::op, TILESTITCH_TILE(a), \
                           TILESTITCH_TILE(b));                                                   \
    return {};                                                                                    \
  }

#define TILESTITCH_WITH_SCALAR(name, op, ...)                                                     \
  TILESTITCH_HAS_BODY(name, op);                                                                  \
  template <__VA_ARGS__ D, class S>                                                               \
  RecordEvent name(const D& d, const S& s, typename S::DType x, TILESTITCH_EVENTS) {              \
    TILESTITCH_FLAT(name, D, S, S);                                                               \
    TILESTITCH_CHIP_NEEDS(name, "is given column-major tiles",                                    \
                          D::kPlain || !ts::tiles::is_bitwise(ts::tiles::Op::op));                \
    ts::tiles::elementwise(TILESTITCH_CALL(name), d.view_, ts::tiles::Op::op, TILESTITCH_TILE(s), \
                           TILESTITCH_SCALAR(x));                                                 \
    return {};                                                                                    \
  }

// Two tiles and a work tile of type `Work`, which an earlier release let kernels leave out.
#define TILESTITCH_WITH_TMP(name, op, Work)                                                                 \
  TILESTITCH_HAS_BODY(name, op);                                                                            \
  template <class D, class A, class B, class Tmp, TileType = Tmp::Loc>                                      \
  RecordEvent name(const D& d, const A& a, const B& b, const Tmp& tmp, TILESTITCH_EVENTS) {                 \
    TILESTITCH_VECTORS(name, D, A, B);                                                                      \
    TILESTITCH_CHIP_NEEDS(name, "is given a tmp that is not row-major or has the wrong element type",       \
                          !ts::tiles::kComposesWithTmp[ts::kKernelChip] ||                                  \
                              (Tmp::isRowMajor && std::is_same_v<typename Tmp::DType, Work>));              \
    ts::tiles::elementwise(TILESTITCH_CALL_WITH(name, tmp), d.view_, ts::tiles::Op::op, TILESTITCH_TILE(a), \
                           TILESTITCH_TILE(b));                                                             \
    return {};                                                                                              \
  }                                                                                                         \
  template <class D, class A, class B>                                                                      \
  RecordEvent name(const D& d, const A& a, const B& b, TILESTITCH_EVENTS) {                                 \
    TILESTITCH_VECTORS(name, D, A, B);                                                                      \
    ts::tiles::refused_by_chip(TILESTITCH_CALL(name), "is given no tmp");                                   \
    ts::tiles::elementwise(TILESTITCH_CALL(name), d.view_, ts::tiles::Op::op, TILESTITCH_TILE(a),           \
                           TILESTITCH_TILE(b));                                                             \
    return {};                                                                                              \
  }

// d = (x first y) second z. `...` are the parameters after d and a.
#define TILESTITCH_CHAIN(name, x, first, y, second, z, ...)                                                \
  TILESTITCH_HAS_BODY(name, first);                                                                        \
  TILESTITCH_HAS_BODY(name, second);                                                                       \
  template <class D, class A = D, class B = A>                                                             \
  RecordEvent name(const D& d, const A& a, __VA_ARGS__, TILESTITCH_EVENTS) {                               \
    TILESTITCH_VECTORS(name, D, A, B);                                                                     \
    ts::tiles::chain(TILESTITCH_CALL(name), d.view_, ts::tiles::Op::first, TILESTITCH_##x, TILESTITCH_##y, \
                     ts::tiles::Op::second, TILESTITCH_##z);                                               \
    return {};                                                                                             \
  }

// d = a * factor + addend.
#define TILESTITCH_MULTIPLY_ADD(name, factor, addend, relu)                                              \
  template <class D, class A, class B>                                                                   \
  RecordEvent name(const D& d, const A& a, const B& b, TILESTITCH_EVENTS) {                              \
    TILESTITCH_VECTORS(name, D, A, B);                                                                   \
    ts::tiles::multiply_add(TILESTITCH_CALL(name), d.view_, TILESTITCH_TILE(a), TILESTITCH_TILE(factor), \
                            TILESTITCH_TILE(addend), relu);                                              \
    return {};                                                                                           \
  }
// NOLINTEND(bugprone-macro-parentheses)

TILESTITCH_UNARY(TLOG, Log, VECTORS, auto = LogAlgorithm::DEFAULT, class)
TILESTITCH_UNARY(TSQRT, Sqrt, VECTORS, auto = SqrtAlgorithm::DEFAULT, class)
TILESTITCH_UNARY(TRSQRT, Rsqrt, VECTORS, auto = RsqrtAlgorithm::DEFAULT, class)
TILESTITCH_UNARY(TRECIP, Recip, FLAT, auto = RecipAlgorithm::DEFAULT, class)
TILESTITCH_UNARY(TNEG, Neg, FLAT, class)
TILESTITCH_UNARY(TABS, Abs, VECTORS, class)
TILESTITCH_UNARY(TRELU, Relu, VECTORS, class)
TILESTITCH_UNARY(TNOT, Not, VECTORS, class)

TILESTITCH_BINARY(TADD, Add, class)
TILESTITCH_BINARY(TSUB, Sub, class)
TILESTITCH_BINARY(TMUL, Mul, class)
TILESTITCH_BINARY(TDIV, Div, auto = DivAlgorithm::DEFAULT, class)
TILESTITCH_BINARY(TMAX, Max, class)
TILESTITCH_BINARY(TMIN, Min, class)
TILESTITCH_BINARY(TAND, And, class)
TILESTITCH_BINARY(TOR, Or, class)
TILESTITCH_BINARY(TSHL, Shl, class)
TILESTITCH_BINARY(TSHR, Shr, class)
TILESTITCH_WITH_TMP(TPRELU, Leaky, uint8_t)
TILESTITCH_WITH_TMP(TXOR, Xor, typename D::DType)

TILESTITCH_WITH_SCALAR(TADDS, Add, class)
TILESTITCH_WITH_SCALAR(TSUBS, Sub, class)
TILESTITCH_WITH_SCALAR(TMULS, Mul, class)
TILESTITCH_WITH_SCALAR(TDIVS, Div, auto = DivAlgorithm::DEFAULT, class)
TILESTITCH_WITH_SCALAR(TMAXS, Max, class)
TILESTITCH_WITH_SCALAR(TMINS, Min, class)
TILESTITCH_WITH_SCALAR(TLRELU, Leaky, class)
TILESTITCH_WITH_SCALAR(TANDS, And, class)
TILESTITCH_WITH_SCALAR(TORS, Or, class)
TILESTITCH_WITH_SCALAR(TSHLS, Shl, class)
TILESTITCH_WITH_SCALAR(TSHRS, Shr, class)

TILESTITCH_CHAIN(TADDC, TILE(a), Add, TILE(b), Add, TILE(c), const B& b, const B& c)
TILESTITCH_CHAIN(TSUBC, TILE(a), Sub, TILE(b), Add, TILE(c), const B& b, const B& c)
TILESTITCH_CHAIN(TADDSC, TILE(a), Add, SCALAR(x), Add, TILE(b), typename A::DType x, const B& b)
TILESTITCH_CHAIN(TSUBSC, TILE(a), Sub, SCALAR(x), Add, TILE(b), typename A::DType x, const B& b)
TILESTITCH_CHAIN(TSUBRELU, TILE(a), Sub, TILE(b), Relu, TILE(b), const B& b)

TILESTITCH_MULTIPLY_ADD(TMULADDDST, b, d, false)
TILESTITCH_MULTIPLY_ADD(TFUSEDMULADD, d, b, false)
TILESTITCH_MULTIPLY_ADD(TFUSEDMULADDRELU, d, b, true)

template <class D, class S>
RecordEvent TAXPY(const D& d, const S& s, typename S::DType x, TILESTITCH_EVENTS) {
  TILESTITCH_FLAT(TAXPY, D, D, D);
  static_assert(
      S::kFlat && S::kOrder == D::kOrder && (S::kType == D::kType || S::kTypeBit == ts::tiles::kHalf),
      "TAXPY takes Vec tiles of one layout, not boxed, and of one element type or half into float");
  const auto factor = static_cast<typename D::DType>(x);
  ts::tiles::multiply_add(TILESTITCH_CALL(TAXPY), d.view_, TILESTITCH_TILE(s), TILESTITCH_SCALAR(factor),
                          TILESTITCH_TILE(d), false);
  return {};
}

template <auto kAlgorithm = ExpAlgorithm::DEFAULT, class D, class S>
RecordEvent TEXP(const D& d, const S& s, TILESTITCH_EVENTS) {
  TILESTITCH_VECTORS(TEXP, D, S, S);
  constexpr auto kOp = ts::tiles::kIsPrecise<kAlgorithm> ? ts::tiles::Op::SubnormalExp : ts::tiles::Op::Exp;
  ts::tiles::elementwise(TILESTITCH_CALL(TEXP), d.view_, kOp, TILESTITCH_TILE(s), TILESTITCH_TILE(s));
  return {};
}

template <auto = RsqrtAlgorithm::DEFAULT, class D, class S, class Tmp, TileType = Tmp::Loc>
RecordEvent TRSQRT(const D& d, const S& s, const Tmp& tmp, TILESTITCH_EVENTS) {
  TILESTITCH_VECTORS(TRSQRT, D, S, S);
  ts::tiles::elementwise(TILESTITCH_CALL_WITH(TRSQRT, tmp), d.view_, ts::tiles::Op::Rsqrt, TILESTITCH_TILE(s),
                         TILESTITCH_TILE(s));
  return {};
}

template <auto = DivAlgorithm::DEFAULT, class D, class S, TileType = S::Loc>
RecordEvent TDIVS(const D& d, typename D::DType x, const S& s, TILESTITCH_EVENTS) {
  TILESTITCH_FLAT(TDIVS, D, S, S);
  ts::tiles::elementwise(TILESTITCH_CALL(TDIVS), d.view_, ts::tiles::Op::Div, TILESTITCH_SCALAR(x),
                         TILESTITCH_TILE(s));
  return {};
}

template <class D, class S, class Tmp, TileType = Tmp::Loc>
RecordEvent TXORS(const D& d, const S& s, typename S::DType x, const Tmp& tmp, TILESTITCH_EVENTS) {
  TILESTITCH_FLAT(TXORS, D, S, S);
  TILESTITCH_CHIP_NEEDS(TXORS, "is given column-major tiles", D::kPlain);
  ts::tiles::elementwise(TILESTITCH_CALL_WITH(TXORS, tmp), d.view_, ts::tiles::Op::Xor, TILESTITCH_TILE(s),
                         TILESTITCH_SCALAR(x));
  return {};
}

template <class D, class S>
RecordEvent TXORS(const D& d, const S& s, typename S::DType x, TILESTITCH_EVENTS) {
  TILESTITCH_FLAT(TXORS, D, S, S);
  ts::tiles::refused_by_chip(TILESTITCH_CALL(TXORS), "is given no tmp");
  ts::tiles::elementwise(TILESTITCH_CALL(TXORS), d.view_, ts::tiles::Op::Xor, TILESTITCH_TILE(s),
                         TILESTITCH_SCALAR(x));
  return {};
}

#define TILESTITCH_POWER_TAKES(name, D)                                                                     \
  static_assert(                                                                                            \
      (D::kTypeBit & (ts::tiles::kIsPrecise<kAlgorithm> ? ts::tiles::kIntegers : ts::tiles::kBFloat)) == 0, \
      #name " takes integers only with PowAlgorithm::DEFAULT, and bfloat16_t only with HIGH_PRECISION")

template <auto kAlgorithm = PowAlgorithm::DEFAULT, class D, class A, class B, class Tmp>
RecordEvent TPOW(const D& d, const A& a, const B& b, const Tmp& tmp, TILESTITCH_EVENTS) {
  TILESTITCH_VECTORS(TPOW, D, A, B);
  TILESTITCH_POWER_TAKES(TPOW, D);
  ts::tiles::elementwise(
      D::kTypeBit == ts::tiles::kFloat ? TILESTITCH_CALL_WITH(TPOW, tmp) : TILESTITCH_CALL(TPOW), d.view_,
      ts::tiles::kPower<kAlgorithm>, TILESTITCH_TILE(a), TILESTITCH_TILE(b));
  return {};
}

template <auto kAlgorithm = PowAlgorithm::DEFAULT, class D, class S, class Tmp>
RecordEvent TPOWS(const D& d, const S& s, typename D::DType x, const Tmp& tmp, TILESTITCH_EVENTS) {
  TILESTITCH_VECTORS(TPOWS, D, S, S);
  TILESTITCH_POWER_TAKES(TPOWS, D);
  ts::tiles::elementwise(
      D::kTypeBit == ts::tiles::kFloat ? TILESTITCH_CALL_WITH(TPOWS, tmp) : TILESTITCH_CALL(TPOWS), d.view_,
      ts::tiles::kPower<kAlgorithm>, TILESTITCH_TILE(s), TILESTITCH_SCALAR(x));
  return {};
}

template <auto kAlgorithm = FmodAlgorithm::DEFAULT, class D, class A, class B>
RecordEvent TFMOD(const D& d, const A& a, const B& b, TILESTITCH_EVENTS) {
  TILESTITCH_VECTORS(TFMOD, D, A, B);
  ts::tiles::take_remainder(TILESTITCH_CALL(TFMOD), d.view_, a.view_, TILESTITCH_TILE(b),
                            ts::tiles::Op::Trunc, ts::tiles::kIsPrecise<kAlgorithm>);
  return {};
}

template <auto kAlgorithm = FmodSAlgorithm::DEFAULT, class D, class S>
RecordEvent TFMODS(const D& d, const S& s, typename S::DType x, TILESTITCH_EVENTS) {
  TILESTITCH_FLAT(TFMODS, D, S, S);
  TILESTITCH_CHIP_NEEDS(TFMODS, "is given column-major tiles",
                        D::kPlain || !ts::tiles::kRemainderNeedsRows[ts::kKernelChip]);
  ts::tiles::take_remainder(TILESTITCH_CALL(TFMODS), d.view_, s.view_, TILESTITCH_SCALAR(x),
                            ts::tiles::Op::Trunc, ts::tiles::kIsPrecise<kAlgorithm>);
  return {};
}

template <auto kAlgorithm = RemAlgorithm::DEFAULT, class D, class A, class B, class Tmp>
RecordEvent TREM(const D& d, const A& a, const B& b, const Tmp& tmp, TILESTITCH_EVENTS) {
  TILESTITCH_VECTORS(TREM, D, A, B);
  ts::tiles::take_remainder(TILESTITCH_CALL_WITH(TREM, tmp), d.view_, a.view_, TILESTITCH_TILE(b),
                            ts::tiles::Op::Floor, ts::tiles::kIsPrecise<kAlgorithm>);
  return {};
}

template <auto kAlgorithm = RemSAlgorithm::DEFAULT, class D, class S, class Tmp>
RecordEvent TREMS(const D& d, const S& s, typename S::DType x, const Tmp& tmp, TILESTITCH_EVENTS) {
  TILESTITCH_FLAT(TREMS, D, S, S);
  static_assert(D::kPlain || !ts::tiles::kRemainderNeedsRows[ts::kKernelChip],
                "TREMS takes row-major tiles on this chip");
  ts::tiles::take_remainder(TILESTITCH_CALL_WITH(TREMS, tmp), d.view_, s.view_, TILESTITCH_SCALAR(x),
                            ts::tiles::Op::Floor, ts::tiles::kIsPrecise<kAlgorithm>);
  return {};
}

#undef TILESTITCH_TILE
#undef TILESTITCH_SCALAR
#undef TILESTITCH_UNARY
#undef TILESTITCH_BINARY
#undef TILESTITCH_WITH_SCALAR
#undef TILESTITCH_WITH_TMP
#undef TILESTITCH_CHAIN
#undef TILESTITCH_MULTIPLY_ADD
#undef TILESTITCH_POWER_TAKES

}  // namespace pto

// Elementwise instructions. Each computes the valid region of its first operand.
#pragma once

#include <pto/cpu/event.hpp>
#include <pto/cpu/tile.hpp>

namespace tilestitch::tiles {

// The types that TCVT makes from `from`.
constexpr TypeSet conversions(Type from) {
  const TypeSet more = kKernelIsa.extra_conversions ? kAny8 | kAny16 | kAny32 | kFloating | kBFloat : 0;
  switch (from) {
    case Type::Float32:
      return kFloating | kBFloat | kInt16 | kInt32 | kInt64;
    case Type::Float16:
      return kFloat | kAny8 | kInt16 | kInt32 | (more & kBFloat);
    case Type::BFloat16:
      return kFloat | kInt32 | (more & kHalf);
    case Type::Int8:
    case Type::UInt8:
      return kHalf | (more & (kAny16 | kAny32));
    case Type::Int16:
      return kFloating | (more & (kAny8 | kAny32));
    case Type::Int32:
      return kFloating | kInt16 | kInt64 | (more & (kAny8 | kAny16));
    case Type::UInt16:
    case Type::UInt32:
      return more & (kAny8 | kAny16 | kAny32);
    case Type::Int64:
      return kFloat | kInt32;
    default:
      return 0;
  }
}

template <TypeSet kTypes, class D, class A, class B>
constexpr void check_row_operands() {
  static_assert(D::kPlain && A::kFlat && B::kFlat && (A::kPlain || B::kPlain),
                "row expansions take row-major Vec tiles; only the one that is expanded may be column-major");
  static_assert(D::kType == A::kType && D::kType == B::kType,
                "row expansions take tiles of one element type");
  static_assert((D::kTypeBit & kTypes) != 0,
                "this row expansion does not take this element type on this chip");
}

}  // namespace tilestitch::tiles

namespace pto {

// NOLINTBEGIN(bugprone-macro-parentheses)
#define TILESTITCH_TILE(tile) \
  { ts::tiles::Term::Whole, &tile.view_ }
#define TILESTITCH_SCALAR(value) \
  { ts::tiles::Term::Scalar, &value }

// `...` is what stands before the operand types among the template parameters.
#define TILESTITCH_UNARY(name, op, types, ...)                                            \
  template <__VA_ARGS__ D, class S>                                                       \
  RecordEvent name(const D& d, const S& s, TILESTITCH_EVENTS) {                           \
    TILESTITCH_VECTORS(name, ts::tiles::types, D, S, S);                                  \
    ts::tiles::elementwise({#name, site}, d.view_, ts::tiles::Op::op, TILESTITCH_TILE(s), \
                           TILESTITCH_TILE(s));                                           \
    return {};                                                                            \
  }

#define TILESTITCH_BINARY(name, op, types, ...)                                           \
  template <__VA_ARGS__ D, class A, class B>                                              \
  RecordEvent name(const D& d, const A& a, const B& b, TILESTITCH_EVENTS) {               \
    TILESTITCH_VECTORS(name, ts::tiles::types, D, A, B);                                  \
    ts::tiles::elementwise({#name, site}, d.view_, ts::tiles::Op::op, TILESTITCH_TILE(a), \
                           TILESTITCH_TILE(b));                                           \
    return {};                                                                            \
  }

#define TILESTITCH_WITH_SCALAR(name, op, types, ...)                                      \
  template <__VA_ARGS__ D, class S>                                                       \
  RecordEvent name(const D& d, const S& s, typename S::DType x, TILESTITCH_EVENTS) {      \
    static_assert(D::kFlat && S::kFlat && D::kOrder == S::kOrder && D::kType == S::kType, \
                  #name " takes Vec tiles of one layout and element type, not boxed");    \
    TILESTITCH_TAKES(name, ts::tiles::types, D);                                          \
    ts::tiles::elementwise({#name, site}, d.view_, ts::tiles::Op::op, TILESTITCH_TILE(s), \
                           TILESTITCH_SCALAR(x));                                         \
    return {};                                                                            \
  }

// The same instruction again, with a last operand that the device needs as scratch.
#define TILESTITCH_WITH_TMP(name)                                                               \
  template <class D, class A, class B, class Tmp, TileType = Tmp::Loc>                          \
  RecordEvent name(const D& d, const A& a, const B& b, const Tmp& /*tmp*/, TILESTITCH_EVENTS) { \
    return name(d, a, b, site);                                                                 \
  }

// One value for each row (TROWEXPAND...) or each column (TCOLEXPAND...) is the other operand.
#define TILESTITCH_EXPANDED(suffix, op, types, ...)                                                       \
  template <__VA_ARGS__ D, class A, class B>                                                              \
  RecordEvent TROWEXPAND##suffix(const D& d, const A& a, const B& b, TILESTITCH_EVENTS) {                 \
    ts::tiles::check_row_operands<ts::tiles::types, D, A, B>();                                           \
    ts::tiles::expand_rows({"TROWEXPAND" #suffix, site}, d.view_, ts::tiles::Op::op, a.view_, b.view_,    \
                           nullptr);                                                                      \
    return {};                                                                                            \
  }                                                                                                       \
  template <__VA_ARGS__ D, class A, class B, class Tmp, TileType = Tmp::Loc>                              \
  RecordEvent TROWEXPAND##suffix(const D& d, const A& a, const B& b, const Tmp& tmp, TILESTITCH_EVENTS) { \
    ts::tiles::check_row_operands<ts::tiles::types, D, A, B>();                                           \
    ts::tiles::expand_rows({"TROWEXPAND" #suffix, site}, d.view_, ts::tiles::Op::op, a.view_, b.view_,    \
                           &tmp.view_);                                                                   \
    return {};                                                                                            \
  }                                                                                                       \
  template <__VA_ARGS__ D, class A, class B>                                                              \
  RecordEvent TCOLEXPAND##suffix(const D& d, const A& a, const B& b, TILESTITCH_EVENTS) {                 \
    TILESTITCH_VECTORS(TCOLEXPAND##suffix, ts::tiles::types, D, A, B);                                    \
    ts::tiles::elementwise({"TCOLEXPAND" #suffix, site}, d.view_, ts::tiles::Op::op, TILESTITCH_TILE(a),  \
                           {ts::tiles::Term::PerColumn, &b.view_});                                       \
    return {};                                                                                            \
  }

// Where only one operand is valid, it is copied.
#define TILESTITCH_PARTIAL(name, op)                                                 \
  template <class D, class A, class B>                                               \
  RecordEvent name(const D& d, const A& a, const B& b, TILESTITCH_EVENTS) {          \
    TILESTITCH_VECTORS(name, ts::tiles::kArithmetic, D, A, B);                       \
    ts::tiles::partial({#name, site}, d.view_, ts::tiles::Op::op, a.view_, b.view_); \
    return {};                                                                       \
  }

// d = (x first y) second z. `...` are the parameters after d and a.
#define TILESTITCH_CHAIN(name, types, x, first, y, second, z, ...)                                 \
  template <class D, class A, class B = A>                                                         \
  RecordEvent name(const D& d, const A& a, __VA_ARGS__, TILESTITCH_EVENTS) {                       \
    TILESTITCH_VECTORS(name, ts::tiles::types, D, A, B);                                           \
    ts::tiles::chain({#name, site}, d.view_, ts::tiles::Op::first, TILESTITCH_##x, TILESTITCH_##y, \
                     ts::tiles::Op::second, TILESTITCH_##z);                                       \
    return {};                                                                                     \
  }
// NOLINTEND(bugprone-macro-parentheses)

TILESTITCH_UNARY(TEXP, Exp, kFloating, auto = ExpAlgorithm::DEFAULT, class)
TILESTITCH_UNARY(TLOG, Log, kFloating, auto = LogAlgorithm::DEFAULT, class)
TILESTITCH_UNARY(TSQRT, Sqrt, kFloating, auto = SqrtAlgorithm::DEFAULT, class)
TILESTITCH_UNARY(TRSQRT, Rsqrt, kFloating, auto = RsqrtAlgorithm::DEFAULT, class)
TILESTITCH_UNARY(TRECIP, Recip, kArithmetic, auto = RecipAlgorithm::DEFAULT, class)
TILESTITCH_UNARY(TNEG, Neg, kArithmetic, class)
TILESTITCH_UNARY(TABS, Abs, kSigned, class)
TILESTITCH_UNARY(TRELU, Relu, kArithmetic, class)
TILESTITCH_UNARY(TNOT, Not, kIntegers, class)

TILESTITCH_BINARY(TADD, Add, kArithmetic, class)
TILESTITCH_BINARY(TSUB, Sub, kArithmetic, class)
TILESTITCH_BINARY(TMUL, Mul, kArithmetic, class)
TILESTITCH_BINARY(TDIV, Div, kDivisible, auto = DivAlgorithm::DEFAULT, class)
TILESTITCH_BINARY(TMAX, Max, kArithmetic, class)
TILESTITCH_BINARY(TMIN, Min, kArithmetic, class)
TILESTITCH_BINARY(TFMOD, Fmod, kDivisible, class)
TILESTITCH_BINARY(TPRELU, Leaky, kFloating, class)
TILESTITCH_BINARY(TAND, And, kIntegers, class)
TILESTITCH_BINARY(TOR, Or, kIntegers, class)
TILESTITCH_BINARY(TXOR, Xor, kIntegers, class)
TILESTITCH_BINARY(TSHL, Shl, kIntegers, class)
TILESTITCH_BINARY(TSHR, Shr, kIntegers, class)
TILESTITCH_WITH_TMP(TPRELU)
TILESTITCH_WITH_TMP(TXOR)

TILESTITCH_WITH_SCALAR(TADDS, Add, kArithmetic, class)
TILESTITCH_WITH_SCALAR(TSUBS, Sub, kArithmetic, class)
TILESTITCH_WITH_SCALAR(TMULS, Mul, kArithmetic, class)
TILESTITCH_WITH_SCALAR(TDIVS, Div, kArithmetic, auto = DivAlgorithm::DEFAULT, class)
TILESTITCH_WITH_SCALAR(TMAXS, Max, kArithmetic, class)
TILESTITCH_WITH_SCALAR(TMINS, Min, kArithmetic, class)
TILESTITCH_WITH_SCALAR(TFMODS, Fmod, kDivisible, class)
TILESTITCH_WITH_SCALAR(TLRELU, Leaky, kFloating, class)
TILESTITCH_WITH_SCALAR(TANDS, And, kIntegers, class)
TILESTITCH_WITH_SCALAR(TORS, Or, kIntegers, class)
TILESTITCH_WITH_SCALAR(TXORS, Xor, kIntegers, class)
TILESTITCH_WITH_SCALAR(TSHLS, Shl, kIntegers, class)
TILESTITCH_WITH_SCALAR(TSHRS, Shr, kIntegers, class)
TILESTITCH_WITH_TMP(TXORS)

TILESTITCH_EXPANDED(ADD, Add, kArithmetic, class)
TILESTITCH_EXPANDED(SUB, Sub, kArithmetic, class)
TILESTITCH_EXPANDED(MUL, Mul, kArithmetic, class)
TILESTITCH_EXPANDED(DIV, Div, kDivisible, auto = DivAlgorithm::DEFAULT, class)
TILESTITCH_EXPANDED(MAX, Max, kArithmetic, class)
TILESTITCH_EXPANDED(MIN, Min, kArithmetic, class)
TILESTITCH_EXPANDED(EXPDIF, ExpDif, kFloating, class)

TILESTITCH_PARTIAL(TPARTADD, Add)
TILESTITCH_PARTIAL(TPARTMUL, Mul)
TILESTITCH_PARTIAL(TPARTMAX, Max)
TILESTITCH_PARTIAL(TPARTMIN, Min)

TILESTITCH_CHAIN(TADDC, kArithmetic, TILE(a), Add, TILE(b), Add, TILE(c), const B& b, const B& c)
TILESTITCH_CHAIN(TSUBC, kArithmetic, TILE(a), Sub, TILE(b), Add, TILE(c), const B& b, const B& c)
TILESTITCH_CHAIN(TADDSC, kArithmetic, TILE(a), Add, SCALAR(x), Add, TILE(b), typename A::DType x, const B& b)
TILESTITCH_CHAIN(TSUBSC, kArithmetic, TILE(a), Sub, SCALAR(x), Add, TILE(b), typename A::DType x, const B& b)
TILESTITCH_CHAIN(TAXPY, kFloating, TILE(a), Mul, SCALAR(x), Add, TILE(d), typename A::DType x)
TILESTITCH_CHAIN(TMULADDDST, kFloating, TILE(a), Mul, TILE(b), Add, TILE(d), const B& b)
TILESTITCH_CHAIN(TFUSEDMULADD, kFloating, TILE(a), Mul, TILE(d), Add, TILE(b), const B& b)
TILESTITCH_CHAIN(TSUBRELU, kArithmetic, TILE(a), Sub, TILE(b), Relu, TILE(b), const B& b)

template <auto = RsqrtAlgorithm::DEFAULT, class D, class S, class Tmp, TileType = Tmp::Loc>
RecordEvent TRSQRT(const D& d, const S& s, const Tmp& /*tmp*/, TILESTITCH_EVENTS) {
  return TRSQRT(d, s, site);
}

template <auto = DivAlgorithm::DEFAULT, class D, class S, TileType = S::Loc>
RecordEvent TDIVS(const D& d, typename D::DType x, const S& s, TILESTITCH_EVENTS) {
  TILESTITCH_VECTORS(TDIVS, ts::tiles::kArithmetic, D, S, S);
  ts::tiles::elementwise({"TDIVS", site}, d.view_, ts::tiles::Op::Div, TILESTITCH_SCALAR(x),
                         TILESTITCH_TILE(s));
  return {};
}

// A mask has one bit for each element, the lowest first, and one row for each row.
template <class Mask, class A, class B>
RecordEvent TCMP(const Mask& mask, const A& a, const B& b, CmpMode mode, TILESTITCH_EVENTS) {
  static_assert(Mask::kPlain, "TCMP takes row-major Vec tiles, not boxed");
  TILESTITCH_VECTORS(TCMP, ts::tiles::kArithmetic, A, A, B);
  ts::tiles::compare({"TCMP", site}, mask.view_, a.view_, TILESTITCH_TILE(b), mode);
  return {};
}

template <class Mask, class A>
RecordEvent TCMPS(const Mask& mask, const A& a, typename A::DType x, CmpMode mode, TILESTITCH_EVENTS) {
  static_assert(Mask::kPlain, "TCMPS takes row-major Vec tiles, not boxed");
  TILESTITCH_VECTORS(TCMPS, ts::tiles::kArithmetic | ts::tiles::kAny16, A, A, A);
  ts::tiles::compare({"TCMPS", site}, mask.view_, a.view_, TILESTITCH_SCALAR(x), mode);
  return {};
}

template <class D, class Mask, class A, class B, class Tmp>
RecordEvent TSEL(const D& d, const Mask& mask, const A& a, const B& b, const Tmp& /*tmp*/,
                 TILESTITCH_EVENTS) {
  TILESTITCH_VECTORS(TSEL, ts::tiles::kMovable, D, A, B);
  ts::tiles::select({"TSEL", site}, d.view_, mask.view_, a.view_, TILESTITCH_TILE(b));
  return {};
}

template <class D, class Mask, class A, class Tmp>
RecordEvent TSELS(const D& d, const Mask& mask, const A& a, const Tmp& /*tmp*/, typename A::DType x,
                  TILESTITCH_EVENTS) {
  TILESTITCH_VECTORS(TSELS, ts::tiles::kMovable, D, A, A);
  ts::tiles::select({"TSELS", site}, d.view_, mask.view_, a.view_, TILESTITCH_SCALAR(x));
  return {};
}

// OFF, the default, counts only for the few pairs of types that can keep the low bits. The rest saturate.
template <bool = true, class D, class S>
RecordEvent TCVT(const D& d, const S& s, RoundMode round, SaturationMode saturation = SaturationMode::OFF,
                 TILESTITCH_EVENTS) {
  static_assert(D::kFlat && S::kFlat && D::kOrder == S::kOrder,
                "TCVT takes Vec tiles of one layout, not boxed");
  static_assert((D::kTypeBit & ts::tiles::conversions(S::kType)) != 0,
                "TCVT cannot convert between these element types on this chip");
  ts::tiles::convert({"TCVT", site}, d.view_, s.view_, round, saturation);
  return {};
}

template <bool = true, class D, class S, class Tmp, TileType = Tmp::Loc>
RecordEvent TCVT(const D& d, const S& s, const Tmp& /*tmp*/, RoundMode round,
                 SaturationMode saturation = SaturationMode::OFF, TILESTITCH_EVENTS) {
  return TCVT(d, s, round, saturation, site);
}

// Events straight after the rounding mode.
template <bool = true, class D, class S, class First, pipe_t = First::dstPipe>
RecordEvent TCVT(const D& d, const S& s, RoundMode round, First& event, TILESTITCH_EVENTS) {
  event.Wait(site);
  return TCVT(d, s, round, SaturationMode::OFF, site);
}

#undef TILESTITCH_TILE
#undef TILESTITCH_SCALAR
#undef TILESTITCH_UNARY
#undef TILESTITCH_BINARY
#undef TILESTITCH_WITH_SCALAR
#undef TILESTITCH_WITH_TMP
#undef TILESTITCH_EXPANDED
#undef TILESTITCH_PARTIAL
#undef TILESTITCH_CHAIN

}  // namespace pto

// Elementwise instructions. Each computes the valid region of its first operand.
#pragma once

#include <pto/cpu/event.hpp>
#include <pto/cpu/tile.hpp>

namespace tilestitch::tiles {

#pragma GCC visibility push(default)

// `chain` gives (a first b) second c.
void elementwise(const Instruction& instruction, const TileView& to, Op op, Term a, Term b);
void chain(const Instruction& instruction, const TileView& to, Op first, Term a, Term b, Op second, Term c);
void expand_rows(const Instruction& instruction, const TileView& to, Op op, const TileView& a,
                 const TileView& b);
void partial(const Instruction& instruction, const TileView& to, Op op, const TileView& a, const TileView& b);
void compare(const Instruction& instruction, const TileView& mask, const TileView& a, Term b,
             pto::CmpMode mode);
void select(const Instruction& instruction, const TileView& to, const TileView& mask, const TileView& a,
            Term b);

#pragma GCC visibility pop

template <class D, class A, class B>
constexpr void check_row_operands() {
  static_assert(D::kPlain && A::kFlat && B::kFlat && (A::kPlain || B::kPlain),
                "row expansions take row-major Vec tiles; only the one that is expanded may be column-major");
  static_assert(D::kType == A::kType && D::kType == B::kType,
                "row expansions take tiles of one element type");
}

}  // namespace tilestitch::tiles

namespace pto {

// NOLINTBEGIN(bugprone-macro-parentheses)
#define TILESTITCH_TILE(tile) \
  { ts::tiles::Term::Whole, &tile.view_ }
#define TILESTITCH_SCALAR(value) \
  { ts::tiles::Term::Scalar, &value }

// `...` is what stands before the operand types among the template parameters.
#define TILESTITCH_UNARY(name, op, ...)                                                           \
  template <__VA_ARGS__ D, class S>                                                               \
  RecordEvent name(const D& d, const S& s, TILESTITCH_EVENTS) {                                   \
    TILESTITCH_VECTORS(name, D, S, S);                                                            \
    ts::tiles::elementwise(TILESTITCH_CALL(name), d.view_, ts::tiles::Op::op, TILESTITCH_TILE(s), \
                           TILESTITCH_TILE(s));                                                   \
    return {};                                                                                    \
  }

#define TILESTITCH_BINARY(name, op, ...)                                                          \
  template <__VA_ARGS__ D, class A, class B>                                                      \
  RecordEvent name(const D& d, const A& a, const B& b, TILESTITCH_EVENTS) {                       \
    TILESTITCH_VECTORS(name, D, A, B);                                                            \
    ts::tiles::elementwise(TILESTITCH_CALL(name), d.view_, ts::tiles::Op::op, TILESTITCH_TILE(a), \
                           TILESTITCH_TILE(b));                                                   \
    return {};                                                                                    \
  }

#define TILESTITCH_WITH_SCALAR(name, op, ...)                                                     \
  template <__VA_ARGS__ D, class S>                                                               \
  RecordEvent name(const D& d, const S& s, typename S::DType x, TILESTITCH_EVENTS) {              \
    static_assert(D::kFlat && S::kFlat && D::kOrder == S::kOrder && D::kType == S::kType,         \
                  #name " takes Vec tiles of one layout and element type, not boxed");            \
    TILESTITCH_TAKES(name, D);                                                                    \
    ts::tiles::elementwise(TILESTITCH_CALL(name), d.view_, ts::tiles::Op::op, TILESTITCH_TILE(s), \
                           TILESTITCH_SCALAR(x));                                                 \
    return {};                                                                                    \
  }

// The same instruction again, with a last operand that the device needs as scratch.
#define TILESTITCH_WITH_TMP(name)                                                               \
  template <class D, class A, class B, class Tmp, TileType = Tmp::Loc>                          \
  RecordEvent name(const D& d, const A& a, const B& b, const Tmp& /*tmp*/, TILESTITCH_EVENTS) { \
    return name(d, a, b, site);                                                                 \
  }

// One value for each row (TROWEXPAND...) or each column (TCOLEXPAND...) is the other operand.
#define TILESTITCH_EXPANDED(suffix, op, ...)                                                              \
  template <__VA_ARGS__ D, class A, class B>                                                              \
  RecordEvent TROWEXPAND##suffix(const D& d, const A& a, const B& b, TILESTITCH_EVENTS) {                 \
    ts::tiles::check_row_operands<D, A, B>();                                                             \
    TILESTITCH_TAKES(TROWEXPAND##suffix, D);                                                              \
    ts::tiles::expand_rows(TILESTITCH_CALL(TROWEXPAND##suffix), d.view_, ts::tiles::Op::op, a.view_,      \
                           b.view_);                                                                      \
    return {};                                                                                            \
  }                                                                                                       \
  template <__VA_ARGS__ D, class A, class B, class Tmp, TileType = Tmp::Loc>                              \
  RecordEvent TROWEXPAND##suffix(const D& d, const A& a, const B& b, const Tmp& tmp, TILESTITCH_EVENTS) { \
    ts::tiles::check_row_operands<D, A, B>();                                                             \
    TILESTITCH_TAKES(TROWEXPAND##suffix, D);                                                              \
    ts::tiles::expand_rows(TILESTITCH_CALL_WITH(TROWEXPAND##suffix, tmp), d.view_, ts::tiles::Op::op,     \
                           a.view_, b.view_);                                                             \
    return {};                                                                                            \
  }                                                                                                       \
  template <__VA_ARGS__ D, class A, class B>                                                              \
  RecordEvent TCOLEXPAND##suffix(const D& d, const A& a, const B& b, TILESTITCH_EVENTS) {                 \
    TILESTITCH_VECTORS(TCOLEXPAND##suffix, D, A, B);                                                      \
    ts::tiles::elementwise(TILESTITCH_CALL(TCOLEXPAND##suffix), d.view_, ts::tiles::Op::op,               \
                           TILESTITCH_TILE(a), {ts::tiles::Term::PerColumn, &b.view_});                   \
    return {};                                                                                            \
  }

// Where only one operand is valid, it is copied.
#define TILESTITCH_PARTIAL(name, op)                                                         \
  template <class D, class A, class B>                                                       \
  RecordEvent name(const D& d, const A& a, const B& b, TILESTITCH_EVENTS) {                  \
    TILESTITCH_VECTORS(name, D, A, B);                                                       \
    ts::tiles::partial(TILESTITCH_CALL(name), d.view_, ts::tiles::Op::op, a.view_, b.view_); \
    return {};                                                                               \
  }

// d = (x first y) second z. `...` are the parameters after d and a.
#define TILESTITCH_CHAIN(name, x, first, y, second, z, ...)                                                \
  template <class D, class A, class B = A>                                                                 \
  RecordEvent name(const D& d, const A& a, __VA_ARGS__, TILESTITCH_EVENTS) {                               \
    TILESTITCH_VECTORS(name, D, A, B);                                                                     \
    ts::tiles::chain(TILESTITCH_CALL(name), d.view_, ts::tiles::Op::first, TILESTITCH_##x, TILESTITCH_##y, \
                     ts::tiles::Op::second, TILESTITCH_##z);                                               \
    return {};                                                                                             \
  }
// NOLINTEND(bugprone-macro-parentheses)

TILESTITCH_UNARY(TEXP, Exp, auto = ExpAlgorithm::DEFAULT, class)
TILESTITCH_UNARY(TLOG, Log, auto = LogAlgorithm::DEFAULT, class)
TILESTITCH_UNARY(TSQRT, Sqrt, auto = SqrtAlgorithm::DEFAULT, class)
TILESTITCH_UNARY(TRSQRT, Rsqrt, auto = RsqrtAlgorithm::DEFAULT, class)
TILESTITCH_UNARY(TRECIP, Recip, auto = RecipAlgorithm::DEFAULT, class)
TILESTITCH_UNARY(TNEG, Neg, class)
TILESTITCH_UNARY(TABS, Abs, class)
TILESTITCH_UNARY(TRELU, Relu, class)
TILESTITCH_UNARY(TNOT, Not, class)

TILESTITCH_BINARY(TADD, Add, class)
TILESTITCH_BINARY(TSUB, Sub, class)
TILESTITCH_BINARY(TMUL, Mul, class)
TILESTITCH_BINARY(TDIV, Div, auto = DivAlgorithm::DEFAULT, class)
TILESTITCH_BINARY(TMAX, Max, class)
TILESTITCH_BINARY(TMIN, Min, class)
TILESTITCH_BINARY(TFMOD, Fmod, class)
TILESTITCH_BINARY(TPRELU, Leaky, class)
TILESTITCH_BINARY(TAND, And, class)
TILESTITCH_BINARY(TOR, Or, class)
TILESTITCH_BINARY(TXOR, Xor, class)
TILESTITCH_BINARY(TSHL, Shl, class)
TILESTITCH_BINARY(TSHR, Shr, class)
TILESTITCH_WITH_TMP(TPRELU)
TILESTITCH_WITH_TMP(TXOR)

TILESTITCH_WITH_SCALAR(TADDS, Add, class)
TILESTITCH_WITH_SCALAR(TSUBS, Sub, class)
TILESTITCH_WITH_SCALAR(TMULS, Mul, class)
TILESTITCH_WITH_SCALAR(TDIVS, Div, auto = DivAlgorithm::DEFAULT, class)
TILESTITCH_WITH_SCALAR(TMAXS, Max, class)
TILESTITCH_WITH_SCALAR(TMINS, Min, class)
TILESTITCH_WITH_SCALAR(TFMODS, Fmod, class)
TILESTITCH_WITH_SCALAR(TLRELU, Leaky, class)
TILESTITCH_WITH_SCALAR(TANDS, And, class)
TILESTITCH_WITH_SCALAR(TORS, Or, class)
TILESTITCH_WITH_SCALAR(TXORS, Xor, class)
TILESTITCH_WITH_SCALAR(TSHLS, Shl, class)
TILESTITCH_WITH_SCALAR(TSHRS, Shr, class)
TILESTITCH_WITH_TMP(TXORS)

TILESTITCH_EXPANDED(ADD, Add, class)
TILESTITCH_EXPANDED(SUB, Sub, class)
TILESTITCH_EXPANDED(MUL, Mul, class)
TILESTITCH_EXPANDED(DIV, Div, auto = DivAlgorithm::DEFAULT, class)
TILESTITCH_EXPANDED(MAX, Max, class)
TILESTITCH_EXPANDED(MIN, Min, class)
TILESTITCH_EXPANDED(EXPDIF, ExpDif, class)

TILESTITCH_PARTIAL(TPARTADD, Add)
TILESTITCH_PARTIAL(TPARTMUL, Mul)
TILESTITCH_PARTIAL(TPARTMAX, Max)
TILESTITCH_PARTIAL(TPARTMIN, Min)

TILESTITCH_CHAIN(TADDC, TILE(a), Add, TILE(b), Add, TILE(c), const B& b, const B& c)
TILESTITCH_CHAIN(TSUBC, TILE(a), Sub, TILE(b), Add, TILE(c), const B& b, const B& c)
TILESTITCH_CHAIN(TADDSC, TILE(a), Add, SCALAR(x), Add, TILE(b), typename A::DType x, const B& b)
TILESTITCH_CHAIN(TSUBSC, TILE(a), Sub, SCALAR(x), Add, TILE(b), typename A::DType x, const B& b)
TILESTITCH_CHAIN(TAXPY, TILE(a), Mul, SCALAR(x), Add, TILE(d), typename A::DType x)
TILESTITCH_CHAIN(TMULADDDST, TILE(a), Mul, TILE(b), Add, TILE(d), const B& b)
TILESTITCH_CHAIN(TFUSEDMULADD, TILE(a), Mul, TILE(d), Add, TILE(b), const B& b)
TILESTITCH_CHAIN(TSUBRELU, TILE(a), Sub, TILE(b), Relu, TILE(b), const B& b)

template <auto = RsqrtAlgorithm::DEFAULT, class D, class S, class Tmp, TileType = Tmp::Loc>
RecordEvent TRSQRT(const D& d, const S& s, const Tmp& /*tmp*/, TILESTITCH_EVENTS) {
  return TRSQRT(d, s, site);
}

template <auto = DivAlgorithm::DEFAULT, class D, class S, TileType = S::Loc>
RecordEvent TDIVS(const D& d, typename D::DType x, const S& s, TILESTITCH_EVENTS) {
  TILESTITCH_VECTORS(TDIVS, D, S, S);
  ts::tiles::elementwise(TILESTITCH_CALL(TDIVS), d.view_, ts::tiles::Op::Div, TILESTITCH_SCALAR(x),
                         TILESTITCH_TILE(s));
  return {};
}

// A mask has one bit for each element, the lowest first, and one row for each row.
template <class Mask, class A, class B>
RecordEvent TCMP(const Mask& mask, const A& a, const B& b, CmpMode mode, TILESTITCH_EVENTS) {
  static_assert(Mask::kPlain, "TCMP takes row-major Vec tiles, not boxed");
  TILESTITCH_VECTORS(TCMP, A, A, B);
  ts::tiles::compare(TILESTITCH_CALL(TCMP), mask.view_, a.view_, TILESTITCH_TILE(b), mode);
  return {};
}

template <class Mask, class A>
RecordEvent TCMPS(const Mask& mask, const A& a, typename A::DType x, CmpMode mode, TILESTITCH_EVENTS) {
  static_assert(Mask::kPlain, "TCMPS takes row-major Vec tiles, not boxed");
  TILESTITCH_VECTORS(TCMPS, A, A, A);
  ts::tiles::compare(TILESTITCH_CALL(TCMPS), mask.view_, a.view_, TILESTITCH_SCALAR(x), mode);
  return {};
}

template <class D, class Mask, class A, class B, class Tmp>
RecordEvent TSEL(const D& d, const Mask& mask, const A& a, const B& b, const Tmp& /*tmp*/,
                 TILESTITCH_EVENTS) {
  TILESTITCH_VECTORS(TSEL, D, A, B);
  ts::tiles::select(TILESTITCH_CALL(TSEL), d.view_, mask.view_, a.view_, TILESTITCH_TILE(b));
  return {};
}

template <class D, class Mask, class A, class Tmp>
RecordEvent TSELS(const D& d, const Mask& mask, const A& a, const Tmp& /*tmp*/, typename A::DType x,
                  TILESTITCH_EVENTS) {
  TILESTITCH_VECTORS(TSELS, D, A, A);
  ts::tiles::select(TILESTITCH_CALL(TSELS), d.view_, mask.view_, a.view_, TILESTITCH_SCALAR(x));
  return {};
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

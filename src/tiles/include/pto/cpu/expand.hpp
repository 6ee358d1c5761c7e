// Instructions with an operand that has one value for each row, or for each column.
#pragma once

#include <pto/cpu/vector_rules.hpp>

namespace tilestitch::tiles {

#pragma GCC visibility push(default)

void expand(const Instruction& instruction, const TileView& to, Term from);
// The valid sizes tell which of `a` and `b` is expanded.
void expand_rows(const Instruction& instruction, const TileView& to, Op op, const TileView& a,
                 const TileView& b);
void expand_columns(const Instruction& instruction, const TileView& to, Op op, const TileView& a,
                    const TileView& b);

#pragma GCC visibility pop

// Whether TROWEXPAND turns one row into a block for each element, given static sizes that fit.
constexpr PerChip<bool> kExpandsOneRow = {true, false};

// Whether TROWEXPAND refuses a source with a static number of valid columns other than one.
constexpr PerChip<bool> kExpandsOnlyColumns = {false, true};

template <class T>
constexpr bool kIsAllValid = T::ValidRow == T::Rows&& T::ValidCol == T::Cols;

template <class D, class A, class B>
constexpr void check_row_operands() {
  static_assert(D::kPlain && A::kFlat && B::kFlat && (A::kPlain || B::kPlain),
                "row expansions take row-major Vec tiles; only the one that is expanded may be column-major");
  static_assert(D::kType == A::kType && D::kType == B::kType,
                "row expansions take tiles of one element type");
}

}  // namespace tilestitch::tiles

namespace pto {

// `...` is what stands before the operand types among the template parameters.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define TILESTITCH_EXPANDED(suffix, op, ...)                                                              \
  TILESTITCH_HAS_BODY(TROWEXPAND##suffix, op);                                                            \
  TILESTITCH_HAS_BODY(TCOLEXPAND##suffix, op);                                                            \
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
    ts::tiles::expand_columns(TILESTITCH_CALL(TCOLEXPAND##suffix), d.view_, ts::tiles::Op::op, a.view_,   \
                              b.view_);                                                                   \
    return {};                                                                                            \
  }
// NOLINTEND(bugprone-macro-parentheses)

TILESTITCH_EXPANDED(ADD, Add, class)
TILESTITCH_EXPANDED(SUB, Sub, class)
TILESTITCH_EXPANDED(MUL, Mul, class)
TILESTITCH_EXPANDED(DIV, Div, auto = DivAlgorithm::DEFAULT, class)
TILESTITCH_EXPANDED(MAX, Max, class)
TILESTITCH_EXPANDED(MIN, Min, class)
TILESTITCH_EXPANDED(EXPDIF, ExpDif, class)

#undef TILESTITCH_EXPANDED

template <class D, class S>
RecordEvent TROWEXPAND(const D& d, const S& s, TILESTITCH_EVENTS) {
  TILESTITCH_VECTORS(TROWEXPAND, D, D, D);
  static_assert(S::kFlat && S::kType == D::kType, "TROWEXPAND takes Vec tiles of one element type");
  TILESTITCH_CHIP_NEEDS(
      TROWEXPAND, "is given a source with several valid columns",
      !ts::tiles::kExpandsOnlyColumns[ts::kKernelChip] || S::ValidCol == 1 || S::ValidCol == DYNAMIC);
  constexpr int kSize = sizeof(typename D::DType);
  constexpr bool kIsOneRow = ts::tiles::kExpandsOneRow[ts::kKernelChip] && ts::tiles::kIsAllValid<D> &&
                             ts::tiles::kIsAllValid<S> && kSize > 1 && S::Rows == 1 && S::Cols == D::Rows &&
                             D::Cols * kSize == BLOCK_BYTE_SIZE;
  const ts::tiles::TileView column = {s.view_.data,        S::Cols, 1, S::Cols, 1, S::Loc, S::kType,
                                      ts::tiles::Order::DN};
  ts::tiles::expand(TILESTITCH_CALL(TROWEXPAND), d.view_,
                    {ts::tiles::Term::PerRow, kIsOneRow ? &column : &s.view_});
  return {};
}

template <class D, class S>
RecordEvent TCOLEXPAND(const D& d, const S& s, TILESTITCH_EVENTS) {
  TILESTITCH_VECTORS(TCOLEXPAND, D, S, S);
  ts::tiles::expand(TILESTITCH_CALL(TCOLEXPAND), d.view_, {ts::tiles::Term::PerColumn, &s.view_});
  return {};
}

}  // namespace pto

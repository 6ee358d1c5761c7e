// Reductions over the valid region of their source, and the expansions that undo them.
#pragma once

#include <pto/cpu/event.hpp>
#include <pto/cpu/tile.hpp>

namespace tilestitch::tiles {

#pragma GCC visibility push(default)

void reduce_rows(const Instruction& instruction, const TileView& to, Op op, const TileView& from);
void reduce_columns(const Instruction& instruction, const TileView& to, Op op, const TileView& from,
                    bool pairwise);
// `values` may be null.
void find_extreme(const Instruction& instruction, const TileView* values, const TileView& indices, Op op,
                  const TileView& from, bool per_row);
void expand(const Instruction& instruction, const TileView& to, Term from);

#pragma GCC visibility pop

}  // namespace tilestitch::tiles

namespace pto {

#define TILESTITCH_REDUCTIONS(suffix, op)                                                                    \
  template <class D, class S, class Tmp>                                                                     \
  RecordEvent TROW##suffix(const D& d, const S& s, const Tmp& tmp, TILESTITCH_EVENTS) {                      \
    TILESTITCH_VECTORS(TROW##suffix, S, S, S);                                                               \
    static_assert(D::kType == S::kType && (D::kPlain || (D::kFlat && D::Cols == 1)),                         \
                  "TROW" #suffix " fills a Vec tile of the source's element type, row-major or one column"); \
    ts::tiles::reduce_rows(TILESTITCH_CALL_WITH(TROW##suffix, tmp), d.view_, ts::tiles::Op::op, s.view_);    \
    return {};                                                                                               \
  }                                                                                                          \
  template <class D, class S>                                                                                \
  RecordEvent TCOL##suffix(const D& d, const S& s, TILESTITCH_EVENTS) {                                      \
    TILESTITCH_VECTORS(TCOL##suffix, D, S, S);                                                               \
    ts::tiles::reduce_columns(TILESTITCH_CALL(TCOL##suffix), d.view_, ts::tiles::Op::op, s.view_, false);    \
    return {};                                                                                               \
  }

// The first of equal extremes wins.
#define TILESTITCH_EXTREME(name, op, per_row)                                                                \
  template <class Indices, class S, class Tmp>                                                               \
  RecordEvent name(const Indices& indices, const S& s, const Tmp& /*tmp*/, TILESTITCH_EVENTS) {              \
    TILESTITCH_VECTORS(name, S, S, S);                                                                       \
    static_assert(Indices::kFlat && (Indices::kTypeBit & ts::tiles::kAny32), #name " gives 32-bit indices"); \
    ts::tiles::find_extreme(TILESTITCH_CALL(name), nullptr, indices.view_, ts::tiles::Op::op, s.view_,       \
                            per_row);                                                                        \
    return {};                                                                                               \
  }                                                                                                          \
  template <class D, class Indices, class S, class Tmp, TileType = Tmp::Loc>                                 \
  RecordEvent name(const D& d, const Indices& indices, const S& s, const Tmp& /*tmp*/, TILESTITCH_EVENTS) {  \
    TILESTITCH_VECTORS(name, S, S, S);                                                                       \
    static_assert(D::kFlat && D::kType == S::kType, #name " gives values of the source's element type");     \
    static_assert(Indices::kTypeBit & (ts::tiles::kAny16 | ts::tiles::kAny32),                               \
                  #name " gives integer indices");                                                           \
    ts::tiles::find_extreme(TILESTITCH_CALL(name), &d.view_, indices.view_, ts::tiles::Op::op, s.view_,      \
                            per_row);                                                                        \
    return {};                                                                                               \
  }

TILESTITCH_REDUCTIONS(SUM, Add)
TILESTITCH_REDUCTIONS(PROD, Mul)
TILESTITCH_REDUCTIONS(MAX, Max)
TILESTITCH_REDUCTIONS(MIN, Min)
TILESTITCH_EXTREME(TROWARGMAX, Max, true)
TILESTITCH_EXTREME(TROWARGMIN, Min, true)
TILESTITCH_EXTREME(TCOLARGMAX, Max, false)
TILESTITCH_EXTREME(TCOLARGMIN, Min, false)

#undef TILESTITCH_REDUCTIONS
#undef TILESTITCH_EXTREME

template <class D, class S, class Tmp>
RecordEvent TCOLSUM(const D& d, const S& s, const Tmp& /*tmp*/, bool pairwise, TILESTITCH_EVENTS) {
  TILESTITCH_VECTORS(TCOLSUM, D, S, S);
  ts::tiles::reduce_columns(TILESTITCH_CALL(TCOLSUM), d.view_, ts::tiles::Op::Add, s.view_, pairwise);
  return {};
}

template <class D, class S>
RecordEvent TROWEXPAND(const D& d, const S& s, TILESTITCH_EVENTS) {
  TILESTITCH_VECTORS(TROWEXPAND, D, D, D);
  static_assert(S::kFlat && S::kType == D::kType, "TROWEXPAND takes Vec tiles of one element type");
  ts::tiles::expand(TILESTITCH_CALL(TROWEXPAND), d.view_, {ts::tiles::Term::PerRow, &s.view_});
  return {};
}

template <class D, class S>
RecordEvent TCOLEXPAND(const D& d, const S& s, TILESTITCH_EVENTS) {
  TILESTITCH_VECTORS(TCOLEXPAND, D, S, S);
  ts::tiles::expand(TILESTITCH_CALL(TCOLEXPAND), d.view_, {ts::tiles::Term::PerColumn, &s.view_});
  return {};
}

}  // namespace pto

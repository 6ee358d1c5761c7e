// Reductions over the valid region of their source.
#pragma once

#include <pto/cpu/vector_rules.hpp>

namespace tilestitch::tiles {

#pragma GCC visibility push(default)

void reduce_rows(const Instruction& instruction, const TileView& to, Op op, const TileView& from);
void reduce_columns(const Instruction& instruction, const TileView& to, Op op, const TileView& from,
                    bool pairwise);
// `values` may be null.
void find_extreme(const Instruction& instruction, const TileView* values, const TileView& indices, Op op,
                  const TileView& from, bool per_row);
// If `packed`, each row's sums directly follow those of the row before.
void add_pairs(const Instruction& instruction, const TileView& to, const TileView& from, bool packed);

#pragma GCC visibility pop

// Whether TCOLARGMAX and TCOLARGMIN hold their work tile to the source's element type.
constexpr PerChip<bool> kSearchesColumnsInTmp = {true, false};

// Whether TPAIRREDUCESUM takes tiles whose columns are all valid, statically, as one long row.
constexpr PerChip<bool> kPacksPairs = {false, true};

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

#define TILESTITCH_SEARCHES(name, per_row)                           \
  TILESTITCH_VECTORS(name, S, S, S);                                 \
  TILESTITCH_CHIP_NEEDS(                                             \
      name, "is given a tmp whose element type is not the source's", \
      (per_row) || !ts::tiles::kSearchesColumnsInTmp[ts::kKernelChip] || Tmp::kType == S::kType)

// The first of equal extremes wins.
#define TILESTITCH_EXTREME(name, op, per_row)                                                                \
  template <class Indices, class S, class Tmp>                                                               \
  RecordEvent name(const Indices& indices, const S& s, const Tmp& tmp, TILESTITCH_EVENTS) {                  \
    TILESTITCH_SEARCHES(name, per_row);                                                                      \
    static_assert(Indices::kFlat && (Indices::kTypeBit & ts::tiles::kAny32), #name " gives 32-bit indices"); \
    ts::tiles::find_extreme(TILESTITCH_CALL_WITH(name, tmp), nullptr, indices.view_, ts::tiles::Op::op,      \
                            s.view_, per_row);                                                               \
    return {};                                                                                               \
  }                                                                                                          \
  template <class D, class Indices, class S, class Tmp, TileType = Tmp::Loc>                                 \
  RecordEvent name(const D& d, const Indices& indices, const S& s, const Tmp& tmp, TILESTITCH_EVENTS) {      \
    TILESTITCH_SEARCHES(name, per_row);                                                                      \
    static_assert(D::kFlat && D::kType == S::kType, #name " gives values of the source's element type");     \
    static_assert(Indices::kTypeBit & (ts::tiles::kAny16 | ts::tiles::kAny32),                               \
                  #name " gives integer indices");                                                           \
    TILESTITCH_CHIP_NEEDS(name, "is given indices of a width that does not go with its values",              \
                          sizeof(typename Indices::DType) == sizeof(typename S::DType) ||                    \
                              ((per_row) && sizeof(typename S::DType) == 2));                                \
    ts::tiles::find_extreme(TILESTITCH_CALL_WITH(name, tmp), &d.view_, indices.view_, ts::tiles::Op::op,     \
                            s.view_, per_row);                                                               \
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
#undef TILESTITCH_SEARCHES
#undef TILESTITCH_EXTREME

template <class D, class S, class Tmp>
RecordEvent TCOLSUM(const D& d, const S& s, const Tmp& tmp, bool pairwise, TILESTITCH_EVENTS) {
  TILESTITCH_VECTORS(TCOLSUM, D, S, S);
  ts::tiles::reduce_columns(pairwise ? TILESTITCH_CALL_WITH(TCOLSUM, tmp) : TILESTITCH_CALL(TCOLSUM), d.view_,
                            ts::tiles::Op::Add, s.view_, pairwise);
  return {};
}

template <class D, class S>
RecordEvent TPAIRREDUCESUM(const D& d, const S& s, TILESTITCH_EVENTS) {
  TILESTITCH_VECTORS(TPAIRREDUCESUM, D, S, S);
  constexpr bool kPacked =
      ts::tiles::kPacksPairs[ts::kKernelChip] && D::ValidCol == D::Cols && S::ValidCol == S::Cols;
  ts::tiles::add_pairs(TILESTITCH_CALL(TPAIRREDUCESUM), d.view_, s.view_, kPacked);
  return {};
}

}  // namespace pto

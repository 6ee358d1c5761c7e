// Comparison and selection. A mask has one bit for each element, the lowest first, and one row for each row.
#pragma once

#include <pto/cpu/vector_rules.hpp>

namespace tilestitch::tiles {

#pragma GCC visibility push(default)

void compare(const Instruction& instruction, const TileView& mask, const TileView& a, Term b,
             pto::CmpMode mode);
void compare_with_first(const Instruction& instruction, const TileView& mask, const TileView& a,
                        const TileView& b, pto::CmpMode mode);
void select(const Instruction& instruction, const TileView& to, const TileView& mask, const TileView& a,
            Term b);

#pragma GCC visibility pop

}  // namespace tilestitch::tiles

namespace pto {

template <class Mask, class A, class B>
RecordEvent TCMP(const Mask& mask, const A& a, const B& b, CmpMode mode, TILESTITCH_EVENTS) {
  static_assert(Mask::kPlain, "TCMP takes row-major Vec tiles, not boxed");
  TILESTITCH_VECTORS(TCMP, A, A, B);
  ts::tiles::compare(TILESTITCH_CALL(TCMP), mask.view_, a.view_, {ts::tiles::Term::Whole, &b.view_}, mode);
  return {};
}

template <class Mask, class A>
RecordEvent TCMPS(const Mask& mask, const A& a, typename A::DType x, CmpMode mode, TILESTITCH_EVENTS) {
  static_assert(Mask::kPlain, "TCMPS takes row-major Vec tiles, not boxed");
  TILESTITCH_VECTORS(TCMPS, A, A, A);
  ts::tiles::compare(TILESTITCH_CALL(TCMPS), mask.view_, a.view_, {ts::tiles::Term::Scalar, &x}, mode);
  return {};
}

template <class Mask, class A, class B, TileType = B::Loc>
RecordEvent TCMPS(const Mask& mask, const A& a, const B& b, CmpMode mode, TILESTITCH_EVENTS) {
  static_assert(Mask::kPlain, "TCMPS takes row-major Vec tiles, not boxed");
  static_assert(B::kFlat && B::kType == A::kType,
                "TCMPS takes its scalar from a Vec tile of the source's element type");
  TILESTITCH_VECTORS(TCMPS, A, A, A);
  ts::tiles::compare_with_first(TILESTITCH_CALL(TCMPS), mask.view_, a.view_, b.view_, mode);
  return {};
}

// The parameters begin as in PTO, whose three tiles of values have one type.
template <class D, class Mask, class Tmp, class A, class B>
RecordEvent TSEL(const D& d, const Mask& mask, const A& a, const B& b, const Tmp& tmp, TILESTITCH_EVENTS) {
  TILESTITCH_VECTORS(TSEL, D, A, B);
  TILESTITCH_CHIP_NEEDS(TSEL, "is given sources whose tile type is not the destination's",
                        std::is_same_v<D, A> && std::is_same_v<D, B>);
  ts::tiles::select(TILESTITCH_CALL_WITH(TSEL, tmp), d.view_, mask.view_, a.view_,
                    {ts::tiles::Term::Whole, &b.view_});
  return {};
}

template <class D, class Mask, class A, class Tmp>
RecordEvent TSELS(const D& d, const Mask& mask, const A& a, const Tmp& tmp, typename A::DType x,
                  TILESTITCH_EVENTS) {
  TILESTITCH_VECTORS(TSELS, D, A, A);
  ts::tiles::select(TILESTITCH_CALL_WITH(TSELS, tmp), d.view_, mask.view_, a.view_,
                    {ts::tiles::Term::Scalar, &x});
  return {};
}

}  // namespace pto

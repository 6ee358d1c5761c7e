// Instructions that pad, generate, rearrange or sort elements.
#pragma once

#include <pto/cpu/event.hpp>
#include <pto/cpu/tile.hpp>

namespace pto {

template <TFillPadMode kMode = TFillPadMode::Normal, class D, class S>
RecordEvent TFILLPAD(const D& d, const S& s, TILESTITCH_EVENTS) {
  constexpr bool kMat = D::Loc == TileType::Mat;
  static_assert(D::Loc == S::Loc && D::kOrder == S::kOrder && (kMat || D::Loc == TileType::Vec),
                "TFILLPAD takes two Vec tiles, or two Mat tiles, of one layout");
  static_assert(sizeof(typename D::DType) == sizeof(typename S::DType),
                "TFILLPAD takes elements of one size");
  static_assert(kMat || D::PadVal != PadValue::Null, "TFILLPAD needs a destination with a pad value");
  static_assert(kMode == TFillPadMode::Expand ? D::Rows >= S::Rows && D::Cols >= S::Cols
                                              : D::Rows == S::Rows && D::Cols == S::Cols,
                "TFILLPAD takes tiles of one shape, and TFILLPAD_EXPAND a destination that is no smaller");
  ts::tiles::fill_pad({"TFILLPAD", site}, d.view_, s.view_, kMat ? PadValue::Zero : D::PadVal);
  return {};
}

template <class D, PadValue kPad = PadValue::Zero>
RecordEvent TFILLPAD(const std::common_type_t<D>& d, const std::common_type_t<D>& s, TILESTITCH_EVENTS) {
  static_assert(D::Loc == TileType::Mat && kPad == PadValue::Zero,
                "TFILLPAD<Tile> pads a Mat tile with zeros");
  return TFILLPAD(d, s, site);
}

template <class D, class S>
RecordEvent TFILLPAD_INPLACE(const D& d, const S& s, TILESTITCH_EVENTS) {
  return TFILLPAD<TFillPadMode::InPlace>(d, s, site);
}

template <class D, class S>
RecordEvent TFILLPAD_EXPAND(const D& d, const S& s, TILESTITCH_EVENTS) {
  return TFILLPAD<TFillPadMode::Expand>(d, s, site);
}

// Without tmp, the scalar unit writes the elements.
template <class D, class T, int kDescending>
RecordEvent TCI(const D& d, T start, TILESTITCH_EVENTS) {
  TILESTITCH_VECTORS(TCI, ts::tiles::kAny16 | ts::tiles::kAny32, D, D, D);
  ts::tiles::fill_sequence({"TCI", site}, d.view_, start, kDescending != 0 ? -1 : 1, PIPE_S);
  return {};
}

template <class D, class Tmp, class T, int kDescending>
RecordEvent TCI(const D& d, T start, const Tmp& /*tmp*/, TILESTITCH_EVENTS) {
  TILESTITCH_VECTORS(TCI, ts::tiles::kAny16 | ts::tiles::kAny32, D, D, D);
  ts::tiles::fill_sequence({"TCI", site}, d.view_, start, kDescending != 0 ? -1 : 1, PIPE_V);
  return {};
}

template <class D, int kUpper>
RecordEvent TTRI(const D& d, int diagonal, TILESTITCH_EVENTS) {
  TILESTITCH_VECTORS(TTRI, ts::tiles::kArithmetic | ts::tiles::kIntegers, D, D, D);
  ts::tiles::fill_triangle({"TTRI", site}, d.view_, diagonal, kUpper != 0);
  return {};
}

template <class D, class S, class Tmp>
RecordEvent TTRANS(const D& d, const S& s, const Tmp& tmp, TILESTITCH_EVENTS) {
  static_assert(D::kFlat && S::kPlain, "TTRANS takes Vec tiles, not boxed, and a row-major source");
  static_assert(sizeof(typename D::DType) == sizeof(typename S::DType), "TTRANS takes elements of one size");
  TILESTITCH_TAKES(TTRANS, ts::tiles::kMovable, S);
  ts::tiles::transpose({"TTRANS", site}, d.view_, s.view_, tmp.view_);
  return {};
}

template <class D, class A, class B>
RecordEvent TCONCAT(const D& d, const A& a, const B& b, TILESTITCH_EVENTS) {
  TILESTITCH_VECTORS(TCONCAT, ts::tiles::kMovable, D, A, B);
  ts::tiles::concatenate({"TCONCAT", site}, d.view_, a.view_, b.view_);
  return {};
}

template <class D, class S, class Indices, class Tmp, TileType = Tmp::Loc>
RecordEvent TGATHER(const D& d, const S& s, const Indices& indices, const Tmp& /*tmp*/, TILESTITCH_EVENTS) {
  using namespace ts::tiles;
  static_assert(D::kFlat && S::kFlat && Indices::kFlat, "TGATHER takes Vec tiles, not boxed");
  static_assert(D::kType == S::kType, "TGATHER takes a source and a destination of one element type");
  TILESTITCH_TAKES(TGATHER, kKernelIsa.gathers_all_types ? kMovable : kFloating | kBFloat | kAny16 | kAny32,
                   D);
  static_assert(Indices::kTypeBit & (kKernelIsa.gathers_all_types ? kAny16 | kAny32 : kAny32),
                "TGATHER takes 32-bit indices, on a5 also 16");
  gather({"TGATHER", site}, d.view_, s.view_, indices.view_);
  return {};
}

template <class D, class S, MaskPattern kPattern = MaskPattern::P1111>
RecordEvent TGATHER(const D& d, const S& s, TILESTITCH_EVENTS) {
  static_assert(D::kPlain && S::kPlain, "TGATHER takes row-major Vec tiles, not boxed");
  static_assert(sizeof(typename D::DType) == sizeof(typename S::DType), "TGATHER takes elements of one size");
  ts::tiles::gather_columns({"TGATHER", site}, d.view_, s.view_, kPattern);
  return {};
}

template <class D, class S, class Indices>
RecordEvent TSORT32(const D& d, const S& s, const Indices& indices, TILESTITCH_EVENTS) {
  TILESTITCH_VECTORS(TSORT32, ts::tiles::kFloating, D, S, S);
  static_assert(Indices::kPlain && (Indices::kTypeBit & ts::tiles::kAny32), "TSORT32 takes 32-bit indices");
  ts::tiles::sort_runs({"TSORT32", site}, d.view_, s.view_, indices.view_);
  return {};
}

template <class D, class S, class Indices, class Tmp, TileType = Tmp::Loc>
RecordEvent TSORT32(const D& d, const S& s, const Indices& indices, const Tmp& /*tmp*/, TILESTITCH_EVENTS) {
  return TSORT32(d, s, indices, site);
}

template <class D, class S>
RecordEvent TMRGSORT(const D& d, const S& s, uint32_t run_length, TILESTITCH_EVENTS) {
  TILESTITCH_VECTORS(TMRGSORT, ts::tiles::kFloating, D, S, S);
  ts::tiles::merge_runs({"TMRGSORT", site}, d.view_, s.view_, static_cast<int>(run_length));
  return {};
}

template <class D, class Tmp, class S0, class S1, bool kExhausted>
RecordEvent TMRGSORT(const D& d, MrgSortExecutedNumList& counts, const Tmp& /*tmp*/, const S0& s0,
                     const S1& s1, TILESTITCH_EVENTS) {
  TILESTITCH_VECTORS(TMRGSORT, ts::tiles::kFloating, D, S0, S1);
  const ts::tiles::TileView* lists[] = {&s0.view_, &s1.view_};
  counts = ts::tiles::merge_lists({"TMRGSORT", site}, d.view_, lists, 2, kExhausted);
  return {};
}

template <class D, class Tmp, class S0, class S1, class S2, bool kExhausted>
RecordEvent TMRGSORT(const D& d, MrgSortExecutedNumList& counts, const Tmp& /*tmp*/, const S0& s0,
                     const S1& s1, const S2& s2, TILESTITCH_EVENTS) {
  TILESTITCH_VECTORS(TMRGSORT, ts::tiles::kFloating, D, S0, S2);
  const ts::tiles::TileView* lists[] = {&s0.view_, &s1.view_, &s2.view_};
  counts = ts::tiles::merge_lists({"TMRGSORT", site}, d.view_, lists, 3, kExhausted);
  return {};
}

template <class D, class Tmp, class S0, class S1, class S2, class S3, bool kExhausted>
RecordEvent TMRGSORT(const D& d, MrgSortExecutedNumList& counts, const Tmp& /*tmp*/, const S0& s0,
                     const S1& s1, const S2& s2, const S3& s3, TILESTITCH_EVENTS) {
  TILESTITCH_VECTORS(TMRGSORT, ts::tiles::kFloating, D, S0, S3);
  const ts::tiles::TileView* lists[] = {&s0.view_, &s1.view_, &s2.view_, &s3.view_};
  counts = ts::tiles::merge_lists({"TMRGSORT", site}, d.view_, lists, 4, kExhausted);
  return {};
}

}  // namespace pto

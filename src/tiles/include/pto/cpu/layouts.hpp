// Instructions that fill, pad or transpose a tile.
#pragma once

#include <pto/cpu/event.hpp>
#include <pto/cpu/tile.hpp>

namespace tilestitch::tiles {

#pragma GCC visibility push(default)

void fill_tile(const Instruction& instruction, const TileView& to, const void* element);
void fill_pad(const Instruction& instruction, const TileView& to, const TileView& from, pto::PadValue pad);
void transpose(const Instruction& instruction, const TileView& to, const TileView& from);

#pragma GCC visibility pop

}  // namespace tilestitch::tiles

namespace pto {

template <class D>
RecordEvent TEXPANDS(const D& d, typename D::DType x, TILESTITCH_EVENTS) {
  static_assert(D::Loc == TileType::Vec || D::Loc == TileType::Mat, "TEXPANDS fills a Vec or a Mat tile");
  TILESTITCH_TAKES(TEXPANDS, D);
  ts::tiles::fill_tile(TILESTITCH_CALL(TEXPANDS), d.view_, &x);
  return {};
}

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
  ts::tiles::fill_pad(TILESTITCH_CALL(TFILLPAD), d.view_, s.view_, kMat ? PadValue::Zero : D::PadVal);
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

template <class D, class S, class Tmp>
RecordEvent TTRANS(const D& d, const S& s, const Tmp& tmp, TILESTITCH_EVENTS) {
  static_assert(D::kFlat && S::kPlain, "TTRANS takes Vec tiles, not boxed, and a row-major source");
  static_assert(sizeof(typename D::DType) == sizeof(typename S::DType), "TTRANS takes elements of one size");
  TILESTITCH_TAKES(TTRANS, S);
  ts::tiles::transpose(TILESTITCH_CALL_WITH(TTRANS, tmp), d.view_, s.view_);
  return {};
}

}  // namespace pto

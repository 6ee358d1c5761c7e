// Instructions that fill, pad or transpose a tile.
#pragma once

#include <pto/cpu/convolution.hpp>
#include <pto/cpu/pad_values.hpp>

namespace tilestitch::tiles {

// Whether TTRANS also turns C0 blocks back into channels, and makes filters of three dimensions.
constexpr PerChip<bool> kTransposesMoreLayouts = {true, false};

// Whether TTRANS finds elements of 8 and 16 bits by 16-bit indices, and stores whole rows of the result.
constexpr PerChip<bool> kTransposesByIndex = {false, true};

constexpr bool transposes(pto::Layout to, pto::Layout from) {
  using pto::Layout;
  constexpr bool kMore = kTransposesMoreLayouts[kKernelChip];
  if (from == Layout::NC1HWC0) return to == Layout::FRACTAL_Z || (kMore && to == Layout::NCHW);
  if (from == Layout::GNC1HWC0) return to == Layout::FRACTAL_Z || (kMore && to == Layout::GNCHW);
  if (from == Layout::NCDHW) return kMore && to == Layout::FRACTAL_Z_3D;
  return (from == Layout::NCHW && to == Layout::NC1HWC0) || (from == Layout::GNCHW && to == Layout::GNC1HWC0);
}

#pragma GCC visibility push(default)

// `fixed_length`: the valid size along the tile's lines is part of its type.
void fill_tile(const Instruction& instruction, const TileView& to, const void* element, bool fixed_length);
void fill_conv_tile(const Instruction& instruction, const ConvView& to, const void* element);
void fill_pad(const Instruction& instruction, const TileView& to, const TileView& from, bool in_place);
void transpose(const Instruction& instruction, const TileView& to, const TileView& from);
void transpose_conv_tile(const Instruction& instruction, const ConvView& to, const ConvView& from);

#pragma GCC visibility pop

}  // namespace tilestitch::tiles

namespace pto {

template <class D>
RecordEvent TEXPANDS(const D& d, typename D::DType x, TILESTITCH_EVENTS) {
  TILESTITCH_TAKES(TEXPANDS, D);
  if constexpr (is_conv_tile_v<D>) {
    static_assert(D::Loc == TileType::Mat, "TEXPANDS fills a ConvTile only in Mat");
    ts::tiles::fill_conv_tile(TILESTITCH_CALL(TEXPANDS), d.conv_view(), &x);
  } else {
    static_assert(D::Loc == TileType::Vec || D::Loc == TileType::Mat, "TEXPANDS fills a Vec or a Mat tile");
    TILESTITCH_CHIP_NEEDS(TEXPANDS, "is given 64-bit elements in a column-major Vec tile",
                          sizeof x < 8 || D::isRowMajor || D::Loc == TileType::Mat);
    constexpr bool kFixedLength = (D::isRowMajor ? D::ValidCol : D::ValidRow) != DYNAMIC;
    ts::tiles::fill_tile(TILESTITCH_CALL(TEXPANDS), d.view_, &x, kFixedLength);
  }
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
  TILESTITCH_TAKES(TFILLPAD, D);
  TILESTITCH_CHIP_NEEDS(
      TFILLPAD, "is given Mat tiles that are not of one NZ type that pads with zeros",
      !kMat || (std::is_same_v<D, S> && D::kOrder == ts::tiles::Order::NZ && D::PadVal <= PadValue::Zero));
  ts::tiles::fill_pad(TILESTITCH_CALL(TFILLPAD), d.view_, s.view_, kMat || kMode == TFillPadMode::InPlace);
  return {};
}

template <class D, PadValue kPad = PadValue::Zero>
RecordEvent TFILLPAD(const std::common_type_t<D>& d, const std::common_type_t<D>& s, TILESTITCH_EVENTS) {
  static_assert(D::Loc == TileType::Mat && kPad <= PadValue::Zero,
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
  using namespace ts::tiles;
  static_assert(sizeof(typename D::DType) == sizeof(typename S::DType), "TTRANS takes elements of one size");
  TILESTITCH_TAKES(TTRANS, S);
  if constexpr (is_conv_tile_v<S>) {
    static_assert(D::Loc == TileType::Vec && S::Loc == TileType::Vec, "TTRANS takes ConvTiles in Vec");
    static_assert(transposes(D::layout, S::layout),
                  "TTRANS does not change these layouts on this chip: both chips make NC1HWC0 from NCHW, and "
                  "FRACTAL_Z from that, also with groups");
    transpose_conv_tile(TILESTITCH_CALL_WITH(TTRANS, tmp), d.conv_view(), s.conv_view());
  } else {
    static_assert(D::kFlat && S::kPlain, "TTRANS takes Vec tiles, not boxed, and a row-major source");
    constexpr int kSize = sizeof(typename D::DType);
    constexpr int kIndexed = S::Rows < S::Cols ? (D::Rows - 1) * D::RowStride + D::Cols : S::Numel;
    TILESTITCH_CHIP_NEEDS(TTRANS,
                          "is given more than 65536 small elements, or rows that are not whole blocks",
                          !kTransposesByIndex[ts::kKernelChip] ||
                              ((kSize >= 4 || kIndexed <= 65536) && D::Cols * kSize % 32 == 0));
    transpose(TILESTITCH_CALL_WITH(TTRANS, tmp), d.view_, s.view_);
  }
  return {};
}

}  // namespace pto

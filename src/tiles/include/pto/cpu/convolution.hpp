// Instructions that make the operands of a product from an image and a filter.
#pragma once

#include <pto/cpu/conv_tile.hpp>
#include <pto/cpu/event.hpp>

namespace tilestitch::tiles {

// The registers that an instruction sets, as bits.
enum Img2colRegisters : uint8_t { kFmatrix = 1, kRepeat = 2, kPadding = 4, kAllRegisters = 7 };

// There are two banks of registers, A and B.
constexpr int bank_of(pto::SetFmatrixMode mode) {
  return static_cast<int>(mode) % 2;
}

constexpr bool is_manual(pto::SetFmatrixMode mode) {
  return mode >= pto::SetFmatrixMode::FMATRIX_A_MANUAL;
}

#pragma GCC visibility push(default)

void set_img2col(const Instruction& instruction, int bank, Img2colRegisters which,
                 const Img2colSettings& settings);

// These two make `to` compact: the chip lays it out by its valid size.
void img2col(const Instruction& instruction, TileView& to, const ConvView& from, const Filter& filter,
             int bank, int row, int col);
void extract_filter(const Instruction& instruction, TileView& to, const ConvView& from, int row, int col);

#pragma GCC visibility pop

template <class D, class S>
constexpr void check_filter_move() {
  static_assert(S::Loc == pto::TileType::Mat && D::Loc == pto::TileType::Right && D::kOrder == Order::ZN,
                "TMOV and TEXTRACT move a ConvTile from Mat to a ZN Right tile");
  static_assert(D::kType == S::kType && (D::kTypeBit & row_of(Opcode::TIMG2COL).types[kKernelChip]),
                "TMOV and TEXTRACT take a ConvTile of the Right tile's type, which TIMG2COL must take");
}

}  // namespace tilestitch::tiles

namespace pto {

// In the automatic modes these do nothing, and TIMG2COL sets the registers.
#define TILESTITCH_SETTER(name, which)                                                                      \
  template <class S, SetFmatrixMode kMode = SetFmatrixMode::FMATRIX_A_MANUAL>                               \
  RecordEvent name(const S& s, TILESTITCH_EVENTS) {                                                         \
    using namespace ts::tiles;                                                                              \
    static_assert(is_conv_tile_v<S>, #name " takes a ConvTile");                                            \
    if constexpr (is_manual(kMode)) set_img2col(TILESTITCH_CALL(name), bank_of(kMode), which, s.settings_); \
    return {};                                                                                              \
  }

TILESTITCH_SETTER(SETFMATRIX, kFmatrix)
TILESTITCH_SETTER(SET_IMG2COL_RPT, kRepeat)
TILESTITCH_SETTER(SET_IMG2COL_PADDING, kPadding)
#undef TILESTITCH_SETTER

template <class D, class S, SetFmatrixMode kMode = SetFmatrixMode::FMATRIX_A_MANUAL>
RecordEvent TIMG2COL(D& d, const S& s, uint16_t row = 0, uint16_t col = 0, TILESTITCH_EVENTS) {
  using namespace ts::tiles;
  static_assert(D::Loc == TileType::Left && D::kOrder == (kKernelIsa.left_is_nz ? Order::NZ : Order::ZZ),
                "TIMG2COL fills a TileLeft");
  static_assert(is_conv_tile_v<S>, "TIMG2COL takes a ConvTile");
  static_assert(S::Loc == TileType::Mat && (S::layout == Layout::NC1HWC0 || S::layout == Layout::NDC1HWC0),
                "TIMG2COL takes an NC1HWC0 or NDC1HWC0 ConvTile in Mat");
  static_assert(D::kType == S::kType, "TIMG2COL takes tiles of one element type");
  TILESTITCH_TAKES(TIMG2COL, D);
  if constexpr (!is_manual(kMode))
    set_img2col(TILESTITCH_CALL(TIMG2COL), bank_of(kMode), kAllRegisters, s.settings_);
  img2col(TILESTITCH_CALL(TIMG2COL), d.view_, s.conv_view(), s.filter_, bank_of(kMode), row, col);
  return {};
}

template <class D, class S, std::enable_if_t<is_conv_tile_v<S>, int> = 0>
RecordEvent TEXTRACT(D& d, const S& s, uint16_t row = 0, uint16_t col = 0, TILESTITCH_EVENTS) {
  ts::tiles::check_filter_move<D, S>();
  static_assert(S::layout == Layout::FRACTAL_Z || S::layout == Layout::FRACTAL_Z_3D,
                "TEXTRACT takes a FRACTAL_Z or FRACTAL_Z_3D ConvTile");
  ts::tiles::extract_filter(TILESTITCH_CALL(TEXTRACT), d.view_, s.conv_view(), row, col);
  return {};
}

template <class D, class S, std::enable_if_t<is_conv_tile_v<S>, int> = 0>
RecordEvent TMOV(D& d, const S& s, TILESTITCH_EVENTS) {
  ts::tiles::check_filter_move<D, S>();
  static_assert(S::layout == Layout::FRACTAL_Z && S::totalDimCount == 5,
                "the chip's TMOV moves only a FRACTAL_Z ConvTile of five axes rightly: use TEXTRACT");
  ts::tiles::extract_filter(TILESTITCH_CALL(TMOV), d.view_, s.conv_view(), 0, 0);
  return {};
}

}  // namespace pto

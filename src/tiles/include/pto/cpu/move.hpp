// Instructions that move data from one buffer to another.
#pragma once

#include <pto/cpu/event.hpp>
#include <pto/cpu/tile.hpp>

namespace tilestitch::tiles {

// Whether the chip has a path from the one buffer to the other.
constexpr bool connected(pto::TileType from, pto::TileType to) {
  using pto::TileType;
  if (from == TileType::Vec)
    return to == TileType::Vec || (kKernelIsa.cube_vector_paths && to == TileType::Mat);
  if (from == TileType::Acc)
    return to == TileType::Mat || (kKernelIsa.cube_vector_paths && to == TileType::Vec);
  if (from != TileType::Mat || to == TileType::Vec || to == TileType::Mat || to == TileType::Acc)
    return false;
  return capacity(to, kKernelChip) > 0;
}

// Elements keep their type, except that float may be narrowed on its way out of Acc and half is widened on
// its way into Bias.
template <class D, class S>
constexpr void check_move() {
  static_assert(connected(S::Loc, D::Loc), "this chip cannot move a tile between these two buffers");
  static_assert(
      D::kType == S::kType ||
          (S::Loc == pto::TileType::Acc && S::kTypeBit == kFloat && (D::kTypeBit & (kHalf | kBFloat))) ||
          (D::Loc == pto::TileType::Bias && D::kTypeBit == kFloat && (S::kTypeBit & (kHalf | kBFloat))),
      "a move between tiles cannot convert these element types: use TCVT");
}

#pragma GCC visibility push(default)

void move(const Instruction& instruction, const TileView& to, const TileView& from, bool relu);
void extract(const Instruction& instruction, const TileView& to, const TileView& from, int row, int col);
void insert(const Instruction& instruction, const TileView& to, const TileView& from, int row, int col);

#pragma GCC visibility pop

}  // namespace tilestitch::tiles

namespace pto {

template <class D, class S, ReluPreMode kRelu = ReluPreMode::NoRelu>
RecordEvent TMOV(const D& d, const S& s, TILESTITCH_EVENTS) {
  ts::tiles::check_move<D, S>();
  static_assert(S::Loc != TileType::Mat || (D::Rows == S::Rows && D::Cols == S::Cols),
                "TMOV takes tiles of one shape: use TEXTRACT for a part");
  static_assert(kRelu == ReluPreMode::NoRelu || S::Loc == TileType::Acc,
                "TMOV applies ReLU only to an Acc tile");
  ts::tiles::move(TILESTITCH_CALL(TMOV), d.view_, s.view_, kRelu != ReluPreMode::NoRelu);
  return {};
}

template <class D, class S>
RecordEvent TEXTRACT(const D& d, const S& s, uint16_t row = 0, uint16_t col = 0, TILESTITCH_EVENTS) {
  ts::tiles::check_move<D, S>();
  ts::tiles::extract(TILESTITCH_CALL(TEXTRACT), d.view_, s.view_, row, col);
  return {};
}

template <class D, class S>
RecordEvent TINSERT(const D& d, const S& s, uint16_t row, uint16_t col, TILESTITCH_EVENTS) {
  ts::tiles::check_move<D, S>();
  static_assert(S::Loc != TileType::Mat, "TINSERT takes an Acc or a Vec tile");
  ts::tiles::insert(TILESTITCH_CALL(TINSERT), d.view_, s.view_, row, col);
  return {};
}

}  // namespace pto

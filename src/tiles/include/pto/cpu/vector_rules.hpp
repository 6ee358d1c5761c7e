// What the arithmetic instructions share. Private.
#pragma once

#include <pto/cpu/event.hpp>
#include <pto/cpu/tile.hpp>

namespace tilestitch::tiles {

// Stands for a work tile of which the chip uses only the first 32 bytes.
struct FirstBlock {
  explicit FirstBlock(const TileView& tile)
      : view_{tile.data, 1, 32, 1, 32, tile.location, Type::UInt8, Order::ND} {}

  TileView view_;
};

}  // namespace tilestitch::tiles

// NOLINTBEGIN(bugprone-macro-parentheses)
// Like TILESTITCH_VECTORS, but the tiles may also be column-major.
#define TILESTITCH_FLAT(name, D, A, B)                                                                  \
  static_assert(D::kFlat && A::kFlat && B::kFlat && D::kOrder == A::kOrder && D::kOrder == B::kOrder && \
                    D::kType == A::kType && D::kType == B::kType,                                       \
                #name " takes Vec tiles of one layout and element type, not boxed");                    \
  TILESTITCH_TAKES(name, D)

#define TILESTITCH_HAS_BODY(name, op)                                                                     \
  static_assert(                                                                                          \
      (ts::tiles::compiles_with(ts::tiles::Opcode::name) & ~ts::tiles::types_of(ts::tiles::Op::op)) == 0, \
      "the row of " #name " has an element type for which " #op " has no body")
// NOLINTEND(bugprone-macro-parentheses)

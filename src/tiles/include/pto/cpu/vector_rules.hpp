// What the arithmetic instructions share. Private.
#pragma once

#include <pto/cpu/event.hpp>
#include <pto/cpu/tile.hpp>

// NOLINTBEGIN(bugprone-macro-parentheses)
// Like TILESTITCH_VECTORS, but the tiles may also be column-major.
#define TILESTITCH_FLAT(name, D, A, B)                                               \
  static_assert(ts::tiles::kAlikeAndFlat<D, A, B>,                                   \
                #name " takes Vec tiles of one layout and element type, not boxed"); \
  TILESTITCH_TAKES(name, D)

// It stops the build of the library. Kernels need not spend time on it.
#ifdef tilestitch_tiles_EXPORTS
#define TILESTITCH_HAS_BODY(name, op)                                                                     \
  static_assert(                                                                                          \
      (ts::tiles::compiles_with(ts::tiles::Opcode::name) & ~ts::tiles::types_of(ts::tiles::Op::op)) == 0, \
      "the row of " #name " has an element type for which " #op " has no body")
#else
#define TILESTITCH_HAS_BODY(name, op) static_assert(true)
#endif
// NOLINTEND(bugprone-macro-parentheses)

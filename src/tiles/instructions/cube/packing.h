// The form in which the Left and Right buffers hold their tiles.
//
// Beside its bytes, each is kept in the form of Product: as floats, or as words of two or four elements where
// the CPU has a dot product for them.
#pragma once

#include "tiles/instructions/matrix.h"

namespace tilestitch::tiles {

// The packed form of a Left or Right tile.
struct Packed {
  explicit Packed(const TileView& tile) {
    const bool dot = (tile.type == Type::BFloat16 && simd().bfloat16_words) ||
                     (tile.type == Type::Int8 && simd().int8_words);
    word = dot ? tile.type : Type::Float32;
    per_word = 4 / bytes_of(word);
    const int64_t pitch =
        tile.location == TileType::Left ? 4 * tile.cols / per_word : 64 * tile.rows / per_word;
    plane = {this_core().packed(tile), pitch};
  }

  // Only when a word is one float.
  Matrix floats(TileType location) const {
    if (location == TileType::Left) return row_major(plane, 4);
    return {plane.data, 4, {64}, boxed_axis(4, plane.pitch, 16)};
  }

  Type word;
  int per_word;
  Plane plane{};
};

// Gives the valid region of a Left or Right tile that form, from (row, col) of the source on.
void pack(const TileView& to, const TileView& source, int row, int col);

// Packs the tile again from its bytes, if they were written through tiles of another shape.
void refresh_packed(const TileView& tile);

}  // namespace tilestitch::tiles

// How a result lies in the Acc buffer.
//
// A product makes its boxes only as tall as its valid rows need, whatever the tile's shape. What reads the
// result goes by the tile's shape, unless the tile is compact. So the two may disagree.
#pragma once

#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {

// The tile with the pitch of its shape, or if `packed` with that of its valid rows.
TileView with_box_rows(const TileView& tile, bool packed);

// The buffer is made of boxes of 16 x 16 elements.
constexpr int kAccBoxBytes = 1024;

inline int boxes_in(int elements) {
  return (elements + 15) / 16;
}

inline int first_box(const TileView& tile) {
  return static_cast<int>(this_core().offset(tile) / kAccBoxBytes);
}

// What is noted of a box. Nothing is, beyond the end of the list.
inline AccBox box_at(const std::vector<AccBox>& boxes, size_t index) {
  return index < boxes.size() ? boxes[index] : AccBox{};
}

void note_boxes(std::vector<AccBox>& boxes, int first, int count, const AccBox& note);

// Notes that a product has written this many columns, at the tile's pitch.
void note_pitch(const Instruction& product, const TileView& tile, int cols);

// Reports a read of this many columns at another pitch than they were written with.
void check_pitch(const Instruction& instruction, const TileView& tile, int cols);

// Reports scales for each column that lie where the chip cannot name them.
void check_scales(const Instruction& instruction, const TileView& scales);

// The scales that SET_QUANT_SCALAR and SET_QUANT_VECTOR chose. `columns` is filled in, and the result points
// to it.
Drain chosen_drain(Drain::Scale scale, bool relu, TileView& columns);

}  // namespace tilestitch::tiles

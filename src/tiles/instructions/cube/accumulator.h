// How a result lies in the Acc buffer.
//
// A product makes its boxes only as tall as its valid rows need, whatever the tile's shape. What reads the
// result goes by the tile's shape, unless the tile is compact. So the two may disagree.
#pragma once

#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {

// The tile with the pitch of its shape, or if `packed` with that of its valid rows.
TileView with_box_rows(const TileView& tile, bool packed);

// Notes that a product has written this many columns, at the tile's pitch.
void note_pitch(const TileView& tile, int cols);

// Reports a read of this many columns at another pitch than they were written with.
void check_pitch(const Instruction& instruction, const TileView& tile, int cols);

// The scales that SET_QUANT_SCALAR and SET_QUANT_VECTOR chose. `columns` is filled in, and the result points
// to it.
Drain chosen_drain(Drain::Scale scale, bool relu, TileView& columns);

}  // namespace tilestitch::tiles

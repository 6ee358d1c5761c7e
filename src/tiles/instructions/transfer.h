// What loads, stores and moves share.
#pragma once

#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {

// The valid region of an Acc tile after ReLU and narrowing, in Area::Result if either applies.
Matrix drained(const TileView& from, Type type, bool relu);

// Gives a Left or Right tile the form that the product wants, from (row, col) of the source on.
void pack(const TileView& to, const TileView& source, int row, int col);

// The bits of the pad value.
uint64_t pad_element(pto::PadValue pad, Type type);

}  // namespace tilestitch::tiles

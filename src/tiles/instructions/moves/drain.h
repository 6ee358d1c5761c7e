#pragma once

#include "tiles/instructions/matrix.h"

namespace tilestitch::tiles {

// The valid region of an Acc tile as elements of `type`, in Area::Result unless nothing changes them.
// Column `first_col` takes the first of `drain.columns`, and the columns before it are left undefined.
// It also uses Area::Second and Area::Conversion.
Matrix drained(const TileView& from, Type type, const Drain& drain, int first_col = 0);

}  // namespace tilestitch::tiles

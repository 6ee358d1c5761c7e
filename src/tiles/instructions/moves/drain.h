#pragma once

#include "tiles/instructions/matrix.h"

namespace tilestitch::tiles {

// The valid region of an Acc tile as elements of `type`, in Area::Result unless nothing changes them.
// It also uses Area::Second and Area::Conversion.
Matrix drained(const TileView& from, Type type, const Drain& drain);

}  // namespace tilestitch::tiles

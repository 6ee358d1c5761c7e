// The vector loops under the instructions. Each is compiled once for every instruction set.
//
// Unless it says otherwise, a loop may read up to 64 bytes past the end of a row, and write those bytes back
// unchanged. So only the loops that copy, add, transpose, take words or read a product's operands may be
// given global memory.
#pragma once

#include "tiles/simd/arithmetic.h"
#include "tiles/simd/convert.h"
#include "tiles/simd/copy.h"
#include "tiles/simd/multiply.h"
#include "tiles/simd/reorder.h"

namespace tilestitch::tiles {

struct Simd : ArithmeticLoops, ConvertLoops, CopyLoops, MultiplyLoops, ReorderLoops {
  const char* name;
};

// The loops for the best instruction set that this CPU has.
const Simd& simd();

}  // namespace tilestitch::tiles

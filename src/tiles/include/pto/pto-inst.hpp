// The PTO tile instruction set on a CPU. Each instruction checks its operands' types here and then makes one
// call into libtilestitch_tiles, so that kernels compile quickly.
#pragma once

#include <pto/cpu/arithmetic.hpp>
#include <pto/cpu/collectives.hpp>
#include <pto/cpu/comm.hpp>
#include <pto/cpu/convert.hpp>
#include <pto/cpu/cube.hpp>
#include <pto/cpu/intrinsics.hpp>
#include <pto/cpu/layouts.hpp>
#include <pto/cpu/move.hpp>
#include <pto/cpu/pipe.hpp>
#include <pto/cpu/print.hpp>
#include <pto/cpu/reduce.hpp>
#include <pto/cpu/reorder.hpp>
#include <pto/cpu/transfer.hpp>

// Last, because its macros have names that the others may use.
#include <pto/cpu/built_in.hpp>

#undef TILESTITCH_CALL
#undef TILESTITCH_CALL_WITH
#undef TILESTITCH_CHIP_NEEDS
#undef TILESTITCH_EVENTS
#undef TILESTITCH_FLAT
#undef TILESTITCH_HAS_BODY
#undef TILESTITCH_HERE
#undef TILESTITCH_TAKES
#undef TILESTITCH_VECTORS

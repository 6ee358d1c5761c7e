// Compiles the loops once for each instruction set, and picks a set at run time.

// Each set that is built must be tested, and costs seconds to compile. The bit above HWY_NEON is plain
// armv8-a: later releases call it HWY_NEON_WITHOUT_AES, and 1.0.3 has no name for it.
#define HWY_DISABLED_TARGETS ~(HWY_AVX3 | HWY_AVX2 | HWY_NEON | (HWY_NEON << 1) | HWY_SCALAR)
#define HWY_BROKEN_EMU128 1  // So the fallback is HWY_SCALAR with every compiler.
#ifndef __x86_64__
#define HWY_COMPILE_ONLY_STATIC
#endif

// <arm_neon.h> has global types of these two names too.
#define float16_t tile_float16_t
#define bfloat16_t tile_bfloat16_t
#include "tiles/simd/simd.h"
#undef float16_t
#undef bfloat16_t

#include "tiles/simd/instruction_set.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tiles/simd/simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <hwy/contrib/math/math-inl.h>

#include <cstring>
#include <limits>

HWY_BEFORE_NAMESPACE();
namespace tilestitch::tiles::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Ints = hn::ScalableTag<int32_t>;
using Words = hn::ScalableTag<uint32_t>;
constexpr int kLanes = HWY_LANES(float);

template <class D>
HWY_INLINE hn::Vec<D> load(D d, const uint8_t* from) {
  return hn::LoadU(d, reinterpret_cast<const hn::TFromD<D>*>(from));
}

template <class D>
HWY_INLINE void store(D d, uint8_t* to, hn::Vec<D> value) {
  hn::StoreU(value, d, reinterpret_cast<hn::TFromD<D>*>(to));
}

#include "tiles/simd/arithmetic.inc"
#include "tiles/simd/convert.inc"
#include "tiles/simd/copy.inc"
#include "tiles/simd/multiply.inc"
#include "tiles/simd/reorder.inc"

const Simd* table() {
  static const Simd kTable = {arithmetic_loops(), convert_loops(), copy_loops(),
                              multiply_loops(),   reorder_loops(), hwy::TargetName(HWY_TARGET)};
  return &kTable;
}

}  // namespace
}  // namespace tilestitch::tiles::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tilestitch::tiles {

HWY_EXPORT(table);

const Simd& simd() {
  return *HWY_DYNAMIC_DISPATCH(table)();
}

// Now, since a child that was forked during the first call would wait for it for ever.
[[maybe_unused]] const Simd& kChosenAtLoad = simd();

const char* instruction_set() {
  return simd().name;
}

}  // namespace tilestitch::tiles
#endif

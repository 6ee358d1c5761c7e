// sums = x @ weights.T, exactly.
#include "linear.h"

TILESTITCH_KERNEL(ts::In<int8_t> x, ts::In<int8_t> weights, ts::Out<int32_t> sums) {
  linear<AtomicType::AtomicNone>(x, weights, sums);
}

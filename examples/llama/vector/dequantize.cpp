// y = the result of an int8 product.
#include "dequantize.h"

TILESTITCH_KERNEL(ts::In<int32_t> highs, ts::In<int32_t> lows, ts::In<float> x_scales,
                  ts::In<float> weight_scales, ts::Out<float> y) {
  dequantize<AtomicType::AtomicNone>(highs, lows, x_scales, weight_scales, y);
}

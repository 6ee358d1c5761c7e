// result += weights @ values
#include "product.h"

TILESTITCH_KERNEL(ts::In<float> weights, ts::In<float> values, ts::Accum<float> result) {
  product<ByRows, AtomicType::AtomicAdd>(global(weights), global(values), global(result));
}

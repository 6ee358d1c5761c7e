// y += x @ weights.T, which is the residual connection.
#include "element.h"
#include "linear.h"

TILESTITCH_KERNEL(ts::In<Element> x, ts::In<Element> weights, ts::Accum<float> y) {
  linear<AtomicType::AtomicAdd>(x, weights, y);
}

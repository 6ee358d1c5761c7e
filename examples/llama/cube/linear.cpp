// y = x @ weights.T.
#include "linear.h"
#include "element.h"

TILESTITCH_KERNEL(ts::In<Element> x, ts::In<Element> weights, ts::Out<float> y) {
  linear<AtomicType::AtomicNone>(x, weights, y);
}

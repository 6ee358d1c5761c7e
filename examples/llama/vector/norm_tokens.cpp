// The RMSNorm of each token, as the cube will take it.
#include "rms_norm.h"

TILESTITCH_CONSTANT(int, width, 576);

TILESTITCH_KERNEL(ts::In<float> x, ts::In<Element> gain, ts::Out<Element> y) {
  rms_norm<width>(x, gain, y);
}

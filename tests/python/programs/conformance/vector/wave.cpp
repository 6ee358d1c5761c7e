#include <math.h>
#include <tilestitch/kernel.h>

TILESTITCH_KERNEL(ts::In<float> x, ts::Out<float> y) {
  static const float kWeights[] = {0.25F, 1.5F, -3.75F};
  for (int64_t i = 0; i < y.size(); ++i) y.data()[i] = kWeights[i % 3] * sinf(x.data()[i]);
}

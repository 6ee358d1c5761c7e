#include <tilestitch/kernel.h>

// y += 2 x.
TILESTITCH_KERNEL(ts::In<float> x, ts::InOut<float> y) {
  for (int64_t row = 0; row < y.shape(0); ++row) {
    for (int64_t col = 0; col < y.shape(1); ++col)
      y.data()[row * y.stride(0) + col * y.stride(1)] += 2 * x.data()[row * x.stride(0) + col * x.stride(1)];
  }
}

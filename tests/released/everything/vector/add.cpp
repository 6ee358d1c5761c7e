#include <tilestitch/kernel.h>

TILESTITCH_KERNEL(ts::In<float> x, ts::Accum<float> total) {
  for (int64_t row = 0; row < x.shape(0); ++row) {
    for (int64_t column = 0; column < x.shape(x.rank() - 1); ++column) {
      total.add(0, x.data()[row * x.stride(0) + column * x.stride(1)]);
    }
  }
}

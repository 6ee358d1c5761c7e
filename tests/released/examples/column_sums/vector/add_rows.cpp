#include <tilestitch/kernel.h>

TILESTITCH_CONSTANT(int, columns);

TILESTITCH_KERNEL(ts::In<float> rows, ts::Accum<float> total, float scale) {
  for (int c = 0; c < columns; ++c) {
    float sum = 0;
    for (int r = 0; r < rows.shape(0); ++r) sum += rows.data()[r * rows.stride(0) + c * rows.stride(1)];
    total.add(c * total.stride(0), scale * sum);
  }
}

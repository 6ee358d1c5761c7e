#include <tilestitch/kernel.h>

TILESTITCH_KERNEL(ts::In<float> from, ts::Out<float> to) {
  for (int64_t i = 0; i < from.size(); ++i) to.data()[i] = from.data()[i];
}

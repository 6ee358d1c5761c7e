#include <gain/gain.h>
#include <tilestitch/kernel.h>

TILESTITCH_KERNEL(ts::In<float> from, ts::Out<float> to, float by) {
  for (int64_t i = 0; i < from.size(); ++i) to.data()[i] = kGain * by * from.data()[i];
}

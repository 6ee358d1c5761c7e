#include <tilestitch/kernel.h>

// It touches one element of each view, so the time is that of submitting the tasks.
TILESTITCH_KERNEL(ts::In<uint32_t> a, ts::In<uint32_t> b, ts::Out<uint32_t> to, int32_t number) {
  to.data()[0] = 3 * a.data()[0] + b.data()[0] + static_cast<uint32_t>(number);
}

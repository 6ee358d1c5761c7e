#include <tilestitch/kernel.h>

TILESTITCH_KERNEL(ts::In<uint32_t> from, ts::Accum<uint32_t> total) {
  total.add(0, from.data()[0]);
}

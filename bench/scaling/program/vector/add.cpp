#include <tilestitch/kernel.h>

TILESTITCH_KERNEL(ts::Accum<uint32_t> to) {
  to.add(0, 1);
}

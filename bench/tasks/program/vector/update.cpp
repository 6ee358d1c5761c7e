#include <tilestitch/kernel.h>

#include "patterns.h"

TILESTITCH_KERNEL(ts::In<uint32_t> a, ts::In<uint32_t> b, ts::InOut<uint32_t> c, int32_t rounds) {
  update(a.data(), b.data(), c.data(), rounds);
}

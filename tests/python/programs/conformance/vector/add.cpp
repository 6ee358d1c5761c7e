#include <tilestitch/kernel.h>

TILESTITCH_KERNEL(ts::In<uint32_t> from, ts::Accum<uint32_t> to) {
  for (int64_t i = 0; i < to.size(); ++i) to.add(i * to.stride(0), from.data()[i * from.stride(0)]);
}

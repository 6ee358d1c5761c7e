#include <tilestitch/kernel.h>

#include <pto/pto-inst.hpp>

TILESTITCH_KERNEL(ts::Accum<int32_t> seen, ts::Accum<int64_t> wide, ts::Accum<uint8_t> narrow,
                  ts::Accum<ts::half> halves) {
#ifdef __DAV_VEC__
  const int64_t lane = 1 + get_subblockid();
#else
  const int64_t lane = 0;
#endif
  seen.add(3 * ts::block_index() + lane, ts::block_count());
  wide.add(0, 0xFFFFFFFF);
  narrow.add(0, 1);
  halves.add(0, 0.5F);
}

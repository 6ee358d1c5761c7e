#include "row.h"

TILESTITCH_KERNEL(ts::Accum<int32_t> counter) {
  pto::comm::Signal signal(counter.data());
  pto::comm::TNOTIFY(signal, 1, pto::comm::NotifyOp::AtomicAdd);
}

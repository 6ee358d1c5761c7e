#include "row.h"

TILESTITCH_KERNEL(ts::In<int32_t> counter, int32_t least) {
  pto::comm::Signal signal(counter.data());
  pto::comm::TWAIT(signal, least, pto::comm::WaitCmp::GE);
}

#include "rows.h"

TILESTITCH_KERNEL(ts::In<float> rows, ts::Accum<float> total) {
  update_row<pto::AtomicType::AtomicAdd>(total.data(), rows.data() + 64 * ts::block_index(), 1);
}

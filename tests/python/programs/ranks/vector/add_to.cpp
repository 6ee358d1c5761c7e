#include "row.h"

TILESTITCH_KERNEL(ts::In<float> row, ts::Accum<float> theirs) {
  put_row<pto::AtomicType::AtomicAdd>(theirs.data(), row.data());
}

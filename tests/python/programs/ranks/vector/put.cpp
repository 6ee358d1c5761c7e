#include "row.h"

TILESTITCH_KERNEL(ts::In<float> row, ts::Out<float> theirs) {
  put_row<pto::AtomicType::AtomicNone>(theirs.data(), row.data());
}

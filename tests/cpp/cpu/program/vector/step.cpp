#include "rows.h"

TILESTITCH_KERNEL(ts::In<float> from, ts::Out<float> to) {
  update_row(to.data(), from.data(), 1);
}

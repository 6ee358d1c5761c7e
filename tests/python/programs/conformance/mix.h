#pragma once

#include <tilestitch/kernel.h>

// No two of these commute.
TILESTITCH_KERNEL(ts::In<uint32_t> from, ts::InOut<uint32_t> to) {
  for (int64_t i = 0; i < to.size(); ++i) {
    to.data()[i * to.stride(0)] = 3 * to.data()[i * to.stride(0)] + from.data()[i * from.stride(0)] + 1;
  }
}

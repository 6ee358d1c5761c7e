#include <tilestitch/kernel.h>

// Each core has a row, which is a cache line, to itself.
TILESTITCH_KERNEL(ts::InOut<int32_t> marks) {
  marks.data()[(get_coreid() & 0xFFF) * marks.stride(0)] += 1;
}

#include <tilestitch/kernel.h>

// Like the other kernels it touches one element of its view, so the time is that of ordering the tasks.
TILESTITCH_KERNEL(ts::InOut<uint32_t> to) {
  to.data()[0] = 3 * to.data()[0] + 1;
}

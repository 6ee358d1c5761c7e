#include <tilestitch/kernel.h>
#include <unistd.h>

// Holds its view for a while, or crashes if that is negative.
TILESTITCH_KERNEL(ts::InOut<float> /*held*/, int32_t milliseconds) {
  if (milliseconds < 0) __builtin_trap();
  usleep(1000 * milliseconds);
}

#include <tilestitch/kernel.h>

TILESTITCH_KERNEL(ts::InOut<int64_t> value) {
  int64_t& n = *value.data();
  n = n % 2 == 0 ? n / 2 : 3 * n + 1;
}

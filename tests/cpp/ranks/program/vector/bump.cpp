#include <tilestitch/kernel.h>

TILESTITCH_KERNEL(ts::InOut<int32_t> row) {
  for (int64_t i = 0; i < row.size(); ++i) ++row.data()[i];
}

#include <ctime>
#include <stdexcept>

#include "faults.h"
#include "rows.h"

TILESTITCH_KERNEL(ts::InOut<float> row, int fault, int64_t wild) {
  if (fault == kThrows) throw std::runtime_error("boom");
  if (fault == kWildStore) *reinterpret_cast<volatile int*>(wild) = 1;
  if (fault == kWildLoad) update_row(row.data(), reinterpret_cast<float*>(wild), 1);
  if (fault != kEndless) return;
  while (true) {
    update_row<pto::AtomicType::AtomicAdd>(row.data(), row.data(), 0);
    timespec now{};
    clock_gettime(CLOCK_MONOTONIC, &now);  // ThreadSanitizer delivers signals only in calls that it watches.
  }
}

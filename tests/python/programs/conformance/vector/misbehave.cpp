#include <tilestitch/kernel.h>
#include <unistd.h>

#include <pto/pto-inst.hpp>

TILESTITCH_KERNEL(int64_t address, int32_t milliseconds) {
  if (milliseconds < 0) wait_flag_dev(3);
  usleep(1000 * milliseconds);
  if (address != 0) *reinterpret_cast<volatile char*>(address) = 1;
}

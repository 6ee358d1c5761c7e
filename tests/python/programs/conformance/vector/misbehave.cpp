#include <tilestitch/kernel.h>
#include <unistd.h>

TILESTITCH_KERNEL(int64_t address, int32_t milliseconds) {
  usleep(1000 * milliseconds);
  if (address != 0) *reinterpret_cast<volatile char*>(address) = 1;
}

#include "tiles/check/watch.h"

#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {

void watch(const volatile void* address, size_t bytes, PlainUse use, const void* code) noexcept {
  // A kernel's static constructors run on no core.
  if (running_core == nullptr || running_core->monitor == nullptr) return;
  running_core->monitor->access_plainly(address, static_cast<int64_t>(bytes), use, code);
}

}  // namespace tilestitch::tiles

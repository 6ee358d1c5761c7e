#include "tiles/cores/monitors.h"

#include "tiles/cores/kernel_call.h"

namespace tilestitch::tiles {

void CoreMonitors::run(detail::KernelEntry entry, ClusterCheck* cluster, CoreTimer* timer) {
  struct Watched {
    Core& core;
    ~Watched() { core.drop_monitors(); }
  } const watched{this_core()};
  Core& core = watched.core;
  const KernelCall& call = *core.call;

  count_ = 0;
  if (call.check != nullptr) active_[count_++] = &check;
  if (timer != nullptr) active_[count_++] = timer;
  if (call.nans != nullptr) active_[count_++] = &nans_.start(*call.nans);
  if (count_ > 0) core.monitor = count_ == 1 ? active_[0] : this;
  core.timer = timer;

  if (call.check != nullptr) return check.run(entry, cluster);
  entry(call.arguments);
}

void CoreMonitors::begin(const Instruction& instruction, pipe_t pipe,
                         std::initializer_list<TileAccess> accesses, Variant variant) {
  for (CoreMonitor* const monitor : active()) monitor->begin(instruction, pipe, accesses, variant);
}

void CoreMonitors::access_tile(const TileAccess& access) {
  for (CoreMonitor* const monitor : active()) monitor->access_tile(access);
}

void CoreMonitors::access_global(const Matrix& matrix, int rows, int cols, GlobalUse use) {
  for (CoreMonitor* const monitor : active()) monitor->access_global(matrix, rows, cols, use);
}

}  // namespace tilestitch::tiles

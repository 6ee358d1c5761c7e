// Runs a kernel under whichever of the checker, the timer and the search for a NaN its call asks for.
#pragma once

#include <span>

#include "tiles/check/core_check.h"
#include "tiles/check/nan_tracer.h"
#include "tiles/estimate/core_timer.h"

namespace tilestitch::tiles {

class CoreMonitors final : public CoreMonitor {
 public:
  // On the core whose call it is. `cluster` is null if the core runs alone, and `timer` if the run is not
  // estimated.
  void run(detail::KernelEntry entry, ClusterCheck* cluster, CoreTimer* timer);

  void begin(const Instruction& instruction, pipe_t pipe, std::initializer_list<TileAccess> accesses,
             Variant variant) override;
  void access_tile(const TileAccess& access) override;
  void access_global(const Matrix& matrix, int rows, int cols, GlobalUse use) override;

  CoreCheck check;

 private:
  std::span<CoreMonitor* const> active() const { return {active_, count_}; }

  NanTracer nans_;
  CoreMonitor* active_[3] = {};
  size_t count_ = 0;
};

}  // namespace tilestitch::tiles

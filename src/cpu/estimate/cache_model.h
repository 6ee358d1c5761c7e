// How much of each task's traffic passes the chip's L2 cache and reaches HBM. It counts bytes of each tensor
// and knows no addresses, which here differ from run to run.
#pragma once

#include <span>
#include <vector>

#include "device/chips.h"
#include "run/trace.h"

namespace tilestitch::cpu {

// Bytes between the cores and one view.
struct Traffic {
  double read = 0, written = 0;
};

// The run's arguments start in HBM.
class CacheModel {
 public:
  CacheModel(const run::RunTrace& trace, const Chip::Timing& timing);

  // Call it for the tasks in written order, with the traffic of each of their operands.
  double hbm_bytes(const run::RunTrace::Node& task, std::span<const Traffic> traffic);

 private:
  struct Tensor {
    double cached = 0;
    double filled_then = 0;  // `filled_` when it was last used.
    size_t uses = 0;         // By the tasks still to come.
  };

  // Gives the bytes that were not in the cache.
  double use(int32_t tensor, double bytes);
  double miss_rate(double working_set) const;

  const run::RunTrace& trace_;
  const double capacity_;
  std::vector<Tensor> tensors_;
  double filled_ = 0;   // The bytes that have come into the cache so far.
  double scratch_ = 0;  // The bytes of scratch that have been used, and will be again.
};

}  // namespace tilestitch::cpu

// How much of each task's traffic passes the chip's L2 cache and reaches HBM. It counts bytes of each tensor
// and knows no addresses, which here differ from run to run.
#pragma once

#include <vector>

#include "device/chips.h"
#include "run/trace.h"

namespace tilestitch::cpu {

// The run's arguments start in HBM.
class CacheModel {
 public:
  CacheModel(const run::RunTrace& trace, const Chip::Timing& timing);

  // Call it for the tasks in written order, with the bytes that their cores read and write.
  double hbm_bytes(const run::RunTrace::Node& task, double read, double written);

 private:
  struct Tensor {
    double cached = 0;
    double filled_then = 0;  // `filled_` when it was last used.
  };

  // Gives the bytes that were not in the cache.
  double use(int32_t tensor, double bytes);
  double miss_rate(double working_set) const;

  const run::RunTrace& trace_;
  const double capacity_;
  std::vector<Tensor> tensors_;
  double filled_ = 0;  // The bytes that have come into the cache so far.
};

double bytes_of(const Region& region);

}  // namespace tilestitch::cpu

// The estimate of a run, in the terms that the report and the trace share. Times are nanoseconds.
#pragma once

#include "device/estimate.h"
#include "show/json.h"

namespace tilestitch::show {

// Calls visit(core, block, begin, end) for each core of each block. Cores count through the clusters.
template <class Visit>
void for_each_placed(const device::Estimate& estimate, const Visit& visit) {
  const double nanos = 1e9 / chip_of(estimate.chip).timing.hz;
  for (const device::PlacedBlock& block : estimate.blocks) {
    for (int subcore = 0; subcore < kSubcores; ++subcore) {
      if ((block.subcores >> subcore & 1) != 0)
        visit(block.cluster * kSubcores + subcore, block, block.begin * nanos, block.end * nanos);
    }
  }
}

std::string core_name(int core);

// The lanes of a timeline count through the pipes of each subcore.
int lane_of(const device::PipeSlice& slice);
std::string lane_name(int lane);
std::string site_of(const device::PipeSlice& slice);

// The chip's figures and the kernels'.
Json summary_of(const device::Estimate& estimate);

}  // namespace tilestitch::show

// Works out what the runs of one device would take on its chip, from the times of their blocks.
#pragma once

#include <vector>

#include "run/program.h"
#include "run/trace.h"
#include "tiles/estimate/tally.h"

namespace tilestitch::cpu {

class Estimator {
 public:
  Estimator(ChipId chip, size_t threads) : chip_(chip), tallies_(threads) {}

  // An empty one, for a run that keeps no trace of its own.
  run::RunTrace& trace();

  // Gives a tally for each thread. In detail, the estimate has timelines too.
  tiles::Tally* begin_run(bool in_detail);

  // For a run that has succeeded. If `trace` is null, ours has the run.
  device::Estimate finish(const run::Program& program, const run::RunTrace* trace);

 private:
  const ChipId chip_;
  std::vector<tiles::Tally> tallies_;
  run::RunTrace trace_;
};

}  // namespace tilestitch::cpu

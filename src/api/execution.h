// One run, from its place in the device's queue to its results. A call performs it on the caller's thread,
// and a start on the device's.
#pragma once

#include "api/exports.h"
#include "api/group_run.h"
#include "api/program_state.h"

namespace tilestitch::detail {

// In this namespace because Interrupter is its friend.
class Execution {
 public:
  // Takes its place in the queue, and in the caller's stream. All three must outlive it. Needs the device's
  // `starting` lock if there is a stream or a group, or if it is to be performed by the device's worker.
  Execution(ProgramState& program, const std::vector<Argument>& arguments, const RunOptions& options);

  // Waits for its turn, and runs.
  Results perform();

  // Once it has ended.
  const std::vector<device::Hazard>& hazards() const { return hazards_; }
  // Once it has succeeded.
  const Stats& stats() const { return stats_; }

 private:
  std::vector<device::Turn::Use> uses() const;
  std::unique_ptr<device::StreamHold> prepare();
  Results run_in_turn();
  Results run_with_group();
  Results run_on_device();
  [[noreturn]] void fail_before_run();
  void make_exports();
  void report(const RunError& failure) const;
  void pass_on_warnings() const;

  ProgramState& program_;
  const std::vector<Argument>& arguments_;
  const RunOptions& options_;
  std::vector<device::Hazard> hazards_;
  device::Estimate estimate_;
  Stats stats_;
  std::optional<api::GroupRun> group_run_;
  std::unique_ptr<api::Exports> exports_;
  std::unique_ptr<device::StreamHold> hold_;
  device::Turn turn_;
};

}  // namespace tilestitch::detail

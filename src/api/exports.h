// The files that show a run: its graph, its trace, its report, its findings and its dumps.
#pragma once

#include <string>

#include <tilestitch/tilestitch.h>

#include "base/files.h"
#include "device/backend.h"

namespace tilestitch::api {

class Exports {
 public:
  // Throws ArgumentError now for a file that could not be written after the run.
  Exports(const RunOptions& options, int rank, std::string program,
          const std::vector<device::Hazard>& hazards, const device::Estimate& estimate);

  static bool are_wanted(const RunOptions& options);

  // Asks the run for what the files need.
  void prepare(device::RunRequest& request);
  // For another rank, which may show this one's part.
  void trace_anyway() { is_traced_ = true; }
  // After a run of a group, on all its ranks. Drops the files that an earlier rank writes, and fetches the
  // traces for the rest. `shares_clock` says whether the ranks of one machine read the same clock.
  void share(ranks::Membership& membership, bool shares_clock);
  // Throws ArgumentError for a task to be dumped that a run of this many did not have.
  void check_dumped(uint64_t tasks) const;
  // Whether a run that was refused has got far enough to leave something.
  bool have_content() const;

  // One of these two, once.
  void write(const std::string& failure = "");
  // If writing fails too, throws one RunError with both causes.
  void write_after(const Error& failure);

 private:
  std::vector<fs::path*> files();
  void take_traces(const ranks::Parts& traces, const ranks::Roster& roster, bool shares_clock);

  RunOptions options_;  // Only its files.
  const int rank_;
  bool is_traced_;
  std::string program_;
  const std::vector<device::Hazard>& hazards_;
  const device::Estimate& estimate_;
  std::map<int, run::RunTrace> traces_;  // By rank.
  run::RunTrace& trace_ = traces_[rank_];
  std::vector<run::TaskDump> dumps_;
};

}  // namespace tilestitch::api

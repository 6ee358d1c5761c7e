// The files that show a run: its graph, its trace, its report, its findings and its dumps.
#pragma once

#include <string>

#include <tilestitch/tilestitch.h>

#include "device/backend.h"

namespace tilestitch::api {

class Exports {
 public:
  // Throws ArgumentError now for a file that could not be written after the run.
  Exports(const RunOptions& options, std::string program, const std::vector<device::Hazard>& hazards,
          const device::Estimate& estimate);

  static bool are_wanted(const RunOptions& options);

  // Asks the run for what the files need.
  void prepare(device::RunRequest& request);
  // Throws ArgumentError for a task to be dumped that a run of this many did not have.
  void check_dumped(uint64_t tasks) const;
  // Whether a run that was refused has got far enough to leave something.
  bool have_content() const;

  void write(const std::string& failure = "") const;
  // If writing fails too, throws one RunError with both causes.
  void write_after(const Error& failure) const;

 private:
  const RunOptions& options_;
  std::string program_;
  const std::vector<device::Hazard>& hazards_;
  const device::Estimate& estimate_;
  run::RunTrace trace_;
  std::vector<run::TaskDump> dumps_;
};

}  // namespace tilestitch::api

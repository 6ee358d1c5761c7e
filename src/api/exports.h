// The files that show a run: its graph, its trace, its report and its findings.
#pragma once

#include <string>

#include <tilestitch/tilestitch.h>

#include "device/hazard.h"
#include "run/trace.h"

namespace tilestitch::api {

class Exports {
 public:
  // Throws ArgumentError now for a file that could not be written after the run.
  Exports(const RunOptions& options, std::string program, const std::vector<device::Hazard>& hazards);

  void write(const std::string& failure = "") const;
  // If writing fails too, throws one RunError with both causes.
  void write_after(const Error& failure) const;

  run::RunTrace trace;

 private:
  const RunOptions& options_;
  std::string program_;
  const std::vector<device::Hazard>& hazards_;
};

}  // namespace tilestitch::api

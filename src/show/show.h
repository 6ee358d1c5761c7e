// Turns a run's trace and findings into files for people and their tools.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "device/estimate.h"
#include "device/hazard.h"
#include "run/trace.h"

namespace tilestitch::show {

// A trace in the terms that users see.
class RunView {
 public:
  RunView(const run::RunTrace& trace, const device::Estimate& estimate, std::string program,
          std::string failure);

  // Why one node waits for another.
  struct Dependency {
    std::string reason;  // As "read-after-write".
    const std::string* tensor = nullptr;
    std::string region;
  };

  // Kernel calls count from 0 in written order, as in error messages. Other nodes follow them.
  uint64_t id_of(size_t node) const { return ids_[node]; }
  size_t node_of(uint64_t id) const { return nodes_[id]; }
  std::string site_of(size_t node) const;
  Origin origin_of(size_t node) const;
  std::span<const run::RunTrace::Edge> edges_into(size_t node) const;
  std::string reason_of(size_t node, const run::RunTrace::Edge& edge) const;
  Dependency dependency_of(size_t node, const run::RunTrace::Edge& edge) const;

  const run::RunTrace& trace;
  const device::Estimate& estimate;
  const std::string program;
  const std::string failure;  // Empty if the run succeeded.

 private:
  std::vector<uint64_t> ids_;
  std::vector<size_t> nodes_;
};

std::string graph_json(const RunView& run);

// `failure` is empty if the run succeeded.
std::string findings_json(const std::vector<device::Hazard>& hazards, const std::string& failure);

}  // namespace tilestitch::show

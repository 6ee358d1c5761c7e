#include "api/exports.h"

#include <fmt/format.h>

#include "api/destination.h"
#include "show/dump.h"
#include "show/show.h"

namespace tilestitch::api {
namespace {

bool is_traced(const RunOptions& options) {
  return !options.graph.empty() || !options.trace.empty() || !options.report.empty();
}

}  // namespace

Exports::Exports(const RunOptions& options, std::string program, const std::vector<device::Hazard>& hazards,
                 const device::Estimate& estimate)
    : options_(options), program_(std::move(program)), hazards_(hazards), estimate_(estimate) {
  for (const fs::path& file : {options.graph, options.trace, options.report, options.findings}) {
    if (!file.empty()) check_writable(file);
  }
  std::map<fs::path, uint64_t> task_of_file;
  for (const auto& [task, file] : options.dump) {
    if (!show::names_tensors(file)) {
      throw ArgumentError(fmt::format(
          "cannot dump task {} to '{}': the name must end in .npz or .safetensors", task, file.string()));
    }
    check_writable(file);
    const uint64_t first = task_of_file.try_emplace(file_behind(file), task).first->second;
    if (first != task) {
      throw ArgumentError(fmt::format("tasks {} and {} would both be dumped to {}; give each its own file",
                                      first, task, file.string()));
    }
  }
}

bool Exports::are_wanted(const RunOptions& options) {
  return is_traced(options) || !options.findings.empty() || !options.dump.empty();
}

void Exports::prepare(device::RunRequest& request) {
  if (is_traced(options_)) request.trace = &trace_;
  request.dumps = &dumps_;
  for (const auto& [task, file] : options_.dump) request.inspection.dumped_tasks.push_back(task);
}

void Exports::check_dumped(uint64_t tasks) const {
  const auto beyond = options_.dump.lower_bound(tasks);
  if (beyond == options_.dump.end()) return;
  throw ArgumentError(
      fmt::format("there was no task {} to dump: the run had {}, which count from 0", beyond->first, tasks));
}

bool Exports::have_content() const {
  return !trace_.nodes.empty() || !dumps_.empty() || !options_.findings.empty();
}

void Exports::write(const std::string& failure) const {
  const show::RunView run(trace_, estimate_, program_, failure);
  if (!options_.graph.empty()) write_whole(options_.graph, show::graph_json(run));
  if (!options_.trace.empty()) write_whole(options_.trace, show::trace_json(run));
  if (!options_.report.empty()) write_whole(options_.report, show::report_html(run));
  if (!options_.findings.empty()) write_whole(options_.findings, show::findings_json(hazards_, failure));
  for (const run::TaskDump& dump : dumps_) {
    const fs::path& file = options_.dump.at(dump.task);
    write_whole(file, show::dump_bytes(dump, file));
  }
}

void Exports::write_after(const Error& failure) const {
  try {
    write(failure.what());
  } catch (const Error& error) {
    throw RunError(fmt::format("{}\nBesides, {}", failure.what(), error.what()), failure.code());
  }
}

}  // namespace tilestitch::api

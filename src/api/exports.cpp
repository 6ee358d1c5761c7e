#include "api/exports.h"

#include <set>

#include <fmt/format.h>

#include "api/destination.h"
#include "base/text.h"
#include "show/dump.h"
#include "show/group_view.h"
#include "show/show.h"

namespace tilestitch::api {
namespace {

// Where files() has the trace and the report, which show all ranks.
constexpr size_t kTraceFile = 0, kReportFile = 1;

bool is_traced(const RunOptions& options) {
  return !options.graph.empty() || !options.trace.empty() || !options.report.empty();
}

}  // namespace

Exports::Exports(const RunOptions& options, int rank, std::string program,
                 const std::vector<device::Hazard>& hazards, const device::Estimate& estimate)
    : options_{.graph = options.graph,
               .trace = options.trace,
               .report = options.report,
               .findings = options.findings,
               .dump = options.dump},
      rank_(rank),
      is_traced_(is_traced(options)),
      program_(std::move(program)),
      hazards_(hazards),
      estimate_(estimate) {
  for (fs::path* const file : files()) *file = replace_all(file->native(), "{rank}", std::to_string(rank));
  for (const fs::path& file : {options_.graph, options_.trace, options_.report, options_.findings}) {
    if (!file.empty()) check_writable(file);
  }
  std::map<fs::path, uint64_t> task_of_file;
  for (const auto& [task, file] : options_.dump) {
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

std::vector<fs::path*> Exports::files() {
  std::vector<fs::path*> files = {&options_.trace, &options_.report, &options_.graph, &options_.findings};
  for (auto& [task, file] : options_.dump) files.push_back(&file);
  return files;
}

void Exports::share(ranks::Membership& membership, bool shares_clock) {
  std::string own_names;
  for (const fs::path* const file : files())
    own_names += (file->empty() ? "" : normal_path(*file).native()) + '\0';
  const ranks::Parts names = membership.gather_after_run(ranks::Membership::kNames, own_names);

  std::set<std::string_view> taken;
  std::vector<int> viewers;
  for (int rank = 0; rank < std::ssize(names); ++rank) {
    if (!names[rank]) continue;
    const std::vector<std::string_view> theirs = split(*names[rank], '\0');
    const auto is_its_own = [&](size_t index) {
      return !theirs[index].empty() && !taken.contains(theirs[index]);
    };
    if (is_its_own(kTraceFile) || is_its_own(kReportFile)) viewers.push_back(rank);
    if (rank == rank_) {
      const std::vector<fs::path*> own = files();
      for (size_t index = 0; index < own.size(); ++index) {
        if (!is_its_own(index)) own[index]->clear();
      }
    }
    taken.insert(theirs.begin(), theirs.end());
  }
  if (!viewers.empty())
    take_traces(membership.gather_after_run(ranks::Membership::kTraces, trace_.to_bytes(), viewers),
                membership.roster(), shares_clock);
}

// The ranks end a run together, which is all that relates two clocks.
void Exports::take_traces(const ranks::Parts& traces, const ranks::Roster& roster, bool shares_clock) {
  for (int rank = 0; rank < std::ssize(traces); ++rank) {
    if (rank == rank_ || !traces[rank]) continue;
    run::RunTrace& trace = traces_[rank] = run::RunTrace::from_bytes(*traces[rank]);
    if (!shares_clock || !roster.shares_machine(rank)) trace.shift(trace_.end - trace.end);
  }
}

bool Exports::are_wanted(const RunOptions& options) {
  return is_traced(options) || !options.findings.empty() || !options.dump.empty();
}

void Exports::prepare(device::RunRequest& request) {
  if (is_traced_) request.trace = &trace_;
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

void Exports::write(const std::string& failure) {
  const show::GroupView group(traces_, rank_, estimate_, program_, failure);
  if (!options_.graph.empty()) write_whole(options_.graph, show::graph_json(group.own->run));
  if (!options_.trace.empty()) write_whole(options_.trace, show::trace_json(group));
  if (!options_.report.empty()) write_whole(options_.report, show::report_html(group));
  if (!options_.findings.empty()) write_whole(options_.findings, show::findings_json(hazards_, failure));
  for (const run::TaskDump& dump : dumps_) {
    const fs::path& file = options_.dump.at(dump.task);
    if (!file.empty()) write_whole(file, show::dump_bytes(dump, file));
  }
}

void Exports::write_after(const Error& failure) {
  try {
    write(failure.what());
  } catch (const Error& error) {
    throw RunError(fmt::format("{}\nBesides, {}", failure.what(), error.what()), failure.code());
  }
}

}  // namespace tilestitch::api

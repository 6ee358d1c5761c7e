#include "api/exports.h"

#include <unistd.h>

#include <cstring>
#include <fstream>

#include <fmt/format.h>

#include "base/files.h"
#include "show/show.h"

namespace tilestitch::api {
namespace {

// A pipe or a terminal, as in `--graph /dev/stdout`. Renaming a file onto it would replace it.
bool is_stream(const fs::path& file) {
  std::error_code ignored;
  return fs::is_other(file, ignored);
}

// A link keeps pointing at the file.
fs::path target_of(const fs::path& file) {
  const fs::path target = resolved(file);
  return target.empty() ? fs::absolute(file) : target;
}

void check_writable(const fs::path& file) {
  if (is_stream(file)) return;
  const auto refuse = [&file](const std::string& reason) {
    throw ArgumentError(fmt::format("cannot write {}: {}", file.string(), reason));
  };
  const fs::path folder = target_of(file).parent_path();
  if (is_folder(file)) refuse("it is a folder; name a file");
  if (!is_folder(folder)) refuse("there is no folder " + folder.string());
  if (access(folder.c_str(), W_OK) != 0) refuse("the folder " + folder.string() + " is read-only");
}

void write_whole(const fs::path& file, const std::string& text) {
  if (!is_stream(file)) return write_file_atomically(target_of(file), text);
  if (!(std::ofstream(file) << text << std::flush)) {
    throw Error(fmt::format("cannot write {}: {}", file.string(), std::strerror(errno)));
  }
}

}  // namespace

Exports::Exports(const RunOptions& options, std::string program, const std::vector<device::Hazard>& hazards)
    : options_(options), program_(std::move(program)), hazards_(hazards) {
  for (const fs::path& file : {options.graph, options.trace, options.report, options.findings}) {
    if (!file.empty()) check_writable(file);
  }
}

void Exports::write(const std::string& failure) const {
  const show::RunView run(trace, program_, failure);
  if (!options_.graph.empty()) write_whole(options_.graph, show::graph_json(run));
  if (!options_.trace.empty()) write_whole(options_.trace, show::trace_json(run));
  if (!options_.report.empty()) write_whole(options_.report, show::report_html(run));
  if (!options_.findings.empty()) write_whole(options_.findings, show::findings_json(hazards_, failure));
}

void Exports::write_after(const Error& failure) const {
  try {
    write(failure.what());
  } catch (const Error& error) {
    throw RunError(fmt::format("{}\nBesides, {}", failure.what(), error.what()), failure.code());
  }
}

}  // namespace tilestitch::api

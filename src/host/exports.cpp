#include "host/exports.h"

#include <fmt/format.h>

#include "base/files.h"
#include "show/show.h"

namespace tilestitch::host {

Exports::Exports(const RunOptions& options, std::string program)
    : options_(options), program_(std::move(program)) {
  for (const std::filesystem::path& file : {options.graph, options.trace, options.report}) {
    if (file.empty()) continue;
    std::error_code ignored;
    const std::filesystem::path folder = normal_path(file).parent_path();
    if (!std::filesystem::is_directory(folder, ignored)) {
      throw ArgumentError(
          fmt::format("cannot write {}: there is no folder {}", file.string(), folder.string()));
    }
    if (std::filesystem::is_directory(file, ignored)) {
      throw ArgumentError(fmt::format("cannot write {}: it is a folder; name a file", file.string()));
    }
  }
}

void Exports::write(const std::string& failure) const {
  const show::Run run(journal, program_, failure);
  if (!options_.graph.empty()) write_file_atomically(options_.graph, show::graph_json(run));
  if (!options_.trace.empty()) write_file_atomically(options_.trace, show::trace_json(run));
  if (!options_.report.empty()) write_file_atomically(options_.report, show::report_html(run));
}

void Exports::write_after(const RunError& failure) const {
  try {
    write(failure.what());
  } catch (const Error& error) {
    throw RunError(fmt::format("{}\nBesides, {}", failure.what(), error.what()));
  }
}

}  // namespace tilestitch::host

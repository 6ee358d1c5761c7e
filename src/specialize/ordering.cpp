#include "specialize/ordering.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/files.h"

namespace tilestitch::specializer {
namespace {

struct FileUse {
  std::set<std::string> reads;
  std::set<std::string> writes;
  bool runs_alone = false;
};

// Paths may be embedded, as in -Wl,FILE,-x or name=FILE. A name cut short only makes two files seem one.
void add_paths(std::string_view word, const std::string& folder, std::set<std::string>& paths) {
  for (size_t at = 0; (at = word.find(folder, at)) != std::string_view::npos; at += folder.size()) {
    const size_t end = word.find_first_of(" ,;:'\"", at + folder.size());
    paths.insert(normal_path(word.substr(at, end - at)));
  }
}

FileUse file_use_of(const SpecializePlan::Command& command, const std::string& resource,
                    const std::string& output) {
  const auto paths_in = [&](const Words& words) {
    std::set<std::string> paths;
    for (const std::string& word : words) {
      add_paths(word, resource, paths);
      add_paths(word, output, paths);
    }
    return paths;
  };
  // No compile reads these without naming them. Any other file might be a header, found through a folder.
  const auto is_no_header = [](const std::string& path) {
    return path.ends_with(".o") || path.ends_with(".obj") || path.ends_with(".d");
  };

  FileUse file_use;
  if (command.kind == "compile") {
    file_use.reads = paths_in(command.arguments);
    file_use.writes = paths_in(output_arguments(command.arguments));
    // Whatever else it names in the output folder, it may write too.
    for (const std::string& path : file_use.reads) {
      if (path != output && is_within(path, output)) file_use.writes.insert(path);
    }
  } else {
    file_use.writes = paths_in(command.arguments);
  }
  file_use.runs_alone = command.kind == "link" || file_use.writes.empty() ||
                        !std::ranges::all_of(file_use.writes, is_no_header);
  return file_use;
}

}  // namespace

Words output_arguments(const Words& arguments) {
  Words outputs;
  for (size_t at = 2; at < arguments.size(); ++at) {
    if (arguments[at - 1] == "-o" && !arguments[at].empty()) outputs.push_back(arguments[at]);
  }
  return outputs;
}

void order_commands(std::vector<SpecializePlan::Command>& commands, const std::string& resource,
                    const std::string& output) {
  struct Uses {
    std::optional<size_t> writer;
    std::vector<size_t> readers;  // Since the writer.
  };
  std::map<std::string, Uses> files;
  std::optional<size_t> last_alone;
  for (size_t index = 0; index < commands.size(); ++index) {
    const FileUse file_use = file_use_of(commands[index], resource, output);
    std::set<size_t> after;
    if (last_alone) after.insert(*last_alone);
    if (file_use.runs_alone) {
      for (size_t earlier = last_alone.value_or(0); earlier < index; ++earlier) after.insert(earlier);
      last_alone = index;
    }
    for (const std::string& path : file_use.reads) {
      Uses& uses = files[path];
      if (uses.writer) after.insert(*uses.writer);
      uses.readers.push_back(index);
    }
    for (const std::string& path : file_use.writes) {
      Uses& uses = files[path];
      if (uses.writer) after.insert(*uses.writer);
      after.insert(uses.readers.begin(), uses.readers.end());
      uses = {index, {}};
    }
    after.erase(index);
    commands[index].after.assign(after.begin(), after.end());
  }
}

}  // namespace tilestitch::specializer

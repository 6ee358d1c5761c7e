// The one compile engine: commands in, cached bytes out. Program folders (jobs.h) and manifests (plan.h) are
// two ways to describe its work.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include <tilestitch/build.h>
#include <tilestitch/error.h>

namespace tilestitch::compile {

// Only a compile gets pins and constants.
enum class StepKind { Compile, Objcopy, Link };

struct Step {
  StepKind kind;
  std::string label;
  std::vector<std::string> arguments;
  std::vector<size_t> after;  // The earlier steps that must have ended.
};

// Steps whose products are cached together.
struct Work {
  std::string label;
  std::filesystem::path directory;  // Where the steps run. Empty for the current one.
  // Where they write: a path from PrivateFolder::choose. It exists only while they run.
  std::filesystem::path folder;
  std::vector<Step> steps;
  std::vector<std::filesystem::path> products;

  // The file that the user would call this work by. Its last compile is what a new one is explained against.
  std::filesystem::path subject;
  // Whatever else decides the products, under a name that completes "... changed".
  std::map<std::string, std::string> given;
  // Bytes that `prepare` bakes into the sources. They change often, and rarely change which files are read.
  std::string baked;
  // Sources that tell this work from other work with the same commands.
  std::vector<std::string> sources;

  // Fills `folder` before the first step.
  std::function<void()> prepare;
  // If `prepare` fills `copy` from `original`, what the steps read there counts as read from the original.
  std::filesystem::path copy;
  std::filesystem::path original;
  bool failure_shows_command = false;
};

struct Outcome {
  std::vector<std::string> products;  // The bytes of each.
  std::set<std::string> constants;    // Those that the sources declare.
  bool cached = false;                // No command was run.
};

// A step exited with an error, was killed or ran out of time.
class StepFailed : public CompileError {
 public:
  StepFailed(StepKind failed, const std::string& message) : CompileError(message), kind(failed) {}
  StepKind kind;
};

// On the thread that asked for the build.
void warn_user(const BuildOptions& options, const std::string& message);

// Takes what it can from the cache, without a thread or a process, and does the rest in parallel. The first
// failure stops everything.
std::vector<Outcome> perform(const std::vector<Work>& works, const BuildOptions& options);

}  // namespace tilestitch::compile

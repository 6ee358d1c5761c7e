// The general way to compile: sources, compilers and flags in, cached files out.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include <tilestitch/build.h>

#include "base/files.h"
#include "base/words.h"
#include "compile/recipe.h"

namespace tilestitch::compile {

// Runs as `command... source -o OBJECT`, with the pins and constants. Without -c it links as well.
struct Compile {
  Words command;
  fs::path source;
  Words libraries;  // After the source, where a linker needs them.
  std::vector<Retry> retries = {};
};

struct Job {
  std::string label;  // For messages, such as "vector/add.cpp".
  // Where the commands run; empty for the current folder. Paths relative to it keep messages short, and keep
  // the cache valid when the folder is moved.
  fs::path directory;
  std::vector<Compile> compiles;
  // Each runs as `link... INPUTS -o FILE`: the first on all objects, each later one on the file before it.
  // Other files that a link names, such as an earlier job's, count by their path and content.
  std::vector<Words> links;
  std::optional<Inspection> inspection;
  Summarize summarize;    // May be empty.
  bool may_fail = false;  // As in Recipe.
};

struct JobFiles {
  std::vector<fs::path> objects;  // One for each compile.
  fs::path result;                // Of the last link, else of the last compile.
  std::string report;             // Of the inspection.
  std::exception_ptr failure;     // Then there are no files.
};

// The files are this object's own copies, at paths that are never used again. They stay while `folder` does.
struct Built {
  std::vector<JobFiles> jobs;
  std::set<std::string> constants;  // Those that the sources declare.
  std::shared_ptr<const PrivateFolder> folder;
};

// Calls `fill` with a new folder from which code may run: in the cache, or failing that a temporary one.
void with_folder_for_binaries(const std::function<void(std::shared_ptr<const PrivateFolder>)>& fill);

// Throws ArgumentError or CompileError. A constant that no source declares is not an error here.
Built build(const std::vector<Job>& jobs, const BuildOptions& options);

}  // namespace tilestitch::compile
